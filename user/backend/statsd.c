/*
 * The `statsd` format: what has changed since the last report.
 *
 * Totals go as counters and all else as gauges. statsd's own timers want one line for each sample,
 * which utally never has, so a histogram goes as its count, its sum and the interval's percentiles.
 */
#include "backend/backend.h"
#include "backend/datagram.h"
#include "backend/fingerprint.h"
#include "backend/series.h"
#include "snapshot/combine.h"

#include <libiberty/safe-ctype.h>

#define PAYLOAD_MAX 1232 /* what every IPv6 path carries whole, and so Ethernet and tunnels too */
#define STEM_MAX 96      /* with a key after it, under the 125 bytes that collectd keeps */

struct statsd {
    struct datagrams *datagrams;
    struct snapshot *previous;
    struct buffer payload;
    struct buffer stem;
    struct buffer lines;
};

static void put_component(struct buffer *stem, const char *raw)
{
    bool changed = !*raw;

    buffer_putc(stem, '.');
    for (const char *at = raw; *at; at++) {
        bool plain = ISALNUM(*at) || *at == '_' || *at == '-';

        buffer_putc(stem, (char)(plain ? *at : '_'));
        changed |= !plain;
    }
    if (changed) {
        buffer_putc(stem, '-');
        fingerprint_append(stem, raw);
    }
}

static void start_stem(struct buffer *stem, const char *group, const char *name)
{
    stem->size = 0;
    buffer_puts(stem, "utally");
    if (group)
        put_component(stem, group);
    if (name)
        put_component(stem, name);
}

static void shorten_stem(struct buffer *stem)
{
    if (stem->size <= STEM_MAX)
        return;

    auto_free char *whole = xstrdup(buffer_string(stem));

    stem->size = STEM_MAX - FINGERPRINT_SIZE - 1;
    buffer_putc(stem, '-');
    fingerprint_append(stem, whole);
}

static void flush_payload(struct statsd *statsd)
{
    if (statsd->payload.size)
        datagrams_add(statsd->datagrams, statsd->payload.bytes, statsd->payload.size);
    statsd->payload.size = 0;
}

static void put_line(struct statsd *statsd, const struct series *series, long double value)
{
    struct buffer *lines = &statsd->lines;

    buffer_add(lines, statsd->stem.bytes, statsd->stem.size);
    buffer_putc(lines, '.');
    series_put_key(lines, series);
    buffer_putc(lines, ':');
    series_put_number(lines, value, 0);
    buffer_puts(lines, series->type == SERIES_TOTAL ? "|c\n" : "|g\n");
}

static void put_series(struct statsd *statsd, const struct series *series)
{
    statsd->lines.size = 0;
    /* A sign makes a gauge's value a change, so it starts from 0, in the same datagram. */
    if (series->type == SERIES_LEVEL && series->value < 0)
        put_line(statsd, series, 0);
    put_line(statsd, series, series->value);
    if (statsd->payload.size + statsd->lines.size > PAYLOAD_MAX)
        flush_payload(statsd);
    buffer_add(&statsd->payload, statsd->lines.bytes, statsd->lines.size);
}

static void put_list(struct statsd *statsd, const struct series_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        put_series(statsd, &list->items[i]);
}

static void put_row(struct statsd *statsd, const struct snapshot *change, const struct row *row)
{
    struct series_list list;

    start_stem(&statsd->stem, row->group, row->name);
    for (size_t i = 0; i < row->label_count; i++) {
        put_component(&statsd->stem, row->labels[i].name);
        put_component(&statsd->stem, row->labels[i].value);
    }
    shorten_stem(&statsd->stem);
    series_of_row_spread(change, row, &list);
    put_list(statsd, &list);
}

static void put_session(struct statsd *statsd, const struct snapshot *change)
{
    struct series_list list;

    start_stem(&statsd->stem, NULL, NULL);
    series_of_snapshot(change, &list);
    put_list(statsd, &list);
    for (size_t i = 0; i < change->loss_count; i++) {
        start_stem(&statsd->stem, "lost", change->losses[i].cause);
        shorten_stem(&statsd->stem);
        put_series(statsd, &(struct series){.name = "events", .value = change->losses[i].count});
    }
}

static void statsd_end(void *state)
{
    struct statsd *statsd = state;

    snapshot_unref(statsd->previous);
    statsd->previous = NULL;
}

static void statsd_report(void *state, struct snapshot *snapshot)
{
    struct statsd *statsd = state;

    if (snapshot->reason != REASON_FINAL && !datagrams_admit(statsd->datagrams))
        return;

    auto_snapshot struct snapshot *change = snapshot_difference(snapshot, statsd->previous);

    for (size_t i = 0; i < change->row_count; i++)
        put_row(statsd, change, &change->rows[i]);
    put_session(statsd, change);
    flush_payload(statsd);
    datagrams_send(statsd->datagrams);
    snapshot_unref(statsd->previous);
    statsd->previous = snapshot_ref(snapshot);
}

static int statsd_open(const char *destination, const struct backend_options *options, void **state)
{
    struct statsd statsd = {0};
    struct address address;
    int error = address_resolve("statsd", destination, &address)
                    ?: datagrams_open("statsd", &address, options->loop, &statsd.datagrams);

    if (!error)
        *state = xmemdup(&statsd, sizeof(statsd), sizeof(statsd));
    return error;
}

static int statsd_close(void *state)
{
    auto_free struct statsd *statsd = state;

    statsd_end(statsd);
    buffer_free(&statsd->payload);
    buffer_free(&statsd->stem);
    buffer_free(&statsd->lines);
    return datagrams_close(statsd->datagrams);
}

const struct backend_ops backend_statsd = {
    .format = "statsd",
    .destination = DESTINATION_REQUIRED,
    .example = "127.0.0.1:8125",
    .open = statsd_open,
    .report = statsd_report,
    .end = statsd_end,
    .close = statsd_close,
};
