/*
 * Child processes on pipes. While a test waits for any one of them, the output of all is read, so
 * none blocks on a full pipe. A wait that outlasts CHILD_PATIENCE_S fails the test.
 */
#pragma once

#include "util/base.h"

#include <sys/types.h>

#define CHILD_PATIENCE_S 60
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

struct capture {
    char *text; /* all that was written so far; it may move during any wait */
    size_t size;
    size_t capacity;
    size_t consumed; /* by child_read_line */
    int fd;          /* -1 after the end */
};

struct child {
    pid_t pid;
    int status; /* once exited: the exit status, or 128 + the signal that killed it */
    bool exited;
    struct capture out;
    struct capture err;
    const char *command;
    int input;
    int pidfd;
};

/* Searches PATH. For another environment, folder or user, start it through env or setpriv. */
struct child *child_startv(const char *const *argv);
#define child_start(...) child_startv(ARGV(__VA_ARGS__))

/* Closes its input and waits until it has exited. Returns the child. */
struct child *child_wait(struct child *child);
#define child_run(...) child_wait(child_start(__VA_ARGS__))

void child_send(struct child *child, const char *line);
void child_signal(const struct child *child, int signal);
bool child_is_running(struct child *child);
/* Its pid, as text for a command line. */
const char *child_pid(const struct child *child);

/* The next line of its standard output, without the newline; NULL after the last. */
const char *child_read_line(struct child *child);
/* Skips to the next line that starts with `prefix`, and returns the rest of that line. */
const char *child_await_line(struct child *child, const char *prefix);
/* Waits until `text` is somewhere in its standard error. */
void child_await_error(struct child *child, const char *text);

/* Its command, state and latest output, for the message of an assertion. */
const char *child_describe(const struct child *child);
/* Waits for it, and expects this exit status and, unless NULL, `text` in its standard error. */
void expect_exit(struct child *child, int status, const char *text);
void expect_contains(const char *text, const char *part);

/* Polls for something that has no event to wait on. */
#define await_condition(condition)                       \
    for (uint64_t await_start = now_ns(); !(condition);) \
    await_pause(await_start, #condition)
void await_pause(uint64_t start, const char *what);

/* Reads once from the capture's descriptor; false at the end. */
bool capture_read(struct capture *capture);
