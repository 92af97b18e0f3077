/*
 * Finds what a module can do to the calls that are pending in its process.
 *
 * Most of it shows in the names that the module imports. The rest, a runtime that is linked in or
 * a switch written by hand, shows as an instruction that loads the stack pointer with something
 * that did not come from it.
 */
#include "plan/planner.h"

#include <fnmatch.h>

#define MAX_OPTIONAL_SCAN (16 << 20)
#define STUB_SIZE 16

struct survey {
    struct planner *planner;
    struct hazards *hazards;
    bool has_imports;
    bool handles_signals;
    bool knows_runtime; /* its names have shown whether anything uses its unwinder */
    bool has_longjmp;
    VEC(uint64_t) setjmps; /* those that are linked in */
    uint64_t others[512];  /* stubs that were found to lead elsewhere */
    const struct loaded_section *section;
    struct flow flow; /* of the function that was last looked into */
};

static bool is_named(const struct module *module, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!fnmatch(patterns[i], module_name(module), 0))
            return true;
    return false;
}

/* These do such things only when another module asks, which its imports then show. */
static bool only_offers(const struct module *module)
{
    static const char *const patterns[] = {
        "libc.so*",     "libc-[0-9]*",     "libc.musl-*",   "ld-linux*",
        "ld-[0-9]*",    "ld-musl-*",       "libdl[.-]*",    "librt[.-]*",
        "libgcc_s.so*", "libpthread[.-]*", "libunwind.so*",
    };

    return is_named(module, patterns, ARRAY_SIZE(patterns));
}

/* OpenSSL switches stacks for its asynchronous jobs and libffi to make a call, but neither does so
 * from a signal handler. */
static bool switches_only_when_called(const struct module *module)
{
    static const char *const patterns[] = {"libcrypto.so*", "libffi.so*"};

    return is_named(module, patterns, ARRAY_SIZE(patterns));
}

static void note_upset(struct survey *survey, const char *how, bool interrupts)
{
    struct hazards *hazards = survey->hazards;

    hazards->upsets_stacks = hazards->upsets_stacks ?: how;
    if (interrupts && !switches_only_when_called(survey->planner->module))
        hazards->interrupts = hazards->interrupts ?: how;
}

static void note_name(struct survey *survey, const char *name)
{
    unsigned traits = names_traits(name);
    const char *deed = NULL;

    survey->hazards->loads_code |= !!(traits & TRAIT_LOADS);
    survey->hazards->cancels |= !!(traits & TRAIT_CANCELS);
    survey->hazards->execs |= !!(traits & TRAIT_EXECS);
    survey->handles_signals |= !!(traits & TRAIT_HANDLES_SIGNALS);
    survey->has_longjmp |= !!(traits & TRAIT_JUMPS);
    if (traits & TRAIT_UNWINDS)
        deed = "unwind stacks";
    else if (traits & TRAIT_WALKS)
        deed = "walk stacks";
    else if (traits & TRAIT_SWITCHES)
        deed = "switch stacks";
    else if (traits & TRAIT_INTERRUPTS)
        deed = "leave a stack at any instruction";
    if (deed)
        note_upset(survey, arena_printf(survey->planner->arena, "can %s (%s)", deed, name),
                   traits & (TRAIT_SWITCHES | TRAIT_INTERRUPTS));
}

static bool visit_import(const char *name, void *context)
{
    struct survey *survey = context;

    survey->has_imports = true;
    note_name(survey, name);
    return false;
}

static void visit_if_linked(const char *name, void *context)
{
    struct survey *survey = context;
    uint64_t address;

    if (module_symbol_address(survey->planner->module, name, &address))
        return;
    if (names_traits(name) & TRAIT_SETS_JUMP)
        vec_push(&survey->setjmps, address);
    if (strncmp(name, "_Unwind_", strlen("_Unwind_")) != 0 &&
        strcmp(name, "pthread_setcanceltype") != 0)
        note_name(survey, name);
}

/* A static executable holds what it would import, and the C library brings an unwinder along. */
static void survey_static(struct survey *survey)
{
    survey->knows_runtime = !module_is_stripped(survey->planner->module);
    survey->handles_signals = true;
    if (survey->knows_runtime)
        names_each(~(unsigned)(TRAIT_HARMLESS | TRAIT_WAITS | TRAIT_FATAL | TRAIT_REPLACED),
                   visit_if_linked, survey);
    else
        survey->hazards->loads_code = survey->hazards->execs = true;
}

static void note_stack_load(struct survey *survey, enum stack_load load, uint64_t address)
{
    struct arena *arena = survey->planner->arena;

    if (load == STACK_UNWOUND && !survey->knows_runtime)
        note_upset(survey, "has an unwinder linked in", false);
    if (load == STACK_SWITCHED)
        note_upset(survey,
                   arena_printf(arena, "switches stacks at %#llx", (unsigned long long)address),
                   true);
}

static const struct flow *flow_of(struct survey *survey, uint64_t function)
{
    struct flow *flow = &survey->flow;

    if (!flow->nodes.count || flow_node(flow, 0)->code.address != function) {
        flow_free(flow);
        flow_build_at(flow, survey->planner->module, function);
    }
    return flow;
}

static void check_stack_load(struct survey *survey, const struct instruction *code)
{
    struct module *module = survey->planner->module;
    struct symbol function = {.address = code->address};

    /* Nearly all are epilogues. */
    if ((code->from.reg == CPU_FRAME_POINTER || code->from.reg == CPU_STACK_POINTER) &&
        (code->operation == OP_ADDRESS ||
         (code->operation == OP_COPY && code->from.kind == OPERAND_REGISTER)))
        return;
    module_function_at(module, code->address, &function);
    if (function.is_cold)
        return; /* compiled code, which cannot be traced from here */

    const struct flow *flow = flow_of(survey, function.address);
    const struct node *node = flow_node_at(flow, code->address);

    if (node)
        note_stack_load(survey, stack_load_classify(flow, node), code->address);
    else if (code_may_start_at(module, code->address))
        note_stack_load(survey, STACK_SWITCHED, code->address);
}

/* The jmp_buf that a call is given, or 0 if it is not a global one. */
static int64_t buffer_of(const struct flow *flow, const struct node *call)
{
    int64_t address;

    return trace_constant(flow, call, plan_argument(ABI_SYSTEM_V, 0).reg, &address) ? address : 0;
}

/* Coroutines in portable C save their own place, and then jump to another's. */
static void check_setjmp(struct survey *survey, const struct instruction *code)
{
    struct module *module = survey->planner->module;
    struct symbol function;

    if (!(names_traits_of_call(module, code) & TRAIT_SETS_JUMP) ||
        !module_function_at(module, code->address, &function))
        return;

    const struct flow *flow = flow_of(survey, function.address);
    const struct node *call = flow_node_at(flow, code->address);
    int64_t saved = call ? buffer_of(flow, call) : 0;

    vec_each (node, &flow->nodes)
        if (call && names_traits_of_call(module, &node->code) & TRAIT_JUMPS &&
            (!saved || saved != buffer_of(flow, node)))
            note_upset(survey, "can switch stacks (setjmp and longjmp in one function)",
                       survey->handles_signals);
}

static void check_at(struct survey *survey, const struct chunk *chunk, size_t at,
                     void (*check)(struct survey *survey, const struct instruction *code))
{
    struct instruction code;

    if (arch_decode(chunk->bytes + at, chunk->available - at, chunk->address + at, &code))
        check(survey, &code);
}

static bool holds_setjmp(const struct survey *survey, uint64_t slot)
{
    return slot && names_traits(module_import_at(survey->planner->module, slot)) & TRAIT_SETS_JUMP;
}

/* An import is called through another section, and setjmp's own code may be in this one. */
static bool is_setjmp(struct survey *survey, uint64_t target)
{
    uint64_t *other = &survey->others[target / STUB_SIZE % ARRAY_SIZE(survey->others)];

    vec_each (address, &survey->setjmps)
        if (*address == target)
            return true;
    if (target - survey->section->address < survey->section->size || *other == target)
        return false;

    uint64_t slot = code_stub_slot(survey->planner->module, target);

    if (holds_setjmp(survey, slot))
        return true;
    *other = slot ? target : *other;
    return false;
}

static void scan_setjmps(struct survey *survey, const struct chunk *chunk)
{
    int64_t to;

    for (size_t at = 0;
         (at = arch_find_jump(chunk->bytes, chunk->available, at, false, &to)) < chunk->size; at++)
        if (is_setjmp(survey, chunk->address + (uint64_t)to))
            check_at(survey, chunk, at, check_setjmp);
    for (size_t at = 0;
         (at = arch_find_reference(chunk->bytes, chunk->available, at, &to)) < chunk->size; at++)
        if (holds_setjmp(survey, chunk->address + (uint64_t)to))
            check_at(survey, chunk, at, check_setjmp);
}

static bool scan_chunk(const struct chunk *chunk, void *context)
{
    struct survey *survey = context;

    for (size_t at = 0;
         (at = arch_find_stack_load(chunk->bytes, chunk->available, at)) < chunk->size; at++)
        check_at(survey, chunk, at, check_stack_load);
    if (survey->has_longjmp)
        scan_setjmps(survey, chunk);
    return !survey->hazards->interrupts;
}

static bool is_worth_scanning(const struct survey *survey, const struct loaded_section *section)
{
    const struct hazards *hazards = survey->hazards;

    if (!section->is_code || hazards->interrupts)
        return false;
    /* Once the process is not calm, only a switch from a signal handler can change a plan. */
    return !hazards->upsets_stacks ||
           (survey->handles_signals && section->size <= MAX_OPTIONAL_SCAN &&
            !switches_only_when_called(survey->planner->module));
}

static void survey_code(struct survey *survey)
{
    loaded_section_list sections = module_loaded_sections(survey->planner->module);

    if (!sections.count)
        note_upset(survey, "has no section table to find its code by", false);
    vec_each (section, &sections) {
        survey->section = section;
        if (is_worth_scanning(survey, section) &&
            !code_read_section(survey->planner->module, section, scan_chunk, survey))
            note_upset(survey, "has code that cannot be read", false);
    }
    vec_free(&sections);
    vec_free(&survey->setjmps);
    flow_free(&survey->flow);
}

static bool is_go(struct module *module)
{
    uint64_t address;
    size_t size;

    return module_section(module, ".go.buildinfo", &address, &size) ||
           module_section(module, ".gopclntab", &address, &size);
}

const struct hazards *plan_hazards(struct planner *planner)
{
    struct survey survey = {.planner = planner, .hazards = &planner->hazards};

    if (planner->knows_hazards || only_offers(planner->module))
        return &planner->hazards;
    planner->knows_hazards = true;
    module_any_import(planner->module, visit_import, &survey);
    if (is_go(planner->module)) {
        note_upset(&survey, "has Go's runtime, which moves stacks", false);
        planner->hazards.execs = true;
        return &planner->hazards;
    }
    if (!survey.has_imports)
        survey_static(&survey);
    survey_code(&survey);
    return &planner->hazards;
}
