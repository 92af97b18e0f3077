/*
 * Tells a switch of stacks from the many harmless loads of the stack pointer: a variable-length
 * array, alloca and a realigned frame all put back a value that came from the stack pointer itself.
 */
#include "plan/flow.h"

#define MAX_COPIES 8
#define MAX_STEPS (4 * FLOW_MAX_NODES)

struct tracer {
    const struct flow *flow;
    size_t steps;
};

static bool is_register(const struct operand *operand, enum cpu_register reg)
{
    return operand->kind == OPERAND_REGISTER && operand->reg == reg;
}

static bool defines(const struct instruction *code, const struct operand *place)
{
    /* A compiler may know that a callee leaves a register alone. */
    if (code->control == CONTROL_CALL && code->target)
        return is_register(place, CPU_RETURN_VALUE);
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

static enum stack_load trace_place(struct tracer *tracer, const struct node *node,
                                   struct operand place, unsigned copies);

static enum stack_load trace_definition(struct tracer *tracer, const struct node *node,
                                        struct operand place, unsigned copies)
{
    const struct instruction *code = &node->code;

    if (code->operation == OP_SCRAMBLE && code->from.kind == OPERAND_THREAD_LOCAL)
        return STACK_LONGJMP;
    if (code->operation == OP_ADDRESS && code->from.reg == CPU_FRAME_POINTER &&
        code->from.index != CPU_NONE)
        return STACK_UNWOUND;
    if (code->operation != OP_ADD && code->operation != OP_SUBTRACT &&
        code->operation != OP_ALIGN && code->operation != OP_SCRAMBLE)
        place = source_of(code);
    return trace_place(tracer, node, place, copies + 1);
}

static bool moves(const struct instruction *code, const struct operand *place)
{
    return place->kind == OPERAND_MEMORY && place->reg != CPU_STACK_POINTER &&
           code->writes & REGISTER_BIT(place->reg);
}

/* The most harmless origin on any path, as some paths run through calls that never return. */
static enum stack_load trace_place(struct tracer *tracer, const struct node *node,
                                   struct operand place, unsigned copies)
{
    const struct flow *flow = tracer->flow;
    enum stack_load load = STACK_SWITCHED;

    if (is_register(&place, CPU_STACK_POINTER))
        return STACK_KEPT;
    if (place.kind == OPERAND_NONE || place.kind == OPERAND_CONSTANT || copies == MAX_COPIES)
        return STACK_SWITCHED;

    auto_free bool *seen = xcalloc(flow->nodes.count, sizeof(*seen));
    VEC(const struct node *) pending = {0};

    vec_push(&pending, node);
    while (pending.count && load == STACK_SWITCHED && tracer->steps++ < MAX_STEPS) {
        node = pending.items[--pending.count];
        flow_each_in (edge, flow, node) {
            const struct node *earlier = flow_node(flow, edge->from);

            if (seen[edge->from] || load != STACK_SWITCHED || moves(&earlier->code, &place))
                continue;
            seen[edge->from] = true;
            if (defines(&earlier->code, &place))
                load = trace_definition(tracer, earlier, place, copies);
            else
                vec_push(&pending, earlier);
        }
    }
    vec_free(&pending);
    return load;
}

enum stack_load stack_load_classify(const struct flow *flow, const struct node *node)
{
    const struct instruction *code = &node->code;
    struct operand place = source_of(code);

    if (!(code->writes & REGISTER_BIT(CPU_STACK_POINTER)) ||
        (!is_register(&code->to, CPU_STACK_POINTER) &&
         !is_register(&code->from, CPU_STACK_POINTER)))
        return STACK_KEPT;
    /* greenlet moves to a stack that it has copied by adding the distance. */
    if (code->operation == OP_ADD)
        return code->from.kind == OPERAND_CONSTANT ? STACK_KEPT : STACK_SWITCHED;
    if (code->operation == OP_PUSH || code->operation == OP_SUBTRACT || code->operation == OP_ALIGN)
        return STACK_KEPT;
    /* Code with no known depth is an exception's handler, within the frame that it restores. */
    if (is_register(&place, CPU_FRAME_POINTER) &&
        (node->frame != DEPTH_UNKNOWN || node->depth == DEPTH_UNKNOWN))
        return STACK_KEPT;
    /* A .cold part with no name restores it from a frame that it has not set up. */
    if (place.kind == OPERAND_MEMORY && place.reg == CPU_FRAME_POINTER && place.value < 0 &&
        node->frame == DEPTH_UNKNOWN)
        return STACK_KEPT;
    if (undoes_realignment(flow, code))
        return STACK_KEPT;
    return trace_place(&(struct tracer){.flow = flow}, node, place, 0);
}
