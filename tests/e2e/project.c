/* What a newcomer tries first: the demo, a list, a dry run. */
#include "support/support.h"

#include <libgen.h>
#include <sys/stat.h>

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

/* To make, the machine seems to have no packages and the user no right to install them. */
static const char *packages_wanted(const char *flag, const char *goal)
{
    cr_assert_eq(chmod(temp_file("dpkg-query", "#!/bin/sh\n"), 0700), 0);
    cr_assert_eq(chmod(temp_file("id", "#!/bin/sh\necho 1000\n"), 0700), 0);
    return child_run("env", "-i", textf("PATH=%s:/usr/bin:/bin", temp_dir()), "make", flag, "-C",
                     source_path("."), textf("BUILD=%s", temp_path("build")), goal)
        ->err.text;
}

Test(project, demo_and_test_ask_for_their_packages_and_plain_make_does_not)
{
    expect_contains(packages_wanted("--question", "demo"), "libbpf-dev");
    expect_contains(packages_wanted("--question", "test"), "libcriterion-dev");
    cr_expect_null(strstr(packages_wanted("--question", "all"), "libbpf-dev"));
    cr_expect_null(strstr(packages_wanted("--dry-run", "demo"), "libbpf-dev"));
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
