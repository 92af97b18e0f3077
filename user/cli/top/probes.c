#include "cli/top/probes.h"

#include "spec/parse.h"

#include <fnmatch.h>

const char *const probe_words[] = {"count", "time", "profile", NULL};
const enum command_kind probe_kinds[] = {COMMAND_COUNT, COMMAND_TIME, COMMAND_PROFILE};

static const struct {
    const char *word;
    const char *description;
} kinds[] = {
    [COMMAND_COUNT] = {"count", "How often it is hit"},
    [COMMAND_TIME] = {"time", "How long each call takes"},
    [COMMAND_HIST] = {"hist", "How the value is distributed"},
    [COMMAND_PROFILE] = {"profile", "Time by caller, callee and thread"},
};

bool probe_is_marker(const char *text)
{
    return strncmp(text, "usdt:", strlen("usdt:")) == 0;
}

static struct command_spec command_for(const struct probes *probes, enum command_kind kind)
{
    static const char *const by_thread[] = {"thread"};
    struct command_spec command = probes->model;

    command.kind = kind;
    if (probes->has_kind && kind == probes->model.kind && kind != COMMAND_PROFILE)
        return command;
    /* The options were not given for this kind, so it takes those that it has a use for. */
    command.value = NULL;
    if (kind != COMMAND_TIME)
        command.buckets = NULL;
    if (kind == COMMAND_PROFILE) {
        command.by = by_thread;
        command.by_count = ARRAY_SIZE(by_thread);
    }
    return command;
}

static int add_group(struct probes *probes, enum command_kind kind, const char *probe)
{
    struct spec *spec = probes->spec;
    auto_free char *name = concat(kinds[kind].word, " ", probe, NULL);
    struct command_spec command = command_for(probes, kind);
    const struct group_spec *earlier = NULL;

    vec_each (known, &probes->groups) {
        if (known->kind != kind)
            continue;
        if (strcmp(known->probe, probe) == 0 && !known->group->removals) {
            known->group->enabled = true;
            return 0;
        }
        earlier = known->group;
    }
    command.group = name;
    command.probes = &probe;
    command.probe_count = 1;

    int error = spec_add_command(spec, &command);

    if (error)
        return error;

    struct group_spec *group = spec->groups.items[spec->groups.count - 1];

    group->description = kinds[kind].description;
    group->yields_to = earlier;
    vec_push(&probes->groups, (struct probe_group){group, arena_strdup(spec->arena, probe), kind});
    return 0;
}

int probes_add(struct probes *probes, const char *text)
{
    size_t word = strcspn(text, " ");

    for (size_t i = 0; text[word] && probe_words[i]; i++)
        if (strlen(probe_words[i]) == word && strncasecmp(text, probe_words[i], word) == 0)
            return add_group(probes, probe_kinds[i], text + word + strspn(text + word, " "));
    if (probes->has_kind)
        return add_group(probes, probes->model.kind, text);
    if (probe_is_marker(text))
        return add_group(probes, COMMAND_COUNT, text);
    return add_group(probes, COMMAND_TIME, text) ?: add_group(probes, COMMAND_PROFILE, text);
}

/* A glob of stars alone that matches another's text matches all that the other does. */
static bool covers(const char *pattern, const struct probe_group *known)
{
    const char *functions = known->group->metrics->hooks->probe.pattern;

    return strcmp(pattern, known->probe) == 0 || strcmp(pattern, functions) == 0 ||
           (!strpbrk(pattern, "?[") && fnmatch(pattern, functions, 0) == 0);
}

/* A spec never loses a group, but its name can be used again. */
static void retire(struct group_spec *group)
{
    group->name = "(removed)";
    group->enabled = false;
    group->is_removed = true;
}

void probes_drop(struct probes *probes, size_t first)
{
    while (probes->groups.count > first)
        retire(probes->groups.items[--probes->groups.count].group);
}

bool probes_remove(struct probes *probes, const char *pattern)
{
    size_t count = probes->groups.count;
    size_t kept = 0;

    vec_each (known, &probes->groups) {
        if (covers(pattern, known))
            retire(known->group);
        else
            probes->groups.items[kept++] = *known;
    }
    probes->groups.count = kept;
    return kept < count;
}

int probes_narrow(struct probes *probes, const char *pattern)
{
    struct arena *arena = probes->spec->arena;
    struct removal removal = {0};
    int error = parse_probe(&(struct parse_scope){.arena = arena, .origin = "probe"},
                            arena_strdup(arena, pattern), &removal.probe);

    if (error)
        return error;
    vec_each (known, &probes->groups) {
        removal.next = known->group->removals;
        known->group->removals = arena_copy(arena, &removal, sizeof(removal));
    }
    return 0;
}

void probes_widen(struct probes *probes)
{
    vec_each (known, &probes->groups)
        known->group->removals = known->group->removals->next;
}

const struct probe_group *probes_find(const struct probes *probes, const char *group)
{
    vec_each (known, &probes->groups)
        if (strcmp(known->group->name, group) == 0)
            return known;
    return NULL;
}

void probes_free(struct probes *probes)
{
    vec_free(&probes->groups);
}
