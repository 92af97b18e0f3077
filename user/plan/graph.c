/* Questions about the nodes and edges of a flow. */
#include "plan/flow.h"

#define MAX_PADDING 64

struct fragment *flow_fragment_at(const struct flow *flow, uint64_t address)
{
    vec_each (fragment, &flow->fragments)
        if (address - fragment->address < fragment->size)
            return fragment;
    return NULL;
}

struct node *flow_node_at(const struct flow *flow, uint64_t address)
{
    const struct fragment *fragment = flow_fragment_at(flow, address);
    uint32_t holder = fragment ? fragment->nodes[address - fragment->address] : 0;

    if (!holder || flow_node(flow, holder - 1)->code.address != address)
        return NULL;
    return flow_node(flow, holder - 1);
}

struct node *flow_successor(const struct flow *flow, const struct node *node, enum edge_kind kind)
{
    flow_each_out (edge, flow, node)
        if (edge->kind == kind && !edge->is_dead)
            return flow_node(flow, edge->to);
    return NULL;
}

bool flow_is_live(const struct flow *flow, const struct edge *edge)
{
    for (unsigned steps = 0; steps < MAX_PADDING && !edge->is_dead; steps++) {
        const struct node *from = flow_node(flow, edge->from);

        if (edge->from == 0 || from->code.operation != OP_NOP)
            return true;
        edge = flow_edge(flow, from->first_in);
        if (!edge)
            return false;
        if (edge->next_in != NO_INDEX)
            return true;
    }
    return !edge->is_dead;
}

size_t flow_count_sources(const struct flow *flow, const struct node *node)
{
    size_t count = 0;

    flow_each_in (edge, flow, node)
        count += flow_is_live(flow, edge);
    return count;
}

void flow_mark_sources(struct flow *flow, const struct node *node)
{
    VEC(const struct node *) pending = {0};

    flow->mark++;
    vec_push(&pending, node);
    while (pending.count) {
        node = pending.items[--pending.count];
        flow_each_in (edge, flow, node) {
            struct node *from = flow_node(flow, edge->from);

            if (edge->is_dead || from->mark == flow->mark)
                continue;
            from->mark = flow->mark;
            vec_push(&pending, from);
        }
    }
    vec_free(&pending);
}
