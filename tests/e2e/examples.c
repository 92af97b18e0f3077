/*
 * The examples in --help, the README and docs/ must work. In a page, an example is a line of a
 * ```sh block that runs utally, and a metrics file is the ```yaml block with `groups:` before it.
 * example.c says which processes stand in for the reader's.
 */
#include "examples/example.h"
#include "support/support.h"

#include <glob.h>

static const char *skip(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* Returns how many examples that was. */
static unsigned run_line(const char *origin, const char *line, const char *yaml)
{
    line = skip(skip(line + strspn(line, " "), "sudo "), "build/");
    if (skip(line, "utally ") == line)
        return 0;
    example_run(origin, line, yaml);
    return 1;
}

static unsigned run_lines(const char *origin, const char *text, const char *yaml)
{
    char *rest = keep(xstrdup(text));
    unsigned count = 0;

    for (char *at = rest; (at = strstr(at, "\\\n"));)
        memset(at, ' ', 2);
    for (const char *line; (line = strsep(&rest, "\n"));)
        count += run_line(origin, line, yaml);
    return count;
}

static unsigned run_page(const char *path)
{
    const char *yaml = NULL;
    unsigned count = 0;

    for (const char *at = file_contents(path, NULL); (at = strstr(at, "```"));) {
        const char *body = strchrnul(at, '\n');
        const char *end = strstr(body, "```");

        cr_assert_not_null(end, "%s: a block is not closed", path);

        const char *block = textf("%.*s", (int)(end - body), body);

        if (skip(at, "```yaml") != at && strstr(block, "groups:"))
            yaml = block;
        if (skip(at, "```sh") != at || skip(at, "```bash") != at)
            count += run_lines(lbasename(path), block, yaml);
        at = end + strlen("```");
    }
    return count;
}

static void run_help(struct child *help)
{
    const char *examples = strstr(help->out.text, "Examples:");

    cr_assert_not_null(examples, "%s", child_describe(help));
    cr_expect_gt(run_lines(help->command, examples, NULL), 0);
}

Test(examples, in_the_help)
{
    require_bpf();
    example_prepare();

    struct child *overview = utally_run("--help");

    run_help(overview);
    child_await_line(overview, "Commands:");
    for (const char *line; *(line = child_read_line(overview));)
        run_help(utally_run(textf("%.*s", (int)strcspn(line + 2, " "), line + 2), "--help"));
}

Test(examples, in_the_readme_and_the_docs)
{
    glob_t pages;

    require_bpf();
    example_prepare();
    cr_expect_gt(run_page(source_path("README.md")), 0);
    cr_assert_eq(glob(source_path("docs/*.md"), 0, NULL, &pages), 0);

    unsigned count = 0;

    for (size_t i = 0; i < pages.gl_pathc; i++)
        count += run_page(pages.gl_pathv[i]);
    cr_expect_geq(count, 30);
    globfree(&pages);
}
