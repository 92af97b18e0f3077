/*
 * The probes of a dashboard. Each has groups of its own, so that it can come and go alone: by
 * default "time PROBE" and "profile PROBE", which share their sites; for a marker, "count PROBE".
 */
#pragma once

#include "spec/command.h"

/* What --as takes, and a typed probe may begin with; NULL ends them. */
extern const char *const probe_words[];
extern const enum command_kind probe_kinds[];

struct probe_group {
    struct group_spec *group;
    const char *probe;
    enum command_kind kind;
    bool removed; /* a spec never loses a group: it is switched off, and hidden */
};

struct probes {
    struct spec *spec;
    struct command_spec model; /* the options that each probe gets */
    bool has_kind;             /* model.kind is one of them */
    VEC(struct probe_group) groups;
};

bool probe_is_marker(const char *text);

/* `text` is "[count|time|profile] PROBE". Only the spec changes. */
int probes_add(struct probes *probes, const char *text);
/* Removes the probes that `pattern` covers, with or without their modules. */
int probes_remove(struct probes *probes, const char *pattern);
/* NULL if the group is not a probe's. */
const struct probe_group *probes_find(const struct probes *probes, const char *group);
void probes_free(struct probes *probes);
