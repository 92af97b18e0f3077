/* Finds where a value came from, by walking back along one path from the function's entry. */
#include "plan/flow.h"

#define MAX_STEPS 4096
#define MAX_EPILOGUE 12

/* Declares `earlier`, each node before `node` in turn. Code that no edge reaches may form a ring.
 */
#define each_earlier(earlier, flow, node, limit)                      \
    for (struct node * (earlier) = flow_node((flow), (node)->parent); \
         (earlier) && steps++ < (limit); (earlier) = flow_node((flow), (earlier)->parent))

static bool is_register(const struct operand *operand, enum cpu_register reg)
{
    return operand->kind == OPERAND_REGISTER && operand->reg == reg;
}

struct node *trace_writer(const struct flow *flow, const struct node *node, enum cpu_register reg)
{
    unsigned steps = 0;

    each_earlier (earlier, flow, node, MAX_STEPS)
        if (earlier->code.writes & REGISTER_BIT(reg))
            return earlier;
    return NULL;
}

bool trace_constant(const struct flow *flow, const struct node *node, enum cpu_register reg,
                    int64_t *value)
{
    enum {
        MAX_COPIES = 4
    };

    for (unsigned copies = 0; copies < MAX_COPIES; copies++) {
        node = trace_writer(flow, node, reg);
        if (!node || node->code.to.size < sizeof(uint32_t))
            return false;

        const struct operand *from = &node->code.from;

        *value = from->value;
        if (node->code.operation == OP_ADDRESS)
            return from->reg == CPU_NONE && from->index == CPU_NONE;
        if (node->code.operation != OP_COPY || from->kind != OPERAND_REGISTER)
            return node->code.operation == OP_COPY && from->kind == OPERAND_CONSTANT;
        reg = from->reg;
    }
    return false;
}

bool trace_follows_epilogue(const struct flow *flow, const struct node *node)
{
    unsigned steps = 0;

    each_earlier (earlier, flow, node, MAX_EPILOGUE) {
        const struct instruction *code = &earlier->code;

        if (code->control != CONTROL_NEXT)
            return false;
        if (code->writes & REGISTER_BIT(CPU_STACK_POINTER))
            return code->operation == OP_POP || code->operation == OP_LEAVE ||
                   (code->operation == OP_ADD && code->from.value > 0);
    }
    return false;
}

enum syscall_kind trace_syscall(const struct flow *flow, const struct node *node)
{
    int64_t number;

    if (!trace_constant(flow, node, CPU_SYSCALL_NUMBER, &number))
        return SYSCALL_OTHER;
    return arch_syscall_kind(number);
}

static bool defines(const struct instruction *code, const struct operand *place)
{
    if (place->kind == OPERAND_REGISTER)
        return code->writes & REGISTER_BIT(place->reg);
    return code->stores && code->to.kind == place->kind && code->to.reg == place->reg &&
           code->to.index == place->index && code->to.value == place->value;
}

/* The place that holds what `code` copies or takes an offset from; it has no kind if none does. */
static struct operand source_of(const struct instruction *code)
{
    if (code->operation == OP_COPY)
        return code->from;
    if (code->operation == OP_ADDRESS && code->from.reg != CPU_NONE)
        return (struct operand){.kind = OPERAND_REGISTER, .reg = code->from.reg};
    return (struct operand){0};
}

/* A function that realigns its stack keeps a pointer to its arguments, and returns through it. */
static bool undoes_realignment(const struct flow *flow, const struct instruction *code)
{
    if (code->operation != OP_ADDRESS || code->from.index != CPU_NONE)
        return false;
    vec_each (node, &flow->nodes) {
        int64_t offset;

        if (node->code.operation == OP_ADDRESS && is_register(&node->code.to, code->from.reg) &&
            depth_offset(node, &node->code.from, &offset) && offset + code->from.value == 0)
            return true;
    }
    return false;
}

static enum stack_load trace_place(const struct flow *flow, const struct node *node,
                                   struct operand place)
{
    unsigned steps = 0;

    each_earlier (earlier, flow, node, MAX_STEPS) {
        const struct instruction *code = &earlier->code;

        if (place.kind == OPERAND_NONE || is_register(&place, CPU_STACK_POINTER))
            break;
        if (place.kind == OPERAND_MEMORY && place.reg != CPU_STACK_POINTER &&
            code->writes & REGISTER_BIT(place.reg))
            return STACK_SWITCHED;
        if (!defines(code, &place))
            continue;
        if (code->operation == OP_SCRAMBLE && code->from.kind == OPERAND_THREAD_LOCAL)
            return STACK_LONGJMP;
        if (code->operation == OP_ADDRESS && code->from.reg == CPU_FRAME_POINTER &&
            code->from.index != CPU_NONE)
            return STACK_UNWOUND;
        if (code->operation != OP_ADD && code->operation != OP_SUBTRACT &&
            code->operation != OP_ALIGN && code->operation != OP_SCRAMBLE)
            place = source_of(code);
    }
    return is_register(&place, CPU_STACK_POINTER) ? STACK_KEPT : STACK_SWITCHED;
}

enum stack_load trace_stack_load(const struct flow *flow, const struct node *node)
{
    const struct instruction *code = &node->code;
    struct operand place = source_of(code);

    if (!(code->writes & REGISTER_BIT(CPU_STACK_POINTER)) ||
        (!is_register(&code->to, CPU_STACK_POINTER) &&
         !is_register(&code->from, CPU_STACK_POINTER)))
        return STACK_KEPT;
    if (code->operation == OP_PUSH || code->operation == OP_ADD || code->operation == OP_SUBTRACT ||
        code->operation == OP_ALIGN)
        return STACK_KEPT;
    /* Code with no known depth is an exception's handler, within the frame that it restores. */
    if (is_register(&place, CPU_FRAME_POINTER) &&
        (node->frame != DEPTH_UNKNOWN || node->depth == DEPTH_UNKNOWN))
        return STACK_KEPT;
    return undoes_realignment(flow, code) ? STACK_KEPT : trace_place(flow, node, place);
}
