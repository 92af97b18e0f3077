/* The man pages, as `man` shows them. */
#include "support/support.h"

#include <glob.h>
#include <libgen.h>

static const char *render(const char *path)
{
    require_program("man");

    struct child *man = child_run("env", "MANWIDTH=1000", "LC_ALL=C.UTF-8", "man", "--warnings",
                                  "--no-hyphenation", "--local-file", path);

    expect_exit(man, 0, NULL);
    cr_expect_eq(man->err.size, 0, "%s: %s", path, man->err.text);
    return man->out.text;
}

static const char *built(const char *name)
{
    return textf("%s/man/%s", dirname(keep(xstrdup(utally_path()))), name);
}

static const char *render_all(void)
{
    const char *text = "";
    glob_t pages;

    cr_assert_eq(glob(built("man?/*.[1-8]"), 0, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        text = textf("%s%s", text, render(pages.gl_pathv[i]));
    globfree(&pages);
    return text;
}

Test(manual, has_its_sections_and_keeps_code_as_it_is)
{
    const char *page = render(built("man1/utally.1"));

    expect_contains(page, "\nFIELDS\n");
    expect_contains(page, "\nOVERHEAD\n");
    expect_contains(page, "\nEXIT STATUS\n");
    expect_contains(page, " *(u32 *)(arg0 + 8)\n");
    expect_contains(page, " --unit ns|us|ms|s\n");
    expect_contains(page, " SIGQUIT (Ctrl-\\), SIGUSR1\n");
    expect_contains(page, " utally time libsqlite3:sqlite3_step -p PID -i 1\n");
}

Test(manual, names_every_option_of_every_command)
{
    static const char script[] =
        "for name in $($0 --help | sed -n '/^Commands:/,/^$/ s/^  \\([a-z]*\\).*/\\1/p')\n"
        "do $0 $name --help; done | grep -oP '^  (-.,|   ) \\K--[a-z-]+' | sort -u";
    const char *pages = render_all();
    struct child *options = child_run("sh", "-c", script, utally_path());
    unsigned count = 0;

    for (const char *option; (option = child_read_line(options)); count++)
        cr_expect(strstr(pages, option), "no man page has %s", option);
    cr_expect_geq(count, 30);
}
