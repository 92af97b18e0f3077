/* The moments in which a target ran code that was not yet probed. */
#pragma once

#include "collect/collector.h"

struct delays {
    uint64_t count;
    uint64_t longest_ns;
};

struct gaps {
    struct delays newcomers;
    struct delays new_code;
    struct delays relinks; /* after the exit of the thread that the links hung on */
    uint64_t short_lived;  /* processes that were gone before they could be attached */
    uint64_t refused;      /* processes that could not be read, or were too many */
    bool notices_lost;
};

void delays_add(struct delays *delays, uint64_t since_ns);
void gaps_add_notes(const struct gaps *gaps, struct arena *arena, note_list *notes);
