/* What `utally doctor -p` says about a process: its runtime, return probes, and symbols. */
#include "cli/doctor.h"
#include "plan/plan.h"
#include "probe/features.h"
#include "spec/packs.h"
#include "target/match.h"
#include "util/text.h"

#include <stdio.h>

static void check_runtimes(const struct process *process)
{
    auto_buffer struct buffer names = {0};
    struct spec *spec = spec_new();
    const char *last = "";

    (void)spec_load_packs(spec);
    vec_each (item, &spec->groups) {
        const struct group_spec *group = *item;

        if (strcmp(last, group->runtime) == 0 || !match_guard(group->applies, process, NULL))
            continue;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", group->runtime);
        last = group->runtime;
    }
    if (names.size)
        doctor_say(VERDICT_OK, "runtime", "%s: see utally stat -p %d", buffer_string(&names),
                   process->pid);
    else
        doctor_say(VERDICT_NOTE, "runtime", "no pack applies: name probes, or give stat -m FILE");
    spec_free(spec);
}

/* How far a process limits return probes, from least to most. */
enum limit {
    LIMIT_NONE,
    LIMIT_SOME,
    LIMIT_ALL,
};

struct reasons {
    enum limit limit;
    VEC(char *) texts;
};

static void add_reason(struct reasons *reasons, enum limit limit, const char *who, const char *what)
{
    reasons->limit = MAX(reasons->limit, limit);
    (void)vec_push(&reasons->texts, xasprintf("%s %s", who, what));
}

static void add_module_reason(struct reasons *reasons, struct module *module)
{
    struct planner *planner = planner_new(module);
    const struct hazards *hazards = plan_hazards(planner);

    if (hazards->interrupts)
        add_reason(reasons, LIMIT_ALL, module_name(module), hazards->interrupts);
    else if (hazards->upsets_stacks)
        add_reason(reasons, LIMIT_SOME, module_name(module), hazards->upsets_stacks);
    planner_free(planner);
}

static void check_return_probes(const struct process *process)
{
    static const char *const outcomes[] = {
        [LIMIT_NONE] = "safe: nothing here unwinds or switches stacks",
        [LIMIT_SOME] = "unsafe for some functions, which are timed at their own exits:",
        [LIMIT_ALL] = "unsafe, so functions are timed at their own exits:",
    };
    struct reasons reasons = {0};

    vec_each (mapped, &process->modules)
        add_module_reason(&reasons, mapped->module);
    if (process->has_generated_code)
        add_reason(&reasons, LIMIT_SOME, "the process", "runs generated code");
    if (process->unreadable)
        add_reason(&reasons, LIMIT_SOME, "a library", "could not be read");
    if (process->has_seccomp && features_get()->return_probes_trip_seccomp)
        add_reason(&reasons, LIMIT_ALL, "its seccomp filter", "would kill it on this kernel");
    doctor_say(reasons.limit ? VERDICT_NOTE : VERDICT_OK, "return probes", "%s",
               outcomes[reasons.limit]);
    vec_each (text, &reasons.texts) {
        doctor_say(VERDICT_MORE, "", "%s", *text);
        free(*text);
    }
    vec_free(&reasons.texts);
}

/* Most libraries are stripped, and their exported names are what people probe. */
static void check_module(const struct process *process, const struct mapped_module *mapped)
{
    static const struct probe_spec everything = {.text = "*", .provider = "*", .pattern = "*"};
    static const struct probe_spec functions_only = {.text = "*", .pattern = "*"};
    struct module *module = mapped->module;
    bool lacks_names = mapped->is_executable && module_is_stripped(module);
    auto_buffer struct buffer markers = {0};
    symbol_list functions = {0};
    usdt_list sites = {0};

    (void)match_functions(&functions_only, process, module, &functions);
    match_markers(&everything, module, &sites);
    if (sites.count)
        buffer_printf(&markers, "; %zu USDT site%s", sites.count, sites.count == 1 ? "" : "s");
    doctor_say(lacks_names ? VERDICT_NOTE : VERDICT_OK, module_name(module),
               "%zu function%s from %s%s", functions.count, functions.count == 1 ? "" : "s",
               module_symbol_sources(module), buffer_string(&markers));
    if (lacks_names) {
        doctor_say(VERDICT_MORE, "", "stripped: only exported functions have names; for the rest,");
        doctor_say(VERDICT_MORE, "", "install its -dbgsym package or set DEBUGINFOD_URLS");
        doctor_say(VERDICT_MORE, "", "build id: %s", module_build_id(module) ?: "none");
    }
    vec_free(&functions);
    vec_free(&sites);
}

static void describe(const struct process *process)
{
    doctor_say(VERDICT_OK, "name", "%s", process->name);
    check_runtimes(process);
    check_return_probes(process);
    (void)puts("\nSymbols");
    vec_each (mapped, &process->modules)
        check_module(process, mapped);
    if (process->unreadable)
        doctor_say(VERDICT_NOTE, "left out", "%s", process->unreadable);
}

int doctor_examine(pid_t pid)
{
    struct module_cache *cache = module_cache_new();
    struct process *process = NULL;

    (void)printf("\nProcess %d\n", pid);

    int error = process_open(cache, pid, false, &process);

    if (error) {
        doctor_say(VERDICT_FAIL, "access", "it cannot be examined");
    } else {
        describe(process);
        process_free(process);
    }
    module_cache_free(cache);
    return error;
}
