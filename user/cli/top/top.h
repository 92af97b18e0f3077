/* The parts of `utally top`. */
#pragma once

#include "cli/run.h"
#include "dashboard/dashboard.h"

struct top_options {
    struct run_options run;
    struct terminal_options terminal;
    const char *replay;
    bool batch;
    bool has_kind;
    enum command_kind kind; /* of --as or --value */
};

/* Each returns the exit status. */
int top_live(const struct top_options *options);
int top_replay(const struct top_options *options);
int top_replay_batch(const struct top_options *options);

/* Lets the user choose a process. `pid` is 0 if they quit. */
int top_choose(const struct terminal_options *terminal, pid_t *pid);
/* Prints the list that it would offer. */
int top_list_processes(void);

/* With the clock, order and unit that the options ask for. */
struct model *top_model_new(const struct top_options *options);
/* Appends a report in the format that the path's extension names, by default text. */
int top_save(const struct top_options *options, struct snapshot *snapshot, const char *path);

/* Ends a loop that has no reporter on the signals that would end one. */
struct stop_signals {
    struct event *events[4];
};

int top_loop_new(struct event_base **loop, struct stop_signals *signals);
void top_loop_free(struct event_base *loop, struct stop_signals *signals);
