/* The steps of a plan, and what they share. */
#pragma once

#include "plan/flow.h"
#include "util/arena.h"

struct planner {
    struct module *module;
    struct arena *arena;
    struct summary *summaries; /* of functions, by address */
    struct known_callee *callees;
    struct district *districts;
    struct references *references;
    uint32_t search; /* numbers each walk over the summaries */
    struct hazards hazards;
    bool knows_hazards;
};

typedef VEC(struct plan_site) site_list;

/* site.c */
bool site_is_safe(const struct instruction *code, bool is_first, bool long_nops_emulated);
bool site_is_emulated(const struct instruction *code, bool long_nops_emulated);
struct plan_site site_on(const struct node *node, enum site_role role, uint8_t condition,
                         const struct plan_request *request);
/* Adds a site that holds when the jump or call `node` goes to its target, if there can be one. */
bool site_add_on_transfer(site_list *sites, const struct flow *flow, const struct node *node,
                          enum site_role role, const struct plan_request *request);

/* entry.c */
struct entry {
    const struct node *node; /* NULL if there can be none */
    uint8_t condition;
    bool is_in_loop; /* it needs a handoff on each jump back to the first byte */
    const char *reason;
};

struct entry entry_choose(struct planner *planner, struct flow *flow,
                          const struct plan_request *request, bool for_return_probe);
/* Adds the entry's site and its handoffs. Returns NULL, or why a call would count twice. */
const char *entry_add_sites(site_list *sites, const struct flow *flow, const struct entry *entry,
                            const struct plan_request *request);

/* exits.c */
struct exits {
    site_list sites;
    const char *refusal;
};

void exits_choose(struct exits *exits, struct flow *flow, const struct entry *entry,
                  const struct plan_request *request);

/* safety.c */
struct verdict {
    bool is_safe;
    bool relies_on_calm;
    const char *reason;
};

struct verdict safety_judge(struct planner *planner, const struct flow *flow,
                            const struct plan_request *request);
/* Whether tail calls can lead back to the function. */
bool safety_tail_calls_itself(struct planner *planner, const struct flow *flow);

/* neighbours.c: the lowest address in (first, last] that other code jumps to, or 0. */
uint64_t neighbours_find_way_in(struct planner *planner, const struct flow *flow, uint64_t first,
                                uint64_t last);
/* False if the function's own body surely has no direct jump to `last` or before it. */
bool neighbours_may_jump_back(const struct module *module, const struct symbol *function,
                              uint64_t last);
void neighbours_free(struct planner *planner);

/* callers.c: gives the function an entry on each call of it, if all of them can be found. */
bool callers_add_sites(site_list *sites, struct planner *planner, const struct flow *flow,
                       const struct plan_request *request);
/* Whether the module is seen to keep this address, other than to export it. */
bool callers_may_use_pointer(struct planner *planner, uint64_t address);
void callers_free(struct planner *planner);

/* names.c: what the functions of the C library and of the runtimes are known to do. */
enum trait {
    TRAIT_HARMLESS = 1 << 0,    /* calls no code of the program's, and is no cancellation point */
    TRAIT_FATAL = 1 << 1,       /* ends the process */
    TRAIT_USES_CALLER = 1 << 2, /* reads or keeps its return address */
    TRAIT_REPLACED = 1 << 3,    /* programs often bring their own */
    TRAIT_UNWINDS = 1 << 4,
    TRAIT_WALKS = 1 << 5,
    TRAIT_SWITCHES = 1 << 6,
    TRAIT_INTERRUPTS = 1 << 7, /* lets a signal unwind the stack, or run on another */
    TRAIT_HANDLES_SIGNALS = 1 << 8,
    TRAIT_LOADS = 1 << 9,
    TRAIT_EXECS = 1 << 10,
    TRAIT_SETS_JUMP = 1 << 11,
    TRAIT_JUMPS = 1 << 12,
    TRAIT_WAITS = 1 << 13, /* harmless, but that a thread can be cancelled in it */
    TRAIT_CANCELS = 1 << 14,
};

/* A set of enum trait; `name` may be NULL. */
unsigned names_traits(const char *name);
/* Calls `visit` with each name that has one of `traits`. */
void names_each(unsigned traits, void (*visit)(const char *name, void *context), void *context);
/* The name of what a call reaches, or NULL. */
const char *names_of_callee(struct module *module, const struct callee *callee);
/* The traits of what the instruction calls, if it is a call. */
unsigned names_traits_of_call(struct module *module, const struct instruction *code);
