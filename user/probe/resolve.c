#include "probe/resolve.h"

#include "probe/compile.h"
#include "probe/exclude.h"
#include "target/match.h"

#include <uthash.h>

#define LOADER_HOOK "_dl_debug_state"
#define EXIT_HOOK "_exit"

struct match {
    size_t module;
    struct binding binding;
    char *refusal; /* of this function, where others do */
    bool is_left_out;
};

/* The resolving of one metric in one process. */
struct search {
    struct resolver *resolver;
    const struct process *process;
    const struct group_spec *group;
    const struct metric_spec *metric;
    VEC(struct match) matches;
    char *problem; /* of the hook in hand */
};

bool probe_has_module(const struct probe_spec *probe, const struct process *process)
{
    vec_each (mapped, &process->modules) {
        if (match_module(probe, process, mapped))
            return true;
    }
    return false;
}

static void expect_beside_executable(struct module_cache *cache, struct process *process,
                                     const char *relative)
{
    const struct module *executable = process->modules.items->module;
    const char *whole = module_path(executable);
    int folder = (int)(strlen(whole) - strlen(module_name(executable)));
    auto_free char *path = xasprintf("%.*s%s", folder, whole, relative);

    if (!probe_has_module(&(struct probe_spec){.module = lbasename(relative)}, process))
        process_expect_module(cache, process, path);
}

void resolve_expect_modules(const struct spec *spec, struct module_cache *cache,
                            struct process *process)
{
    vec_each (group, &spec->groups) {
        if ((*group)->enabled && (*group)->loads)
            expect_beside_executable(cache, process, (*group)->loads);
        for (size_t m = 0; (*group)->enabled && !(*group)->runtime && m < (*group)->metric_count;
             m++) {
            const struct metric_spec *metric = &(*group)->metrics[m];

            for (size_t h = 0; h < metric->hook_count; h++) {
                const struct probe_spec *probe = &metric->hooks[h].probe;

                if (probe->module && !probe_has_module(probe, process))
                    process_expect_module(cache, process, probe->module);
            }
        }
    }
}

static void set_problem(struct search *search, const char *problem)
{
    if (!search->problem && problem)
        search->problem = xstrdup(problem);
}

/* The compiler may drop or change the arguments of a clone, so a glob does not read them. */
static bool misreads_clone(const struct binding *binding, const struct hook_code *code)
{
    if (!binding->function.is_clone ||
        strcmp(binding->hook->probe.pattern, binding->function.raw) == 0)
        return false;
    for (size_t stage = 0; stage < STAGE_COUNT; stage++) {
        vec_each (step, &code->stages[stage]) {
            if ((step->op == STEP_REGISTER && step->index != CPU_RIP) || step->op == STEP_RETVAL)
                return true;
        }
    }
    return false;
}

/* Returns whether the hook can run there. */
static bool add_match(struct search *search, size_t module, const struct binding *binding)
{
    const struct code_place place = {.module = search->process->modules.items[module].module,
                                     .function = binding->function.address,
                                     .address = binding->function.address,
                                     .marker = binding->marker};
    auto_code struct hook_code code =
        compile_hook(search->resolver->program, search->metric, binding->hook, &place);
    struct match *match =
        vec_push(&search->matches, (struct match){.module = module, .binding = *binding});

    if (code.problem)
        match->refusal = xstrdup(code.problem);
    else if (misreads_clone(binding, &code))
        match->refusal =
            xasprintf("%s is the compiler's own copy, whose arguments may not be those "
                      "in the source; name it in full to read them all the same",
                      binding->function.raw);
    else if (binding->function.is_inside && binding->hook->at_return)
        match->refusal = xasprintf("%s is inside a function, so it has no return of its own",
                                   binding->hook->probe.text);
    set_problem(search, match->refusal);
    return !match->refusal;
}

static void mark_left_out(struct search *search, size_t first, size_t module)
{
    exclusions excluded =
        exclusions_find(search->group, search->process, &search->process->modules.items[module]);

    for (size_t i = first; i < search->matches.count; i++) {
        struct match *match = &search->matches.items[i];

        match->is_left_out =
            exclusions_have(&excluded, match->binding.function.address, match->binding.marker);
    }
    vec_free(&excluded);
}

static bool match_in_module(struct search *search, const struct hook *hook, size_t index)
{
    struct module *module = search->process->modules.items[index].module;
    symbol_list functions = {0};
    usdt_list markers = {0};
    size_t first = search->matches.count;
    bool found = false;

    if (hook->probe.provider)
        match_markers(&hook->probe, module, &markers);
    else if (match_functions(&hook->probe, search->process, module, &functions) && !search->problem)
        search->problem = match_explain_address(&hook->probe, module);
    if ((functions.count || markers.count) && hook->guard &&
        !match_guard(hook->guard, search->process, module)) {
        set_problem(search, hook->guard->reason ?: "this version of the runtime is not known");
        functions.count = markers.count = 0;
    }
    vec_each (function, &functions)
        found |= add_match(search, index, &(struct binding){.hook = hook, .function = *function});
    vec_each (marker, &markers) {
        const struct symbol site = {
            .raw = (*marker)->name, .name = (*marker)->name, .address = (*marker)->address};

        found |= add_match(search, index,
                           &(struct binding){.hook = hook, .function = site, .marker = *marker});
    }
    if (found)
        mark_left_out(search, first, index);
    vec_free(&functions);
    vec_free(&markers);
    return found;
}

static void drop_matches(struct search *search, size_t keep)
{
    while (search->matches.count > keep)
        free(search->matches.items[--search->matches.count].refusal);
}

/* Where no alternative's guard holds, that says more than that its probe is missing too. */
static const char *guard_reason(const struct hook *first, const struct process *process)
{
    const char *reason = NULL;

    for (const struct hook *hook = first; hook; hook = hook->alternative) {
        if (!hook->guard || match_guard(hook->guard, process, NULL))
            return NULL;
        reason = reason ?: hook->guard->reason;
    }
    return reason;
}

static bool match_hook(struct search *search, const struct hook *first)
{
    const struct process *process = search->process;

    for (const struct hook *hook = first; hook; hook = hook->alternative) {
        size_t before = search->matches.count;
        bool found = false;

        for (size_t i = 0; i < process->modules.count; i++) {
            if (match_module(&hook->probe, process, &process->modules.items[i]))
                found |= match_in_module(search, hook, i);
        }
        if (found)
            return true;
        drop_matches(search, before);
    }
    if (!search->problem)
        set_problem(search, guard_reason(first, process));
    return false;
}

static void record_outcome(struct search *search, const struct hook *hook, bool resolved)
{
    struct outcome *outcome = NULL;

    vec_each (known, &search->resolver->outcomes) {
        if (known->hook == hook && known->metric == search->metric)
            outcome = known;
    }
    if (!outcome)
        outcome = vec_push(
            &search->resolver->outcomes,
            (struct outcome){.group = search->group, .metric = search->metric, .hook = hook});
    outcome->resolved |= resolved;
    if (outcome->problem)
        free(search->problem);
    else
        outcome->problem = search->problem;
    search->problem = NULL;
}

static struct tally *tally_for(const struct search *search, const struct match *match)
{
    const struct mapped_module *mapped = &search->process->modules.items[match->module];
    const struct symbol *function = &match->binding.function;
    const struct usdt_site *marker = match->binding.marker;
    struct tallies *tallies = search->resolver->tallies;

    if (search->metric->name)
        return tallies_get(tallies, search->group, search->metric, search->metric->name, "", "");

    /* Overloads differ in their mangled names; a function's clones and versions do not. */
    bool is_mangled = function->raw[0] == '_' && strchr("ZR", function->raw[1] ?: ' ');
    size_t length = function->is_clone ? strcspn(function->raw, ".") : strlen(function->raw);
    auto_free char *symbol = xstrndup(function->raw, is_mangled ? length : 0);
    auto_free char *name = marker ? xasprintf("%s:%s", marker->provider, marker->name) : NULL;

    return tallies_get(tallies, search->group, search->metric, name ?: function->name,
                       module_is_program(mapped->module) ? "" : module_name(mapped->module),
                       symbol);
}

struct taken {
    struct {
        size_t module;
        uint64_t address;
        const struct usdt_site *marker;
    } place;
    struct tally *tally;
    UT_hash_handle hh;
};

/* Where several of a command's probes name one address, it counts once, under the first name. */
static struct tally *claim_address(const struct search *search, const struct match *match,
                                   struct taken **table, struct taken *entry)
{
    const struct binding *binding = &match->binding;
    struct taken *first;

    entry->place.module = match->module;
    entry->place.address = binding->function.address;
    entry->place.marker = binding->marker;
    HASH_FIND(hh, *table, &entry->place, sizeof(entry->place), first);
    if (!first) {
        HASH_ADD(hh, *table, place, sizeof(entry->place), entry);
        return entry->tally = tally_for(search, match);
    }
    if (!binding->marker && strcmp(first->tally->name, binding->function.name) != 0)
        tally_note(search->resolver->tallies, first->tally,
                   "%s is the same function, and is counted here", binding->function.name);
    return NULL;
}

/* Another of the metric's probes may name in full what this one was refused. */
static bool is_probed_anyway(const struct search *search, const struct match *refused)
{
    vec_each (match, &search->matches) {
        if (search->metric->name && !match->refusal && match->module == refused->module &&
            match->binding.hook->role == refused->binding.hook->role &&
            match->binding.function.address == refused->binding.function.address)
            return true;
    }
    return false;
}

static void bind_matches(struct search *search, struct resolution *resolution)
{
    auto_free struct taken *entries = xcalloc(search->matches.count, sizeof(*entries));
    struct tallies *tallies = search->resolver->tallies;
    struct taken *table = NULL;

    vec_each (match, &search->matches) {
        struct binding *binding = &match->binding;
        struct tally *tally = binding->tally =
            search->metric->name
                ? tally_for(search, match)
                : claim_address(search, match, &table, &entries[match - search->matches.items]);

        if (tally)
            tally->is_left_out |= match->is_left_out;
        if (!tally || tally->is_left_out)
            continue;
        if (match->refusal) {
            if (!is_probed_anyway(search, match))
                tally_note(tallies, tally, "not probed: %s", match->refusal);
            continue;
        }
        if (binding->function.note && !search->group->runtime) /* a pack's author has seen it */
            tally_note(tallies, tally, "%s", binding->function.note);
        for (unsigned slot = 0; slot < SLOT_COUNT && binding->hook->role != HOOK_SET; slot++)
            tally->filled_slots |= (uint8_t)((binding->hook->slots[slot] != NULL) << slot);
        resolution->needs_exits |= binding->hook->at_return;
        resolution->has_profile |=
            binding->hook->at_return && search->metric->kind == METRIC_METHOD;
        vec_push(&resolution->bindings[match->module], *binding);
    }
    HASH_CLEAR(hh, table);
}

static void resolve_metric(struct search *search, struct resolution *resolution)
{
    const struct metric_spec *metric = search->metric;
    bool is_whole = true;
    bool is_fed = false;

    for (size_t i = 0; i < metric->hook_count; i++) {
        const struct hook *hook = &metric->hooks[i];
        bool resolved = match_hook(search, hook);

        record_outcome(search, hook, resolved);
        is_fed |= resolved && hook->role != HOOK_SET;
        is_whole &= resolved || hook->optional || !metric->name;
        if (!hook->probe.executable_only && (!hook->probe.module || !resolved))
            resolution->wants_libraries = true;
    }
    if (is_whole && is_fed)
        bind_matches(search, resolution);
    drop_matches(search, 0);
}

static void add_runtime(struct resolution *resolution, const char *runtime)
{
    char *known = resolution->runtime;

    if (runtime && !(known && strstr(known, runtime)))
        resolution->runtime = reconcat(known, known ?: "", known ? ", " : "", runtime, NULL);
}

/* Returns whether the module has that function. */
static bool watch(struct resolution *resolution, const struct process *process,
                  const struct mapped_module *mapped, const char *name, enum action_op op)
{
    const struct probe_spec probe = {.text = name, .pattern = name};
    symbol_list functions = {0};

    match_functions(&probe, process, mapped->module, &functions);

    bool found = functions.count;

    vec_each (function, &functions)
        vec_push(&resolution->bindings[mapped - process->modules.items],
                 (struct binding){.function = *function, .own_op = op});
    vec_free(&functions);
    return found;
}

/* The loader calls this empty function, meant for debuggers, whenever its list changes. */
static void watch_loader(struct resolution *resolution, const struct process *process)
{
    vec_each (mapped, &process->modules) {
        if (mapped->is_loader)
            resolution->watches_loader |=
                watch(resolution, process, mapped, LOADER_HOOK, OP_LOADER);
    }
}

/* Every way of exiting that the C library has ends here. A static program has its own copy. */
static void watch_exit(struct resolution *resolution, const struct process *process)
{
    const struct probe_spec libc = {.module = "libc"};

    vec_each (mapped, &process->modules) {
        if (process->modules.count == 1 || match_module(&libc, process, mapped))
            watch(resolution, process, mapped, EXIT_HOOK, OP_QUIT);
    }
}

static int compare_bindings(const void *left, const void *right)
{
    const struct binding *a = left;
    const struct binding *b = right;

    if (a->function.address != b->function.address)
        return a->function.address < b->function.address ? -1 : 1;
    if (!a->marker != !b->marker)
        return a->marker ? 1 : -1;
    if (a->tally != b->tally)
        return !a->tally || (b->tally && a->tally->id < b->tally->id) ? -1 : 1;
    return (a->hook > b->hook) - (a->hook < b->hook);
}

struct resolution resolve_process(struct resolver *resolver, const struct process *process)
{
    struct resolution resolution = {
        .bindings = xcalloc(process->modules.count, sizeof(binding_list)),
        .module_count = process->modules.count,
    };
    struct search search = {.resolver = resolver, .process = process};

    vec_each (item, &resolver->spec->groups) {
        const struct group_spec *group = search.group = *item;

        if (group->applies && !match_guard(group->applies, process, NULL)) {
            resolution.wants_libraries |= group->enabled;
            continue;
        }
        if (group->applies && !resolver_has_applied(resolver, group))
            vec_push(&resolver->applied, group);
        add_runtime(&resolution, group->runtime);
        for (size_t i = 0; group->enabled && i < group->metric_count; i++) {
            search.metric = &group->metrics[i];
            resolve_metric(&search, &resolution);
        }
    }
    vec_free(&search.matches);
    if (resolution.wants_libraries || resolution.needs_exits)
        watch_loader(&resolution, process);
    if (resolution.has_profile)
        watch_exit(&resolution, process);
    for (size_t i = 0; i < resolution.module_count; i++) {
        binding_list *bindings = &resolution.bindings[i];

        if (bindings->count)
            qsort(bindings->items, bindings->count, sizeof(struct binding), compare_bindings);
    }
    return resolution;
}

void resolution_free(struct resolution *resolution)
{
    for (size_t i = 0; i < resolution->module_count; i++)
        vec_free(&resolution->bindings[i]);
    free(resolution->bindings);
    free(resolution->runtime);
}

bool resolver_has_applied(const struct resolver *resolver, const struct group_spec *group)
{
    vec_each (applied, &resolver->applied) {
        if (*applied == group)
            return true;
    }
    return false;
}

void resolver_free(struct resolver *resolver)
{
    vec_free(&resolver->applied);
    vec_each (outcome, &resolver->outcomes)
        free(outcome->problem);
    vec_free(&resolver->outcomes);
}
