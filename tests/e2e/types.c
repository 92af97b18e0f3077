/* Labels by the source's names must be what the programs themselves print. */
#include "support/support.h"
#include "util/buffer.h"

TestSuite(types, .init = require_bpf);

struct shown {
    const char *function;
    const char *expression;
    const char *label;
};

typedef VEC(struct shown) shown_list;

static shown_list read_shown(const char *output)
{
    shown_list list = {0};

    for (char *rest = keep(xstrdup(output)), *line; (line = strsep(&rest, "\n"));) {
        struct shown shown = {.function = strsep(&line, "\t")};

        shown.expression = strsep(&line, "\t");
        shown.label = line;
        if (line && !strchr(shown.function, '"'))
            vec_push(&list, shown);
    }
    keep(list.items);
    return list;
}

/* One run gives the metrics file, and a second both the report and the addresses to expect. */
static void expect_printed_values(const char *fixture, size_t at_least)
{
    const char *path = fixture_path(textf("types/%s", fixture));
    shown_list list = read_shown(child_run(path)->out.text);
    auto_buffer struct buffer file = {0};

    cr_assert_geq(list.count, at_least);
    buffer_puts(&file, "groups:\n- name: shown\n  metrics:\n");
    vec_each (shown, &list)
        buffer_printf(&file, "  - {name: m%td, count: '%s', by: '%s'}\n", shown - list.items,
                      shown->function, shown->expression);

    struct child *utally = utally_run("stat", "-m", temp_file("shown.yaml", buffer_string(&file)),
                                      "--budget", "off", "-o", "json", "--", path);
    struct json_object *report = utally_next_report(utally, "final");

    list = read_shown(utally->out.text);
    vec_each (shown, &list) {
        const char *name = textf("m%td", shown - list.items);
        struct json_object *row = count_rows(report, name) == 1 ? find_metric(report, name) : NULL;
        const char *label = row ? get_text(row, "labels/key") : utally->err.text;

        cr_expect_str_eq(label, shown->label, "%s: %s in %s is %s, not %s", fixture,
                         shown->expression, shown->function, label, shown->label);
    }
}

static void expect_c(const char *compiler)
{
    for (int build = 0; build < 8; build++)
        expect_printed_values(textf("values-%s-O%d-dwarf%d", compiler, build / 2, 4 + build % 2),
                              55);
}

static void expect_cxx(const char *compiler)
{
    for (int level = 0; level < 4; level++)
        expect_printed_values(textf("objects-%s-O%d-dwarf%d", compiler, level, 4 + level % 2), 17);
}

Test(types, of_c_from_gcc)
{
    expect_c("gcc");
    expect_printed_values("values-lto", 55);
}

Test(types, of_c_from_clang)
{
    expect_c("clang");
}

Test(types, of_cxx_from_gcc)
{
    expect_cxx("gcc");
}

Test(types, of_cxx_from_clang)
{
    expect_cxx("clang");
}

Test(types, of_rust)
{
    expect_printed_values("crate-O0", 13);
#ifdef __aarch64__
    expect_printed_values("crate-O3", 12);
    expect_exit(
        utally_run("count", "shop::pick", "--by", "retval", "--", fixture_path("types/crate-O3")),
        1, "kept retval nowhere");
#else
    expect_printed_values("crate-O3", 13);
#endif
}

Test(types, of_go)
{
    expect_printed_values("gotypes", 24);
}

Test(types, of_current_go)
{
    require_current_go("types/gotypes-current");
    expect_printed_values("gotypes-current", 24);
}
