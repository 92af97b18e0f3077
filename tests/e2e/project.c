/* What a newcomer tries first: the demo, a list, a dry run. */
#include "support/support.h"

#include <libgen.h>

Test(project, demo_prints_reports_without_a_terminal, .init = require_bpf)
{
    const char *shop = textf("%s/demo/shop", dirname(keep(xstrdup(utally_path()))));
    struct child *demo =
        child_run("env", "DEMO_SECONDS=1.2", source_path("demo/run"), utally_path(), shop);

    expect_exit(demo, 0, NULL);
    expect_contains(demo->out.text, "p99");
    expect_contains(strstr(demo->out.text, "p99"), "shop_rank_customers");
    cr_expect_null(strchr(demo->out.text, '\033'));
    cr_expect_null(strstr(demo->out.text, "never fired"));
}

Test(project, dry_run_names_the_sites_and_attaches_nothing)
{
    struct child *target = fixture_start("worker");
    struct child *utally = utally_run("time", "outer", "--dry-run", "-p", child_pid(target));

    expect_exit(utally, 0, NULL);
    expect_contains(utally->out.text, "outer");
    /* The kernel maps this area into a process at its first hit. */
    fixture_ask(target, "outer 0");
    cr_expect_null(strstr(file_contents(textf("/proc/%d/maps", target->pid), NULL), "[uprobes]"));
}
