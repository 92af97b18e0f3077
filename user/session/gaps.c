#include "session/gaps.h"

#include "util/format.h"

#include <inttypes.h>

void delays_add(struct delays *delays, uint64_t since_ns)
{
    delays->count++;
    delays->longest_ns = MAX(delays->longest_ns, now_ns() - since_ns);
}

static void note_delays(const struct delays *delays, const char *subject, const char *event,
                        struct arena *arena, note_list *notes)
{
    if (delays->count)
        vec_push(notes, (struct note){
                            subject,
                            arena_printf(arena,
                                         "%" PRIu64 " probed up to %s after %s; earlier calls "
                                         "are not counted",
                                         delays->count,
                                         format_time((double)delays->longest_ns, 0).text, event)});
}

static void note_missed(uint64_t count, const char *reason, struct arena *arena, note_list *notes)
{
    if (count)
        vec_push(notes, (struct note){"new processes",
                                      arena_printf(arena, "%" PRIu64 " not probed at all: %s",
                                                   count, reason)});
}

void gaps_add_notes(const struct gaps *gaps, struct arena *arena, note_list *notes)
{
    note_delays(&gaps->newcomers, "new processes", "starting", arena, notes);
    note_delays(&gaps->new_code, "new libraries or programs", "loading", arena, notes);
    if (gaps->relinks.count)
        vec_push(notes, (struct note){
                            "exited main thread",
                            arena_printf(arena,
                                         "the probes took up to %s to move to another thread; "
                                         "calls in between may be missing",
                                         format_time((double)gaps->relinks.longest_ns, 0).text)});
    note_missed(gaps->short_lived, "they exited too soon", arena, notes);
    note_missed(gaps->refused, "they could not be read, or there are too many", arena, notes);
    if (gaps->notices_lost)
        vec_push(notes, (struct note){"new processes", "they came faster than they could be "
                                                       "followed, so some may be missing"});
}
