/*
 * Decides whether a function may have a return probe.
 *
 * The kernel replaces the return address with that of a trampoline, and keeps the real ones in a
 * list for each thread, in stack order. Code that reads the address is misled, an unwinder stops
 * at it, and a return on another stack finds the list wrong and gets SIGILL. So the function must
 * leave its return address alone, and nothing may unwind or switch stacks while it runs: either
 * because nothing that it can call does, or because nothing in the process can.
 */
#include "plan/summary.h"

#define MAX_VISITS 64
#define MAX_INSTRUCTIONS 8192
#define MAX_CYCLE_FUNCTION_SIZE 8192
#define MAX_CYCLE_BYTES 32768
#define LONGEST_CHAIN 24

/* A breadth-first walk over what a function calls. */
struct search {
    struct planner *planner;
    struct summary *queue[MAX_VISITS];
    size_t count;
    size_t instructions;
};

static void search_start(struct search *search, struct planner *planner, struct summary *root)
{
    search->planner = planner;
    search->queue[0] = root;
    search->count = 1;
    search->instructions = 0;
    root->search = ++planner->search;
}

/* Returns false once the walk has outgrown its bounds. */
static bool search_add(struct search *search, uint64_t address)
{
    if (search->count == MAX_VISITS || search->instructions > MAX_INSTRUCTIONS)
        return false;

    struct summary *summary = summary_at(search->planner, address);

    if (summary->search != search->planner->search) {
        summary->search = search->planner->search;
        search->queue[search->count++] = summary;
        search->instructions += summary->size;
    }
    return true;
}

#define each_call(call, summary)                       \
    for (const struct call *(call) = (summary)->calls; \
         (call) && (call) < (summary)->calls + (summary)->call_count; (call)++)

static const char *name_at(struct planner *planner, uint64_t address)
{
    struct symbol function;

    if (module_function_at(planner->module, address, &function) && function.name)
        return function.name;
    return arena_printf(planner->arena, "%#llx", (unsigned long long)address);
}

/* "it does this", or "it calls another, which does this". */
static const char *blame(const struct search *search, size_t index, const char *verb,
                         const char *deed)
{
    struct planner *planner = search->planner;

    if (index == 0)
        return arena_printf(planner->arena, "it %s", deed);
    return arena_printf(planner->arena, "it %s %s, which %s", verb,
                        name_at(planner, search->queue[index]->address), deed);
}

/* A function that is tail-called gets the same return address. */
static const char *find_misuse(struct planner *planner, struct summary *root)
{
    struct search search;

    search_start(&search, planner, root);
    for (size_t i = 0; i < search.count; i++) {
        if (search.queue[i]->misuse)
            return blame(&search, i, "tail-calls", search.queue[i]->misuse);
        each_call (call, search.queue[i]) {
            if (!call->is_tail)
                continue;
            if (call->traits & TRAIT_USES_CALLER)
                return arena_printf(planner->arena,
                                    "it tail-calls %s, which uses its return address",
                                    names_of_callee(planner->module, &call->callee));
            if (call->callee.address && !search_add(&search, call->callee.address))
                return "it has too many tail calls to follow";
        }
    }
    return NULL;
}

/* NULL if the function and all that it can call leave their callers alone. */
static const char *find_unknown(struct planner *planner, struct summary *root, unsigned harmless)
{
    struct search search;

    search_start(&search, planner, root);
    for (size_t i = 0; i < search.count; i++) {
        const struct summary *summary = search.queue[i];

        if (summary->misuse || summary->unknown)
            return blame(&search, i, "can reach", summary->misuse ?: summary->unknown);
        /* Before anything more is decoded. Another module may replace any import. */
        each_call (call, summary) {
            if (call->callee.import && !(call->traits & harmless))
                return arena_printf(planner->arena, "it can reach %s", call->callee.import);
            if (!call->callee.import && !call->callee.address)
                return blame(&search, i, "can reach", "calls through a pointer");
        }
        each_call (call, summary)
            if (!(call->traits & harmless) && !search_add(&search, call->callee.address))
                return "it can reach too much code to check";
    }
    return NULL;
}

/* From 2.34, which brought close_range, glibc's allocator calls no hooks. */
static bool is_vouched_for(struct module *module, const char *name, unsigned harmless)
{
    uint64_t unused;

    return names_traits(name) & (harmless | TRAIT_REPLACED) &&
           strcmp(module_name(module), "libc.so.6") == 0 &&
           !module_symbol_address(module, "close_range", &unused);
}

/* Takes a callee into the search for a cycle if it is small; its size is known before decoding. */
static void add_if_small(struct search *search, const struct call *call, size_t *bytes)
{
    size_t count = search->count;

    if (!call->size || call->size > MAX_CYCLE_FUNCTION_SIZE || *bytes > MAX_CYCLE_BYTES)
        return;
    search_add(search, call->callee.address);
    if (search->count > count)
        *bytes += call->size;
}

/* Looks at the nearest callees for deep nesting, and for one that reads this function's frame. */
static const char *find_near_trouble(struct planner *planner, struct summary *root)
{
    struct search search;
    size_t bytes = 0;
    size_t depth = 0;

    search_start(&search, planner, root);
    for (size_t i = 0, next_level = 1; i < search.count; i++) {
        if (i == next_level) {
            next_level = search.count;
            if (++depth == LONGEST_CHAIN)
                return "it starts a long chain of calls, and a thread can have only 64 return "
                       "probes pending";
        }
        if (i && search.queue[i]->reads_callers_frame)
            return blame(&search, i, "can reach", "walks the stack");
        each_call (call, search.queue[i]) {
            if (call->callee.address == root->address)
                return "it is recursive, and a thread can have only 64 return probes pending";
            if (!i && !call->callee.address && !call->callee.import && !call->is_tail &&
                callers_may_use_pointer(planner, root->address))
                return "it may call itself through a pointer, and a thread can have only 64 return "
                       "probes pending";
            add_if_small(&search, call, &bytes);
        }
    }
    return NULL;
}

static const char *find_objection(struct planner *planner, const struct flow *flow,
                                  const struct plan_request *request)
{
    if (module_abi_at(planner->module, request->function.address) != ABI_SYSTEM_V)
        return "Go moves and walks its stacks";

    struct summary *root = summary_of_flow(planner, flow);

    if (names_traits(request->function.raw) & TRAIT_USES_CALLER)
        return "it uses its return address";
    if (!root->returns)
        return "it never returns";
    if (flow_count_sources(flow, flow_node(flow, 0)))
        return "its first byte starts a loop";

    const char *misuse = find_misuse(planner, root);

    if (misuse)
        return misuse;
    if (request->no_return_probe)
        return "return probes are not safe in this process";
    return NULL;
}

struct verdict safety_judge(struct planner *planner, const struct flow *flow,
                            const struct plan_request *request)
{
    const char *objection = find_objection(planner, flow, request);

    if (objection)
        return (struct verdict){.reason = objection};

    struct summary *root = summary_of_flow(planner, flow);
    unsigned harmless = TRAIT_HARMLESS | (request->waits_are_safe ? TRAIT_WAITS : 0);

    if (is_vouched_for(planner->module, request->function.raw, harmless))
        return (struct verdict){true, false, "in glibc it calls none of the program's code"};

    const char *unknown = find_unknown(planner, root, harmless);

    if (unknown && !request->process_is_calm)
        return (struct verdict){
            .reason = arena_printf(planner->arena,
                                   "the process can unwind or switch stacks, and %s", unknown)};
    objection = find_near_trouble(planner, root);
    if (objection)
        return (struct verdict){.reason = objection};
    if (unknown)
        return (struct verdict){true, true, "nothing in the process unwinds or switches stacks"};
    return (struct verdict){true, false, "nothing that it can call unwinds or switches stacks"};
}

bool safety_tail_calls_itself(struct planner *planner, const struct flow *flow)
{
    struct search search;

    search_start(&search, planner, summary_of_flow(planner, flow));
    for (size_t i = 0; i < search.count; i++) {
        each_call (call, search.queue[i]) {
            const struct callee *callee = &call->callee;

            if (!call->is_tail || (callee->import && !callee->address))
                continue;
            if (!callee->address || callee->address == search.queue[0]->address ||
                !search_add(&search, callee->address))
                return true;
        }
    }
    return false;
}
