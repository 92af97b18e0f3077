/* Untrusted bytes as text, in tables and in JSON. */
#include "util/text.h"

#include "support/support.h"
#include "util/json_writer.h"
#include "util/table.h"

#define WIDE "\u65e5\u672c"

static void expect_escape(const char *raw, enum text_mode mode, const char *expected)
{
    cr_expect_str_eq(keep(text_escape(raw, mode)), expected);
}

Test(text, escapes_what_a_terminal_would_act_on)
{
    expect_escape("a\n\r\t\x1b[2J\x7f", TEXT_LINE, "a\\n\\r\\t\\x1b[2J\\x7f");
    expect_escape("\xc2\x9b\xe2\x80\x8b\xe2\x80\xa8", TEXT_LINE, "\\u009b\\u200b\\u2028");
    expect_escape("a\nb\r", TEXT_LINES, "a\nb\\r");
    expect_escape(WIDE, TEXT_LINE, WIDE);
    expect_escape(WIDE, TEXT_ASCII, "\\u65e5\\u672c");
}

Test(text, escapes_each_byte_that_is_not_utf8)
{
    expect_escape("\xff \xc0\xaf \xed\xa0\x80 \xe6\x97", TEXT_UTF8,
                  "\\xff \\xc0\\xaf \\xed\\xa0\\x80 \\xe6\\x97");
}

Test(text, is_cut_between_characters)
{
    const char text[] = "a" WIDE;

    cr_expect_eq(text_width(text, strlen(text)), 5);
    cr_expect_eq(text_head(text, strlen(text), 4), 4);
    cr_expect_eq(text_tail(text, strlen(text), 3), 3);
}

Test(json, holds_any_byte_as_printable_text)
{
    for (int byte = 1; byte < 256; byte++) {
        auto_buffer struct buffer out = {0};
        const char *raw = textf("a%cz", byte);

        buffer_putc(&out, '{');
        json_put_text(&out, "text", raw);
        buffer_putc(&out, '}');
        expect_escape(buffer_string(&out), TEXT_ASCII, out.bytes);
        expect_text(parse_json(out.bytes), "text", byte < 0x80 ? raw : textf("a\\x%02xz", byte));
    }
}

Test(table, aligns_by_width_and_leaves_out_empty_columns)
{
    auto_table struct table *table = table_new("<name|<unused|>n|<");
    auto_buffer struct buffer out = {0};

    table_row(table, STYLE_PLAIN);
    table_text(table, WIDE WIDE);
    table_text(table, "");
    table_count(table, 7);
    table_row(table, STYLE_PLAIN);
    table_text(table, "b");
    table_text(table, "");
    table_count(table, 1234);
    table_text(table, "late");
    table_print(table, &out, 1, false);
    cr_expect_str_eq(buffer_string(&out), " name         n\n"
                                          " " WIDE WIDE "     7\n"
                                          " b         1234  late\n");
}
