#include "cli/top/probes.h"

#include "util/log.h"

#include <errno.h>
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

    vec_each (known, &probes->groups) {
        if (known->kind == kind && strcmp(known->probe, probe) == 0) {
            known->removed = false;
            known->group->enabled = true;
            return 0;
        }
    }
    command.group = name;
    command.probes = &probe;
    command.probe_count = 1;

    int error = spec_add_command(spec, &command);

    if (error)
        return error;

    struct group_spec *group = spec->groups.items[spec->groups.count - 1];

    group->description = kinds[kind].description;
    vec_push(&probes->groups,
             (struct probe_group){group, arena_strdup(spec->arena, probe), kind, false});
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

static bool covers(const char *pattern, const char *text)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static const char *pattern_of(const struct probe_group *known)
{
    return known->group->metrics->hooks->probe.pattern;
}

static int refuse_removal(const struct probes *probes, const char *pattern)
{
    vec_each (known, &probes->groups)
        if (!known->removed && covers(pattern_of(known), pattern))
            return fail(-ENOENT, "'%s' is a part of the probe '%s', which goes only as a whole",
                        pattern, known->probe);
    return fail(-ENOENT, "no probe matches '%s'; the Groups view lists them", pattern);
}

int probes_remove(struct probes *probes, const char *pattern)
{
    bool found = false;

    vec_each (known, &probes->groups) {
        if (known->removed ||
            !(covers(pattern, known->probe) || covers(pattern, pattern_of(known)) ||
              strcmp(pattern, known->group->name) == 0))
            continue;
        known->removed = found = true;
        known->group->enabled = false;
    }
    return found ? 0 : refuse_removal(probes, pattern);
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
