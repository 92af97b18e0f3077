/* A spec for each test, its messages, and expressions as text. */
#include "support.h"

#include "util/log.h"

static const char *message;
static size_t message_count;

static void remember(void *context, enum log_level level, const char *text)
{
    (void)context;
    (void)level;
    message = textf("%s", text);
    message_count++;
}

struct spec *test_spec(void)
{
    static VEC(struct spec *) specs;

    log_set_sink(remember, NULL);
    return *vec_push(&specs, spec_new());
}

struct parse_scope test_scope(void)
{
    static const struct variable cause = {.name = "cause"};

    return (struct parse_scope){test_spec()->arena, "--by", &cause, 1};
}

const char *last_message(void)
{
    cr_assert_eq(message_count, 1, "%zu messages; the last is: %s", message_count, message ?: "");
    message_count = 0;
    return message;
}

const char *show_expr(const struct expr *expr)
{
    static const char *const names[] = {
        [EXPR_RETVAL] = "retval",  [EXPR_DURATION] = "duration",
        [EXPR_TID] = "tid",        [EXPR_PID] = "pid",
        [EXPR_COMM] = "comm",      [EXPR_THREAD] = "thread",
        [EXPR_CAST] = "cast",      [EXPR_LOAD] = "load",
        [EXPR_ADD] = "+",          [EXPR_SUBTRACT] = "-",
        [EXPR_MULTIPLY] = "*",     [EXPR_AND] = "&",
        [EXPR_SHIFT_RIGHT] = ">>", [EXPR_STRING] = "str",
        [EXPR_SYMBOL] = "sym",     [EXPR_ENTRY] = "entry",
        [EXPR_CONSTANT] = "",      [EXPR_ARGUMENT] = "arg",
        [EXPR_REGISTER] = "reg",   [EXPR_TEXT] = "",
        [EXPR_ADDRESS] = "addr",   [EXPR_OFFSET] = "offset",
        [EXPR_VARIABLE] = "$",
    };

    if (!expr)
        return "-";

    const char *name = names[expr->kind];

    if (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_ARGUMENT || expr->kind == EXPR_REGISTER)
        return textf("%s%ld", name, expr->number);
    if (expr->text)
        return textf("%s'%s'%s", name, expr->text, expr->member ?: "");
    if (expr->size)
        name = textf("%s%d%c", name, expr->size, expr->is_signed ? 's' : 'u');
    if (expr->right)
        return textf("(%s %s %s)", name, show_expr(expr->left), show_expr(expr->right));
    if (expr->left)
        return textf("(%s %s)", name, show_expr(expr->left));
    return textf("%s%s", name, expr->variable ? expr->variable->name : "");
}
