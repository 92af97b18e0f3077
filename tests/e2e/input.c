/* Bad input gets one message, which names the cause, and the documented exit status. */
#include "support/support.h"

#include <unistd.h>

static void expect_refusal(struct child *utally, int status, const char *text)
{
    const char *first = strstr(utally->err.text, "utally");

    expect_exit(utally, status, text);
    cr_expect(first && !strstr(first, "\nutally: "), "not one message: %s", child_describe(utally));
    cr_expect_str_empty(utally->out.text);
}

static const char *worker_pid(void)
{
    return child_pid(fixture_start("worker"));
}

Test(input, no_such_pid)
{
    expect_refusal(utally_run("count", "work", "-p", "4194303"), 1, "4194303");
}

Test(input, no_such_command)
{
    expect_refusal(utally_run("count", "work", "--", "/no/such/program"), 1, "/no/such/program");
}

Test(input, a_pattern_that_matches_nothing, .init = require_bpf)
{
    struct child *utally = utally_run("count", "recurze", "-p", worker_pid());

    expect_refusal(utally, 1, "recurze");
    expect_contains(utally->err.text, "recurse");
}

Test(input, a_file_that_is_not_elf)
{
    expect_refusal(utally_run("list", "--file", temp_file("notes.txt", "hello\n")), 1, "ELF");
}

Test(input, a_file_that_is_cut_short)
{
    const char *path = temp_copy(fixture_path("worker"), "cut");

    cr_assert_eq(truncate(path, 2000), 0);
    expect_refusal(utally_run("list", "--file", path), 1, "cut short");
}

Test(input, a_32_bit_file)
{
    expect_refusal(utally_run("list", "--file", fixture_path("idle32")), 1, "32-bit");
}

Test(input, a_32_bit_process, .init = require_bpf)
{
    expect_refusal(utally_run("count", "_start", "-p", child_pid(fixture_start("idle32"))), 1,
                   "32-bit");
}

Test(input, bad_bucket_limits)
{
    const char *const limits[] = {
        "0:0:10", "4:10:10", "4:10:0", "4:0", "4:a:b", "99999999:0:10", "4:0:9223372036854775808",
    };
    const char *pid = worker_pid();

    for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
        expect_refusal(utally_run("time", "work", "--buckets", limits[i], "-p", pid), 2, "bucket");
}

Test(input, a_bad_expression_is_pointed_at)
{
    struct child *utally = utally_run("hist", "work", "--value", "arg0 + $", "-p", worker_pid());

    expect_refusal(utally, 2, "^");

    /* The caret stands under the place, on the next line. */
    const char *place = strrchr(utally->err.text, '$');
    const char *caret = strrchr(utally->err.text, '^');

    cr_assert(place && caret);

    const char *line = memrchr(utally->err.text, '\n', (size_t)(place - utally->err.text));

    cr_expect_eq(caret - strchr(place, '\n'), place - line, "%s", utally->err.text);
}
