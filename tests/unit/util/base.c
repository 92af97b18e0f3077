/* Formatting into new memory. */
#include "util/base.h"

#include <criterion/criterion.h>

Test(base, formats_text_after_a_size)
{
    auto_free char *text = xasprintf("%zu %s %jd %s", (size_t)4, "a", (intmax_t)-5, "b");

    cr_expect_str_eq(text, "4 a -5 b");
}
