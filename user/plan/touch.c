/*
 * Works out which registers point to an object that the call has used on every way to a node.
 *
 * The first use of a pointer may wait for a disk. A further use finds the page in memory.
 */
#include "plan/flow.h"

#define OBJECT_SIZE 1024

/* The bit of the register that the operand is a near field of, or 0. */
static uint32_t object_of(const struct operand *operand)
{
    bool is_field = operand->kind == OPERAND_MEMORY && operand->reg != CPU_NONE &&
                    operand->index == CPU_NONE && llabs(operand->value) < OBJECT_SIZE;

    return is_field ? REGISTER_BIT(operand->reg) : 0;
}

static uint32_t object_used(const struct instruction *code)
{
    return code->operation == OP_ADDRESS || code->is_hint
               ? 0
               : object_of(&code->to) | object_of(&code->from);
}

static uint32_t touched_after(const struct node *node, bool is_go)
{
    const struct instruction *code = &node->code;

    /* A Go function keeps none of its caller's registers. */
    if (is_go && code->control == CONTROL_CALL)
        return 0;

    uint32_t touched = node->touched | object_used(code);
    bool copies_one = code->operation == OP_COPY && code->to.kind == OPERAND_REGISTER &&
                      code->to.size == WORD_SIZE && code->from.kind == OPERAND_REGISTER &&
                      code->from.size == WORD_SIZE && touched & REGISTER_BIT(code->from.reg);

    return (touched & ~code->writes) | (copies_one ? REGISTER_BIT(code->to.reg) : 0);
}

static void solve(struct flow *flow)
{
    bool is_go = module_abi_at(flow->module, flow_node(flow, 0)->code.address) != ABI_SYSTEM_V;

    vec_each (node, &flow->nodes)
        node->touched = node != flow->nodes.items && flow_count_sources(flow, node) ? ~0U : 0;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        vec_each (node, &flow->nodes) {
            uint32_t touched = touched_after(node, is_go);

            flow_each_out (edge, flow, node) {
                struct node *next = flow_node(flow, edge->to);

                if (next->touched & ~touched && flow_is_live(flow, edge)) {
                    next->touched &= touched;
                    has_changed |= next <= node;
                }
            }
        }
    }
    flow->knows_touched = true;
}

bool touch_is_first(struct flow *flow, const struct node *node)
{
    if (!depth_uses_pointer(node))
        return false;
    if (!flow->knows_touched)
        solve(flow);
    return !(node->touched & object_used(&node->code));
}
