#include "collect/notes.h"

#include "collect/labels.h"
#include "util/prefetch.h"

#include <inttypes.h>
#include <uthash.h>

/* Past this many notes on the functions of one pattern, the rest are only counted. */
#define MAX_NOTES_PER_METRIC 50
#define MAX_NAMED_SILENT 8
#define LOOKAHEAD 16 /* tallies */

/* What has been said of a name. Its key is the name and the topic. */
struct said {
    const struct metric_spec *metric;
    size_t index; /* in the notes */
    uint64_t calls;
    UT_hash_handle hh;
};

struct note_writer {
    struct said *said;
    const struct collector_sources *sources;
    struct arena *arena;
    note_list *notes;
    size_t written;
    size_t silent;
};

/* Where several metrics of one name have a note on a topic, the one on the most calls stands. */
static void add_note_on(struct note_writer *writer, const struct tally *tally, const char *topic,
                        uint64_t calls, const char *text)
{
    if (writer->written >= MAX_NOTES_PER_METRIC) {
        writer->written++;
        return;
    }

    const char *key = arena_printf(writer->arena, "%s\n%s", tally->name, topic);
    struct said *said;

    HASH_FIND_STR(writer->said, key, said);
    if (said && (said->metric != tally->metric || tally->workload)) {
        if (calls > said->calls)
            writer->notes->items[said->index].text = text;
        said->calls = MAX(said->calls, calls);
        return;
    }
    if (!said) {
        said = arena_array(writer->arena, struct said, 1);
        *said = (struct said){tally->metric, writer->notes->count, .calls = calls};
        HASH_ADD_KEYPTR(hh, writer->said, key, (unsigned)strlen(key), said);
    }
    writer->written++;
    vec_push(writer->notes, (struct note){tally->name, text});
}

static void add_note(struct note_writer *writer, const struct tally *tally, const char *text)
{
    add_note_on(writer, tally, text, 0, text);
}

static void note_unseen_ends(struct note_writer *writer, const struct tally *tally,
                             const struct tally_status *status)
{
    bool is_one = status->unseen_ends == 1;
    auto_buffer struct buffer places = {0};

    for (size_t i = 0; i < JUMP_NAMES && status->jump_names[i]; i++) {
        buffer_puts(&places, i ? " or " : "after a jump to ");
        label_jump_name(writer->sources, status->jump_names[i], &places);
    }
    if (status->has_met_new_caller)
        buffer_printf(&places, "%sin a caller that had no return site yet",
                      places.size ? ", or " : "");
    add_note_on(writer, tally, "unseen ends", status->unseen_ends,
                arena_printf(writer->arena, "%" PRIu64 " %s not timed, as %s not seen %s",
                             status->unseen_ends, is_one ? "call is" : "calls are",
                             is_one ? "its end was" : "their ends were",
                             places.size ? buffer_string(&places) : "after a jump to other code"));
}

/* A note does not say which workload it is of, so it calls a metric silent only if all are. */
static bool has_fired_elsewhere(const struct collector_sources *sources, const struct tally *tally)
{
    for (const struct tally *other = tally->heir; other; other = other->namesake) {
        if (other->heir == tally->heir && other->id < sources->tallies->published &&
            kernel_tally_status(sources->kernel, other->id).has_fired)
            return true;
    }
    return false;
}

static void note_tally(struct note_writer *writer, const struct tally *tally,
                       struct tally_status status, uint64_t running)
{
    const struct metric_spec *metric = tally->metric;

    vec_each (text, &tally->notes)
        add_note(writer, tally, *text);
    if (!tally->site_count || tally->observation.is_untried)
        return;
    status.has_fired = status.has_fired || has_fired_elsewhere(writer->sources, tally);
    if (!status.has_fired && metric->if_silent)
        add_note(writer, tally, metric->if_silent);
    else if (!status.has_fired && metric->label_count && !metric->holds &&
             writer->silent++ < MAX_NAMED_SILENT)
        add_note(writer, tally, "attached, but never fired");
    if (status.unseen_ends)
        note_unseen_ends(writer, tally, &status);
    if (running && metric->label_count && metric->kind != METRIC_METHOD && !metric->holds)
        add_note(writer, tally,
                 arena_printf(writer->arena, "%" PRIu64 " begun and not yet ended", running));
    if (metric->cpu_clock && tally->in_goroutines)
        add_note(writer, tally, "a goroutine has no CPU clock, so these are wall times");
}

static void note_omitted(struct note_writer *writer, const struct tally *last)
{
    if (writer->silent > MAX_NAMED_SILENT)
        vec_push(writer->notes,
                 (struct note){last->group->name,
                               arena_printf(writer->arena,
                                            "%zu more functions are attached, but never fired",
                                            writer->silent - MAX_NAMED_SILENT)});
    if (writer->written > MAX_NOTES_PER_METRIC)
        vec_push(writer->notes,
                 (struct note){last->group->name,
                               arena_printf(writer->arena,
                                            "%zu more notes; --dry-run explains every function",
                                            writer->written - MAX_NOTES_PER_METRIC)});
    writer->silent = writer->written = 0;
}

void notes_add(const struct collector_sources *sources, const uint64_t *running,
               struct arena *arena, note_list *notes)
{
    const struct tallies *tallies = sources->tallies;
    struct note_writer writer = {.sources = sources, .arena = arena, .notes = notes};
    size_t untried = 0;
    bool is_idle = false;

    for (size_t id = 1; id < tallies->published; id++) {
        const struct tally *tally = tallies->all.items[id];

        if (id + LOOKAHEAD < tallies->published)
            prefetch(tallies->all.items[id + LOOKAHEAD], sizeof(struct tally));
        if (tally->group->enabled && !tally->is_left_out && !tally->group->is_go_scheduler)
            note_tally(&writer, tally, kernel_tally_status(sources->kernel, tally->id),
                       running[id]);
        untried += tally->group->enabled && tally_is_placed(tallies, tally) &&
                   tally->observation.is_untried;
        is_idle |= tally->observation.is_untried && tally->observation.awaits_work;
        if (id + 1 == tallies->published || tallies->all.items[id + 1]->metric != tally->metric)
            note_omitted(&writer, tally);
    }
    HASH_CLEAR(hh, writer.said);
    if (untried)
        vec_push(notes,
                 (struct note){
                     "probes",
                     arena_printf(
                         arena,
                         "%zu of %zu had not had their turn, as %s, narrow the pattern or raise "
                         "--budget",
                         untried, tallies->published - 1,
                         is_idle ? "an idle target would stall if it woke under more; give it work"
                                 : "attaching keeps within the budget; run for longer")});
    if (tallies->published < tallies->all.count)
        vec_push(notes,
                 (struct note){"probes", arena_printf(arena,
                                                      "%zu functions that appeared later are "
                                                      "not probed: the tables are full",
                                                      tallies->all.count - tallies->published)});
}
