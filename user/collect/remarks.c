#include "collect/remarks.h"

#include "util/prefetch.h"

#include <inttypes.h>

/* Past this many notes on the functions of one pattern, the rest are only counted. */
#define MAX_NOTES_PER_METRIC 50
#define MAX_NAMED_SILENT 8
#define LOOKAHEAD 16 /* tallies */

struct remarks {
    struct arena *arena;
    note_list *notes;
    size_t written;
    size_t silent;
};

static void remark(struct remarks *remarks, const struct tally *tally, const char *text)
{
    if (remarks->written++ < MAX_NOTES_PER_METRIC)
        vec_push(remarks->notes, (struct note){tally->name, text});
}

static void remark_on(struct remarks *remarks, struct ledger *ledger, const struct tally *tally,
                      uint64_t running)
{
    const struct tally_entry *entry = &ledger->prober->kernel->tallies[tally->id];
    const struct metric_spec *metric = tally->metric;

    vec_each (text, &tally->notes)
        remark(remarks, tally, *text);
    if (!tally->is_attached)
        return;
    if (!entry->fired && metric->if_silent)
        remark(remarks, tally, metric->if_silent);
    else if (!entry->fired && metric->label_count && remarks->silent++ < MAX_NAMED_SILENT)
        remark(remarks, tally, "attached, but never fired");
    if (entry->tail_exits)
        remark(remarks, tally,
               "some calls ended in a jump to other code, and were timed only up to that jump");
    if (running && metric->label_count && metric->kind != METRIC_METHOD)
        remark(remarks, tally,
               arena_printf(remarks->arena, "%" PRIu64 " begun and not yet ended", running));
    if (metric->cpu_clock && tally->in_goroutines)
        remark(remarks, tally, "a goroutine has no CPU clock, so these are wall times");
}

static void sum_up(struct remarks *remarks, const struct tally *last)
{
    if (remarks->silent > MAX_NAMED_SILENT)
        vec_push(remarks->notes,
                 (struct note){last->group->name,
                               arena_printf(remarks->arena,
                                            "%zu more functions are attached, but never fired",
                                            remarks->silent - MAX_NAMED_SILENT)});
    if (remarks->written > MAX_NOTES_PER_METRIC)
        vec_push(remarks->notes,
                 (struct note){last->group->name,
                               arena_printf(remarks->arena,
                                            "%zu more notes; --dry-run explains every function",
                                            remarks->written - MAX_NOTES_PER_METRIC)});
    remarks->silent = remarks->written = 0;
}

void remarks_add(struct ledger *ledger, const struct sweeper *sweeper, struct snapshot *snapshot,
                 note_list *notes)
{
    const struct tallies *tallies = &ledger->prober->catalog.tallies;
    struct remarks remarks = {.arena = snapshot->arena, .notes = notes};

    for (size_t id = 1; id < tallies->published; id++) {
        const struct tally *tally = tallies->all.items[id];

        if (id + LOOKAHEAD < tallies->published)
            prefetch(tallies->all.items[id + LOOKAHEAD], offsetof(struct tally, holds));
        if (tally->group->enabled && !tally->is_left_out)
            remark_on(&remarks, ledger, tally, sweeper->running.items[id]);
        if (id + 1 == tallies->published || tallies->all.items[id + 1]->metric != tally->metric)
            sum_up(&remarks, tally);
    }
    if (tallies->published < tallies->all.count)
        vec_push(notes,
                 (struct note){"probes", arena_printf(snapshot->arena,
                                                      "%zu functions that appeared later are "
                                                      "not probed: the tables are full",
                                                      tallies->all.count - tallies->published)});
}
