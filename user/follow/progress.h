/* Tells a user at a terminal how far a long attach has got. */
#pragma once

#include "util/base.h"

#include <event2/event.h>

struct progress;

/* `refresh` is called from the loop while an attach goes on, and should call progress_update. */
struct progress *progress_new(struct event_base *loop, event_callback_fn refresh, void *context);
void progress_free(struct progress *progress);
void progress_update(struct progress *progress, size_t waiting, size_t total, bool is_idle);
