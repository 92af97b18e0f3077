/* Reads from a function's flow how it treats its return address, and what it calls. */
#include "plan/summary.h"

#define RECENT_CALLS 32

typedef VEC(struct call) call_list;

struct known_callee {
    uint64_t target;
    struct call call;
    UT_hash_handle hh;
};

static bool touches_return_address(const struct node *node, const struct operand *operand)
{
    int64_t offset;

    if (!depth_offset(node, operand, &offset))
        return false;
    if (node->code.operation == OP_ADDRESS)
        return offset == 0 && node->code.to.reg != CPU_STACK_POINTER;
    return offset < WORD_SIZE && offset + operand->size > 0;
}

/* Whether the instruction hands out a pointer from which the return address is found. */
static bool leaks_frame(const struct node *node)
{
    const struct instruction *code = &node->code;

    if (code->operation != OP_COPY || code->from.kind != OPERAND_REGISTER ||
        (code->to.kind == OPERAND_REGISTER && code->to.reg == CPU_STACK_POINTER))
        return false;
    return (code->from.reg == CPU_STACK_POINTER && node->depth == 0) ||
           (code->from.reg == CPU_FRAME_POINTER && node->frame == WORD_SIZE);
}

static bool reads_saved_frame(const struct node *node)
{
    const struct operand *from = &node->code.from;

    return node->frame == WORD_SIZE && node->code.operation == OP_COPY &&
           from->kind == OPERAND_MEMORY && from->reg == CPU_FRAME_POINTER &&
           from->index == CPU_NONE && from->value == 0;
}

static bool loses_stack(const struct flow *flow, const struct node *node)
{
    const struct node *next = flow_successor(flow, node, EDGE_NEXT);

    return next && (node->depth != DEPTH_UNKNOWN || node->frame != DEPTH_UNKNOWN) &&
           next->depth == DEPTH_UNKNOWN && next->frame == DEPTH_UNKNOWN;
}

static const char *find_misuse(const struct flow *flow, const struct node *node)
{
    const struct instruction *code = &node->code;
    bool has_depth = node->depth != DEPTH_UNKNOWN;

    if (touches_return_address(node, &code->to) || touches_return_address(node, &code->from) ||
        leaks_frame(node) || (has_depth && node->depth < 0))
        return "uses its return address";
    if (stack_load_classify(flow, node) != STACK_KEPT ||
        (code->control == CONTROL_SYSCALL && trace_syscall(flow, node) == SYSCALL_MOVES_STACK))
        return "changes stacks";
    if (loses_stack(flow, node) ||
        (has_depth && node->depth != 0 &&
         (node->departure == DEPARTS_RETURN || node->departure == DEPARTS_TAIL_CALL)))
        return "moves its stack pointer in a way that cannot be followed";
    if (code->control == CONTROL_CALL && code->target != flow_node(flow, 0)->code.address &&
        flow_fragment_at(flow, code->target) == flow->fragments.items)
        return "calls into its own body";
    return NULL;
}

static const char *find_unknown(const struct flow *flow, const struct node *node)
{
    if (node->departure == DEPARTS_WILD)
        return "jumps through a pointer";
    if (node->code.control == CONTROL_SYSCALL && trace_syscall(flow, node) != SYSCALL_PROMPT)
        return "makes a system call in which it may be cancelled";
    return reads_saved_frame(node) || leaks_frame(node) ? "walks the stack" : NULL;
}

static struct call resolve_call(struct module *module, const struct instruction *code)
{
    struct call call = {.callee = code_callee(module, code)};
    struct symbol function;

    call.traits = names_traits(names_of_callee(module, &call.callee));
    /* A function of the module's own is judged by its code, whatever it is called. */
    if (!call.callee.import && !(call.traits & TRAIT_FATAL))
        call.traits &= ~(unsigned)(TRAIT_HARMLESS | TRAIT_WAITS);
    if (call.callee.address && module_function_at(module, call.callee.address, &function))
        call.size = (uint32_t)MIN(function.size, UINT32_MAX);
    return call;
}

static struct call describe_call(struct planner *planner, const struct instruction *code)
{
    struct known_callee *known;

    if (!code->target)
        return resolve_call(planner->module, code);
    HASH_FIND(hh, planner->callees, &code->target, sizeof(code->target), known);
    if (!known) {
        known = arena_array(planner->arena, struct known_callee, 1);
        known->target = code->target;
        known->call = resolve_call(planner->module, code);
        HASH_ADD(hh, planner->callees, target, sizeof(known->target), known);
    }
    return known->call;
}

/* Adds the callee, unless a recent call had the same. */
static void add_call(struct planner *planner, call_list *calls, const struct node *node)
{
    struct call call = describe_call(planner, &node->code);

    call.is_tail = node->departure == DEPARTS_TAIL_CALL;
    for (size_t i = calls->count - MIN(calls->count, RECENT_CALLS); i < calls->count; i++)
        if (calls->items[i].callee.address == call.callee.address &&
            calls->items[i].callee.import == call.callee.import &&
            calls->items[i].is_tail == call.is_tail)
            return;
    vec_push(calls, call);
}

static struct summary *summarize(struct planner *planner, const struct flow *flow, uint64_t address)
{
    struct summary *summary = arena_array(planner->arena, struct summary, 1);
    call_list calls = {0};

    summary->address = address;
    summary->size = flow->nodes.count;
    summary->misuse = flow->fault ? "has code that cannot be followed" : NULL;
    vec_each (node, &flow->nodes) {
        summary->misuse = summary->misuse ?: find_misuse(flow, node);
        summary->unknown = summary->unknown ?: find_unknown(flow, node);
        summary->returns |=
            node->departure == DEPARTS_RETURN || node->departure == DEPARTS_TAIL_CALL;
        summary->reads_callers_frame |= reads_saved_frame(node);
        if (node->code.control == CONTROL_CALL || node->departure == DEPARTS_TAIL_CALL)
            add_call(planner, &calls, node);
    }
    if (calls.count)
        summary->calls =
            arena_copy(planner->arena, calls.items, calls.count * sizeof(*calls.items));
    summary->call_count = calls.count;
    vec_free(&calls);
    HASH_ADD(hh, planner->summaries, address, sizeof(address), summary);
    return summary;
}

static struct summary *find(const struct planner *planner, uint64_t address)
{
    struct summary *summary;

    HASH_FIND(hh, planner->summaries, &address, sizeof(address), summary);
    return summary;
}

struct summary *summary_of_flow(struct planner *planner, const struct flow *flow)
{
    uint64_t address = flow_node(flow, 0)->code.address;

    return find(planner, address) ?: summarize(planner, flow, address);
}

struct summary *summary_at(struct planner *planner, uint64_t address)
{
    struct summary *summary = find(planner, address);

    if (summary)
        return summary;

    auto_flow struct flow flow;

    flow_build_at(&flow, planner->module, address);
    return summarize(planner, &flow, address);
}

void summary_free_all(struct planner *planner)
{
    HASH_CLEAR(hh, planner->summaries);
    HASH_CLEAR(hh, planner->callees);
}
