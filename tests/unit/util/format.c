/* Numbers for people and for programs. */
#include "util/format.h"

#include "util/buffer.h"

#include <criterion/criterion.h>
#include <math.h>

static void expect_figure(struct figure figure, const char *text)
{
    cr_expect_str_eq(figure.text, text);
}

Test(format, scales_times_to_three_digits)
{
    expect_figure(format_time(0, 0), "0 ns");
    expect_figure(format_time(999, 0), "999 ns");
    expect_figure(format_time(12345, 0), "12.3 us");
    expect_figure(format_time(999499, 0), "999 us");
    expect_figure(format_time(999500, 0), "1.00 ms");
    expect_figure(format_time(9996e3, 0), "10.0 ms");
    expect_figure(format_time(-1.2e9, 0), "-1.20 s");
    expect_figure(format_time(1000e9, 0), "16m40s");
    expect_figure(format_time(7199e9, 0), "2h00m");
    expect_figure(format_time(NAN, 0), "-");
}

Test(format, keeps_a_short_time_visible_in_a_large_unit)
{
    expect_figure(format_time(1234567, 1), "1234567 ns");
    expect_figure(format_time(1234567, NS_PER_MS), "1.235 ms");
    expect_figure(format_time(850, NS_PER_S), "0.00000085 s");
}

Test(format, scales_other_figures)
{
    expect_figure(format_bytes(1023), "1023 B");
    expect_figure(format_bytes(1536), "1.50 KiB");
    expect_figure(format_bytes(0x1p64), "16.0 EiB");
    expect_figure(format_count(12345), "12.3k");
    expect_figure(format_rate(0.5), "0.50/s");
    expect_figure(format_rate(0.001), "<0.01/s");
    expect_figure(format_percent(0.254), "0.25%");
    expect_figure(format_value(1234567, "rows", 0), "1234567");
    expect_figure(format_timestamp((struct timespec){1798909200, 999999999}),
                  "2027-01-02T17:00:00.999Z");
}

Test(buffer, writes_numbers_exactly)
{
    auto_buffer struct buffer out = {0};
    const double decimals[] = {0, -0.0001, 0.05, -12.3456, 0.9999, 1e20};

    buffer_unsigned(&out, UINT64_MAX);
    buffer_signed(&out, INT64_MIN);
    for (size_t i = 0; i < ARRAY_SIZE(decimals); i++) {
        buffer_putc(&out, ' ');
        buffer_decimal(&out, decimals[i], 3);
    }
    cr_expect_str_eq(buffer_string(&out), "18446744073709551615-9223372036854775808 "
                                          "0 0 0.05 -12.346 1 100000000000000000000");
}
