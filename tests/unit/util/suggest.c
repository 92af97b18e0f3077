/* Near names. */
#include "util/suggest.h"

#include "support/support.h"

static const char *suggested(const char *wanted, const char *const *names)
{
    struct suggestions near = {.wanted = wanted};

    while (*names)
        suggest_consider(&near, *names++);
    return keep(suggest_text(&near));
}

Test(suggest, keeps_the_three_nearest_once_each)
{
    cr_expect_str_eq(suggested("sqlite_step", ARGV("my_sqlite_step_twice", "sqlite3_stop", "open",
                                                   "sqlite3_step", "sqlite3_step", "SQLITE_STEP")),
                     "; did you mean 'SQLITE_STEP', 'sqlite3_step' or 'sqlite3_stop'?");
}

Test(suggest, counts_a_swap_as_one_edit)
{
    cr_expect_str_eq(suggested("tiem", ARGV("hist", "time")), "; did you mean 'time'?");
}

Test(suggest, offers_a_longer_name_that_holds_it)
{
    cr_expect_str_eq(suggested("parse", ARGV("json::parse_value")),
                     "; did you mean 'json::parse_value'?");
}

Test(suggest, is_silent_when_nothing_is_near)
{
    cr_expect_str_empty(suggested("read", ARGV("write", "", "r")));
    cr_expect_str_empty(suggested("", ARGV("write")));
}
