/*
 * Finds what a module can do to the calls that are pending in its process.
 *
 * Most of it shows in the names that the module imports. The rest, a runtime that is linked in or
 * a switch written by hand, shows as an instruction that loads the stack pointer with something
 * that did not come from it.
 */
#include "plan/planner.h"

#include <fnmatch.h>
#include <unistd.h>

#define CHUNK_SIZE 65536
#define MAX_OPTIONAL_SCAN (16 << 20)

struct survey {
    struct planner *planner;
    struct hazards *hazards;
    bool has_imports;
    bool handles_signals;
    bool knows_runtime; /* its names have shown whether anything uses its unwinder */
    uint64_t checked;   /* the last function whose flow was read */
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

/* OpenSSL switches stacks for its asynchronous jobs, but never from a signal handler. */
static bool switches_only_when_called(const struct module *module)
{
    static const char *const patterns[] = {"libcrypto.so*"};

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
    survey->hazards->execs |= !!(traits & TRAIT_EXECS);
    survey->handles_signals |= !!(traits & TRAIT_HANDLES_SIGNALS);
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

    if (!module_symbol_address(survey->planner->module, name, &address) &&
        strncmp(name, "_Unwind_", strlen("_Unwind_")) != 0 &&
        strcmp(name, "pthread_setcanceltype") != 0)
        note_name(survey, name);
}

/* A static executable holds what it would import, and the C library brings an unwinder along. */
static void survey_static(struct survey *survey)
{
    survey->knows_runtime = !module_is_stripped(survey->planner->module);
    survey->handles_signals = true;
    if (survey->knows_runtime)
        names_each(~(unsigned)(TRAIT_HARMLESS | TRAIT_FATAL | TRAIT_REPLACED), visit_if_linked,
                   survey);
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

    auto_flow struct flow flow;

    flow_build_at(&flow, module, function.address);

    const struct node *node = flow_node_at(&flow, code->address);

    if (node)
        note_stack_load(survey, stack_load_classify(&flow, node), code->address);
    else if (code_may_start_at(module, code->address))
        note_stack_load(survey, STACK_SWITCHED, code->address);
}

/* Reads the file in pieces: mapped pages would count against utally's memory. */
static void scan_code(struct survey *survey, uint64_t address, size_t size)
{
    const struct module *module = survey->planner->module;
    auto_free uint8_t *bytes = xmalloc(CHUNK_SIZE + MAX_INSTRUCTION_SIZE);
    uint64_t offset;

    for (size_t done = 0; done < size && !survey->hazards->interrupts; done += CHUNK_SIZE) {
        size_t length = MIN(size - done, CHUNK_SIZE + MAX_INSTRUCTION_SIZE);
        struct instruction code;

        if (module_file_offset(module, address + done, &offset) ||
            pread(module_fd(module), bytes, length, (off_t)offset) != (ssize_t)length) {
            note_upset(survey, "has code that cannot be read", false);
            return;
        }
        for (size_t at = 0;
             (at = arch_find_stack_load(bytes, length, at)) < MIN(length, CHUNK_SIZE); at++)
            if (arch_decode(bytes + at, length - at, address + done + at, &code))
                check_stack_load(survey, &code);
    }
}

static void survey_code(struct survey *survey)
{
    const struct hazards *hazards = survey->hazards;
    uint64_t address;
    size_t size;

    if (!module_section(survey->planner->module, ".text", &address, &size)) {
        note_upset(survey, "has no section table to find its code by", false);
        return;
    }
    /* Once the process is not calm, only a switch from a signal handler can change a plan. */
    if (!hazards->upsets_stacks || (survey->handles_signals && size <= MAX_OPTIONAL_SCAN &&
                                    !switches_only_when_called(survey->planner->module)))
        scan_code(survey, address, size);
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
