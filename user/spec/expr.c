/* Questions about an expression's tree. */
#include "spec/expr.h"

/* Arithmetic is done in 64 bits, so only an operand of that width makes its result unsigned. */
static bool is_wide_unsigned(const struct expr *expr)
{
    bool narrow = (expr->kind == EXPR_CAST || expr->kind == EXPR_LOAD) && expr->size < 8;

    return !narrow && expr_type(expr) == TYPE_UNSIGNED;
}

enum expr_type expr_type(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_TEXT:
    case EXPR_COMM:
    case EXPR_STRING:
        return TYPE_STRING;
    case EXPR_SYMBOL:
        return TYPE_SYMBOL;
    case EXPR_THREAD:
        return TYPE_THREAD;
    case EXPR_ADDRESS:
        return TYPE_UNSIGNED;
    case EXPR_CAST:
    case EXPR_LOAD:
        return expr->is_signed ? TYPE_SIGNED : TYPE_UNSIGNED;
    case EXPR_ADD:
    case EXPR_MULTIPLY:
    case EXPR_AND:
        return is_wide_unsigned(expr->left) || is_wide_unsigned(expr->right) ? TYPE_UNSIGNED
                                                                             : TYPE_SIGNED;
    case EXPR_SHIFT_RIGHT:
    case EXPR_ENTRY:
        return expr_type(expr->left);
    default:
        return TYPE_SIGNED;
    }
}

bool expr_is_number(const struct expr *expr)
{
    return expr_type(expr) == TYPE_SIGNED || expr_type(expr) == TYPE_UNSIGNED;
}

bool expr_any(const struct expr *expr, bool (*visit)(const struct expr *node, void *context),
              void *context)
{
    return expr && (visit(expr, context) || expr_any(expr->left, visit, context) ||
                    expr_any(expr->right, visit, context));
}

static bool is_kind(const struct expr *node, void *kind)
{
    return node->kind == *(enum expr_kind *)kind;
}

bool expr_uses(const struct expr *expr, enum expr_kind kind)
{
    return expr_any(expr, is_kind, &kind);
}

bool expr_needs_end(const struct expr *expr)
{
    return expr_uses(expr, EXPR_RETVAL) || expr_uses(expr, EXPR_DURATION);
}

const struct expr *expr_new(struct arena *arena, struct expr node)
{
    return arena_copy(arena, &node, sizeof(node));
}
