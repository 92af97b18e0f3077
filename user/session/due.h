/*
 * The kernel sends a notice of each fork, exec and library load. A pid that is named in one waits
 * in `due` until its process can be read, which may take a few tries in the middle of an exec.
 */
#pragma once

#include "session/roster.h"

struct due *due_add(struct follower *follower, pid_t pid, uint64_t since_ns);
/* A notice_handler, whose context is the follower. */
void due_on_notice(void *context, const struct notice *notice);
void due_serve(struct follower *follower, bool is_retry);
/* Looks for members that no notice has named, and lets go of those that have left the cgroup. */
void due_search_again(struct follower *follower, uint64_t since_ns);
