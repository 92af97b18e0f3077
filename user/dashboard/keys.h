/* The key table. It drives the keys, the help and the hints at the foot of the screen. */
#pragma once

#include "dashboard/actions.h"

struct binding {
    int keys[3];
    action *act; /* NULL: one of the keys that move, which input.c knows */
    int argument;
    unsigned where;    /* the tabs and the kinds of source that it works in */
    const char *label; /* in the help; NULL if the binding before covers it */
    const char *help;
    const char *hint; /* "KEY word", or NULL */
};

/* The last has no `where`. */
extern const struct binding bindings[];

bool binding_suits_source(const struct binding *binding, const struct model *model);
bool binding_applies(const struct binding *binding, const struct model *model);

void keys_press(struct model *model, int key);
/* Does the job that a key left to be done, if any. */
void keys_finish(struct model *model);
