/* Reads the jump tables that gcc, clang, rustc and Go emit. */
#include "plan/flow.h"

#define MAX_ENTRIES 8192
#define MAX_BOUND_DISTANCE 12

struct table {
    uint64_t address;
    size_t entry_size; /* an address, or a shorter distance from the table */
    uint64_t count;    /* as far as a comparison shows it, or 0 */
};

static bool is_indexed(const struct operand *operand)
{
    return operand->kind == OPERAND_MEMORY && operand->index != CPU_NONE;
}

/* The instruction that gives the jump its target: itself, or the one that fills its register. */
static const struct node *target_source(const struct flow *flow, const struct node *jump)
{
    if (jump->code.from.kind != OPERAND_REGISTER)
        return jump;
    return trace_writer(flow, jump, jump->code.from.reg);
}

bool table_is_likely(const struct flow *flow, const struct node *jump)
{
    const struct node *source = target_source(flow, jump);

    return source && (source->code.operation == OP_ADD || is_indexed(&source->code.from));
}

static bool find_sum(const struct flow *flow, const struct node *sum, enum cpu_register one,
                     enum cpu_register other, struct table *table)
{
    int64_t address;

    if (one == CPU_NONE || other == CPU_NONE ||
        (!trace_constant(flow, sum, one, &address) && !trace_constant(flow, sum, other, &address)))
        return false;
    *table = (struct table){(uint64_t)address, sizeof(int32_t), 0};
    /* Distances from a label are those of a computed goto, whose table is elsewhere. */
    return !flow_fragment_at(flow, table->address);
}

static bool find_table(const struct flow *flow, const struct node *jump, struct table *table)
{
    const struct node *source = target_source(flow, jump);
    int64_t base = 0;

    if (!source)
        return false;

    const struct instruction *code = &source->code;

    if (code->operation == OP_ADD && code->from.kind == OPERAND_REGISTER)
        return find_sum(flow, source, code->from.reg, code->to.reg, table);
    if (code->operation == OP_ADDRESS)
        return code->from.scale == 1 && !code->from.value &&
               find_sum(flow, source, code->from.reg, code->from.index, table);
    if ((source != jump && code->operation != OP_COPY) || !is_indexed(&code->from) ||
        code->from.scale != WORD_SIZE ||
        (code->from.reg != CPU_NONE && !trace_constant(flow, source, code->from.reg, &base)))
        return false;
    *table = (struct table){(uint64_t)base + (uint64_t)code->from.value, WORD_SIZE, 0};
    return true;
}

static uint64_t find_count(const struct flow *flow, const struct node *node)
{
    const struct node *branch = NULL;
    bool taken = false;

    for (unsigned steps = 0; steps < MAX_BOUND_DISTANCE && node->parent != NO_INDEX; steps++) {
        const struct node *earlier = flow_node(flow, node->parent);
        const struct instruction *code = &earlier->code;

        if (branch && (code->operation == OP_COMPARE || code->operation == OP_SUBTRACT))
            return code->from.kind == OPERAND_CONSTANT
                       ? arch_values_within(&branch->code, taken, code->from.value)
                       : 0;
        if (!branch && code->control == CONTROL_BRANCH) {
            branch = earlier;
            taken = code->target == node->code.address;
        }
        node = earlier;
    }
    return 0;
}

static uint64_t read_entry(const struct flow *flow, const struct table *table, size_t index)
{
    size_t available = 0;
    const uint8_t *bytes =
        module_bytes(flow->module, table->address + index * table->entry_size, &available);
    uint64_t address;
    int32_t distance;

    if (!bytes || available < table->entry_size)
        return 0;
    if (table->entry_size == sizeof(address)) {
        memcpy(&address, bytes, sizeof(address));
        return address;
    }
    memcpy(&distance, bytes, sizeof(distance));
    return table->address + (uint64_t)(int64_t)distance;
}

/* A case that cannot happen may point just past the code. */
static bool is_past_fragment(const struct flow *flow, uint64_t address)
{
    return !flow_fragment_at(flow, address) && flow_fragment_at(flow, address - 1);
}

/*
 * The comparison that was found may be of something else, so reading goes on past its count for as
 * long as the entries make sense: an edge too many only makes a plan more careful.
 */
bool table_link(struct flow *flow, uint32_t jump)
{
    struct table table;
    size_t index = 0;

    if (!find_table(flow, flow_node(flow, jump), &table))
        return false;
    table.count = find_count(flow, flow_node(flow, jump));
    for (; index < MAX_ENTRIES && flow->edges.count < 4 * FLOW_MAX_NODES; index++) {
        uint64_t address = read_entry(flow, &table, index);
        bool is_counted = index < table.count;

        /* A table of addresses that starts with another function's is one of tail calls. */
        if ((is_counted || !table.count) && (index || table.entry_size != WORD_SIZE) &&
            !is_past_fragment(flow, address))
            flow_adopt(flow, address);

        const struct node *target = flow_node_at(flow, address);

        if (target)
            flow_link(flow, jump, flow_index(flow, target), is_counted ? EDGE_TABLE : EDGE_GUESS);
        else if (!is_past_fragment(flow, address))
            return flow_node(flow, jump)->first_out != NO_INDEX && !is_counted;
    }
    return false;
}
