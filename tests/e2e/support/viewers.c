#include "viewers.h"

#include "support.h"

#define FLAMEGRAPH "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"

static const char *output_of(struct child *viewer)
{
    cr_assert(viewer->status == 0 && viewer->err.size == 0, "%s", child_describe(viewer));
    return viewer->out.text;
}

const char *pprof_top(const char *path, const char *column, const char *tag)
{
    const char *unit = strcmp(column, "space") == 0 ? "-unit=bytes" : "-unit=ns";

    require_program("go");
    return output_of(child_run("env", textf("HOME=%s", temp_dir()), "go", "tool", "pprof", "-top",
                               "-nodefraction=0", unit, textf("-sample_index=%s", column),
                               textf("-tagfocus=%s", tag ?: ""), path));
}

struct pprof_row pprof_row(const char *table, const char *name)
{
    const char *line = strstr(table, textf("%%  %s\n", name));
    char flat[32];
    char cumulative[32];

    cr_assert_not_null(line, "no %s in:\n%s", name, table);
    while (line[-1] != '\n')
        line--;
    cr_assert_eq(sscanf(line, "%31s %*s %*s %31s", flat, cumulative), 2);
    return (struct pprof_row){strtoll(flat, NULL, 10), strtoll(cumulative, NULL, 10)};
}

int64_t flame_total(const char *path)
{
    require_program(FLAMEGRAPH);

    const char *root = strstr(output_of(child_run("perl", FLAMEGRAPH, path)), "<title>all (");
    int64_t total = 0;

    cr_assert_not_null(root);
    for (root += strlen("<title>all ("); *root != ' '; root++)
        total = *root == ',' ? total : total * 10 + (*root - '0');
    return total;
}
