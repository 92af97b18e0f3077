/* Runs the model, the keys and the panels on a terminal, from an event loop. */
#pragma once

#include "dashboard/model.h"
#include "dashboard/terminal.h"

struct dashboard;

struct dashboard_options {
    struct terminal_options terminal;
    uint64_t interval_ns;
    void (*quit)(void *context);
    void *context;
};

/* `model` has its source, and must outlive the dashboard. Messages are shown until it closes. */
int dashboard_open(struct event_base *loop, struct model *model,
                   const struct dashboard_options *options, struct dashboard **dashboard);
/* The target has exited, and these figures stay. Takes over the reference. */
void dashboard_finish(struct dashboard *dashboard, struct snapshot *snapshot);
/* Gives back the terminal, and repeats there the last error that no key had asked for. */
void dashboard_close(struct dashboard *dashboard);
