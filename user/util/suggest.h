/* Finds the names that are nearest to one that was mistyped. */
#pragma once

#include <stddef.h>

#define MAX_SUGGESTIONS 3

/* Start with `{.wanted = name}`. The names are borrowed, nearest first. */
struct suggestions {
    const char *wanted;
    const char *names[MAX_SUGGESTIONS];
    size_t distances[MAX_SUGGESTIONS];
    size_t count;
};

/* Keeps `candidate` if it is a few edits away, whatever the letter case, or contains the name. */
void suggest_consider(struct suggestions *suggestions, const char *candidate);
/* "; did you mean 'a' or 'b'?", or "" when nothing is near. The caller frees it. */
char *suggest_text(const struct suggestions *suggestions);
