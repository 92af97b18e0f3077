/* What follower.c, which listens, shares with follower_targets.c, which acts on what it hears. */
#pragma once

#include "follow/follower.h"
#include "follow/pending.h"

#include <event2/event.h>

struct follower {
    struct event_base *loop;
    struct prober *prober;
    struct target_choice choice;
    struct module_cache *cache;
    pending_list pending;
    pid_list unreadable; /* members that a search is not to try, or count, again */

    /* From follower_start on. */
    struct kernel *kernel;
    struct lifecycle *lifecycle;
    struct code_watch *code_watch;
    struct collector *collector;
    struct follower_hooks hooks;
    bool has_changed; /* since on_change was last called */
    uint64_t paid_ns; /* when the budget will have paid for the children that have been read */
    uint64_t polled_ns;
    uint64_t cgroup_id; /* these two are as of the last search */
    uint32_t cgroup_moves;
    uint64_t search_due_ns;
    event_callback_fn on_exit; /* of any target */
    struct event *on_notice;
    struct event *on_retry;
    struct event *on_poll;
    struct event *on_tidy;
};

/* Opens the targets that there are at the start. */
int follower_open_targets(struct follower *follower, pid_t first);
/* Adds the libraries that probes name to the process, and guards them all against being copied. */
void follower_prepare_modules(const struct follower *follower, struct process *process);
void follower_watch(struct follower *follower, struct target *target);
/* Takes in, reads again or drops each pending process that is ready for it. */
void follower_serve(struct follower *follower, bool is_retry);
/* Looks for members that no notice has named, and lets go of those that have left the cgroup. */
void follower_search(struct follower *follower, uint64_t since_ns);
void follower_expect(struct follower *follower, pid_t pid, uint64_t since_ns);
/* Frees the slots of children that have died, and whose notices were lost. */
void follower_free_slots(struct follower *follower);
