/* Drives formats through the registry. */
#include "outputs.h"

#include "util/buffer.h"
#include "util/log.h"

static struct buffer said;
static struct event_base *loop;
static VEC(struct snapshot *) snapshots;

static void collect(void *context, enum log_level level, const char *message)
{
    (void)context;
    (void)level;
    buffer_printf(&said, "%s\n", message);
}

const char *messages(void)
{
    log_set_sink(collect, NULL);
    return buffer_string(&said);
}

struct event_base *test_loop(void)
{
    signal(SIGPIPE, SIG_IGN);
    return loop = loop ?: event_base_new();
}

struct snapshot *held(struct snapshot *snapshot)
{
    return *vec_push(&snapshots, snapshot);
}

struct snapshot *snapshot_of(const struct row *rows, size_t count)
{
    struct snapshot *snapshot = held(sample_large(METRIC_COUNTER, 0));

    snapshot->rows = rows;
    snapshot->row_count = count;
    return snapshot;
}

struct backends *start_output(const char *output, const struct backend_options *options)
{
    const struct backend_options live = {.loop = test_loop()};
    struct backends *backends;

    messages();
    cr_assert_eq(backends_open(&output, 1, options ?: &live, &backends), 0, "%s", messages());
    backends_begin(backends, snapshot_of(NULL, 0));
    return backends;
}

int try_output(const char *output)
{
    const struct backend_options live = {.loop = test_loop()};
    struct backends *backends;

    messages();
    return backends_open(&output, 1, &live, &backends) ?: backends_close(backends);
}

int finish_output(struct backends *backends)
{
    backends_end(backends);
    return backends_close(backends);
}

const char *write_file(const char *format, struct snapshot *snapshot, bool cpu_clock)
{
    const char *path = temp_path(format);
    struct backends *backends = start_output(textf("%s:%s", format, path),
                                             &(struct backend_options){.cpu_clock = cpu_clock});

    backends_report(backends, snapshot);
    cr_assert_eq(finish_output(backends), 0);
    return path;
}
