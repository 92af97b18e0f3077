/* A module under test, with its planner. */
#pragma once

#include "plan/plan.h"
#include "support/support.h"

#define LIBRARY(name) "/usr/lib/x86_64-linux-gnu/" name

struct subject {
    struct module *module;
    struct planner *planner;
    symbol_list functions;
};

/* The one that was open before is closed, as is this one when the test's process ends. */
struct subject *subject_open(const char *path);
struct symbol subject_function(const struct subject *subject, const char *name);
const struct function_plan *subject_plan(const struct subject *subject, const char *name,
                                         struct plan_request request);
