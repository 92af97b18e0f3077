#include "cli/values.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <errno.h>

TestSuite(values, .init = cr_redirect_stderr);

Test(values, durations_in_every_unit)
{
    static const struct {
        const char *text;
        uint64_t ns;
    } cases[] = {
        {"1", 1000000000},    {"0.5", 500000000},
        {".25", 250000000},   {"500ms", 500000000},
        {"2m", 120000000000}, {"1h", 3600000000000},
        {"1.5s", 1500000000}, {"7us", 7000},
        {"9ns", 9},           {"0", 0},
        {"100MS", 100000000}, {"4.35", 4350000000},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        uint64_t ns = 1;

        cr_expect_eq(value_duration("-i", cases[i].text, &ns), 0, "%s", cases[i].text);
        cr_expect_eq(ns, cases[i].ns, "%s", cases[i].text);
    }
}

Test(values, bad_durations)
{
    static const char *const cases[] = {"",    "-1", "+1",    "inf", "nan", "0x10",        "1e3",
                                        "1 s", "ms", "1.2.3", ".",   "5x",  "99999999999h"};
    uint64_t ns = 0;

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        cr_expect_eq(value_duration("-i", cases[i], &ns), EINVAL, "%s", cases[i]);
}

Test(values, numbers_keep_to_their_limits)
{
    static const char *const bad[] = {"0", "11", "", "-1", "1.5", "3x", "18446744073709551617"};
    uint64_t number = 0;

    cr_expect_eq(value_number("--top", "010", 1, 10, &number), 0);
    cr_expect_eq(number, 10);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        cr_expect_eq(value_number("--top", bad[i], 1, 10, &number), EINVAL, "%s", bad[i]);
}

Test(values, a_choice_is_in_any_case_and_an_error_lists_them)
{
    static const char *const words[] = {"flat", "callers", "tree", NULL};
    unsigned index = 0;

    cr_expect_eq(value_choice("--view", "Tree", words, &index), 0);
    cr_expect_eq(index, 2);
    cr_expect_eq(value_choice("--view", "tre", words, &index), EINVAL);
    (void)fflush(stderr);
    cr_expect_stderr_eq_str("utally: --view takes flat, callers or tree, not 'tre'\n");
}

Test(values, pids_as_pidof_and_pgrep_print_them)
{
    pid_list pids = {0};

    cr_assert_eq(value_pids("-p", "12,34 56\n78\n", &pids), 0);
    cr_assert_eq(value_pids("-p", "34,2147483647", &pids), 0);
    cr_assert_eq(pids.count, 5);
    cr_expect_arr_eq(pids.items, ((pid_t[]){12, 34, 56, 78, 2147483647}), 5 * sizeof(pid_t));
    vec_free(&pids);
}

Test(values, bad_pids)
{
    static const char *const cases[] = {"", ",", "0", "-1", "12x", "nginx", "4294967297"};
    pid_list pids = {0};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        cr_expect_eq(value_pids("-p", cases[i], &pids), EINVAL, "%s", cases[i]);
    cr_expect_eq(pids.count, 0);
}

Test(values, budgets)
{
    static const char *const bad[] = {"0", "-5", "101", "", "%", "5%%", "nan", "on"};
    double percent = 1;

    cr_expect(value_budget("--budget", "OFF", &percent) == 0 && percent == 0);
    cr_expect(value_budget("--budget", "0.5", &percent) == 0 && percent == 0.5);
    cr_expect(value_budget("--budget", "100%", &percent) == 0 && percent == 100);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        cr_expect_eq(value_budget("--budget", bad[i], &percent), EINVAL, "%s", bad[i]);
}
