/* Running fixtures and utally. */
#pragma once

#include "child.h"

#include <json-c/json.h>

/* Starts a built fixture, with any arguments, and waits for its "ready". */
struct child *fixture_startv(const char *const *argv);
#define fixture_start(...) fixture_startv(ARGV(__VA_ARGS__))
/* Waits for the "ready" of a child that was started in another way. Returns the child. */
struct child *await_ready(struct child *child);
/* Sends a line and waits for "done". Returns what follows that word on its line. */
const char *fixture_ask(struct child *fixture, const char *line);
/* The same, for an answer that is a number. */
int64_t fixture_ask_number(struct child *fixture, const char *line);

/* Starts utally with just these arguments. */
struct child *utally_spawnv(const char *const *arguments);
#define utally_spawn(...) utally_spawnv(ARGV(__VA_ARGS__))
/* The same, and waits for its exit. */
#define utally_run(...) child_wait(utally_spawn(__VA_ARGS__))

/* Puts `-o json` after the command's name, and waits until the probes are live. */
struct child *utally_startv(const char *const *arguments);
#define utally_start(...) utally_startv(ARGV(__VA_ARGS__))
/* The same with `-p TARGET` and, unless the arguments have --budget, `--budget off`. */
struct child *utally_attachv(const struct child *target, const char *const *arguments);
#define utally_attach(target, ...) utally_attachv(target, ARGV(__VA_ARGS__))

/* The next JSON line of this type. Other lines, such as a launched command's, are skipped. */
struct json_object *utally_next(struct child *utally, const char *type);
/* Skips to the next report that has this reason. */
struct json_object *utally_next_report(struct child *utally, const char *reason);
/* Asks for a report, with SIGUSR1. */
struct json_object *utally_report(struct child *utally);
/* Stops it with SIGINT, expects exit status 0 and returns the final report. */
struct json_object *utally_finish(struct child *utally);

/* Attaches, has the target do `request`, and returns the final report. */
struct json_object *utally_measurev(struct child *target, const char *request,
                                    const char *const *arguments);
#define utally_measure(target, request, ...) utally_measurev(target, request, ARGV(__VA_ARGS__))
