/* The `statsd` format, against a socket of the test's own and against collectd. */
#include "support/outputs.h"
#include "util/buffer.h"

#include <glob.h>
#include <math.h>
#include <sys/socket.h>

#define PAYLOAD_MAX 1232

/* All the lines of one report, after a newline. */
static const char *receive(struct backends *backends, int fd, struct snapshot *snapshot)
{
    struct buffer lines = {0};

    buffer_putc(&lines, '\n');
    backends_report(backends, snapshot);
    while (!strstr(buffer_string(&lines), "\nutally.losses:") ||
           event_base_get_num_events(test_loop(), EVENT_BASE_COUNT_ADDED)) {
        for (const char *datagram; (datagram = next_datagram(fd));) {
            cr_assert_leq(strlen(datagram), PAYLOAD_MAX);
            cr_assert_eq(datagram[strlen(datagram) - 1], '\n');
            buffer_puts(&lines, datagram);
        }
        event_base_loop(test_loop(), EVLOOP_ONCE);
    }
    return keep(buffer_string(&lines));
}

Test(statsd, sends_what_changed_in_every_kind)
{
    static const char *const expected[] = {
        "io.reads.value:600|c",
        "io.io_time.value_ns:3000000|c",
        "io.balance.value:0|g\nutally.io.balance.value:-7|g",
        "io.read_size.sum_bytes:23248|c",
        "io.flush.count:10|c",
        "io.flush.sum_ns:2000000|c",
        "io.flush.running:2|g",
        "io.lookup.sampled:1|g",
        "io.lookup.observed_ns:500000000|c",
        "runtime.gc.cause.allocation.count:4|c",
        "runtime.gc.cause.allocation.overall_percent:3|g",
        "runtime.heap.area.old.size_bytes:67108864|g",
        "runtime.heap.area.old.expansions:4|c",
        "runtime.jobs.type.compile.wait_sum_ns:8000000|c",
        "lost.unwound.events:6|c",
        "overhead_percent:0.5|g",
    };
    int port;
    auto_close int fd = loopback_socket(SOCK_DGRAM, &port);
    struct backends *backends = start_output(textf("statsd:127.0.0.1:%d", port), NULL);

    expect_contains(receive(backends, fd, held(sample_snapshot(1))), "io.reads.value:300|c\n");

    const char *lines = receive(backends, fd, held(sample_snapshot(3)));

    for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
        cr_expect(strstr(lines, textf("\nutally.%s\n", expected[i])), "missing: %s", expected[i]);
    cr_expect_eq(count_matches(lines, ".calls:400|c\n"), 2);
    cr_expect_null(strstr(lines, "capacity.value"));
    cr_expect_eq(count_matches(lines, ":"), count_matches(lines, "\nutally."));
    cr_expect_eq(count_matches(lines, "|"), count_matches(lines, "\n") - 1);
    cr_expect_null(strpbrk(lines, "\x1b\xff\"= "));
    cr_expect_eq(finish_output(backends), 0);
}

Test(statsd, counts_from_a_reset)
{
    struct row before = {.name = "f", .group = "count", .counter = 50, .observed = 1};
    struct row after = {.name = "f", .group = "count", .counter = 70, .since_ns = NS_PER_S + 1};
    struct snapshot *later = snapshot_of(&after, 1);
    int port;
    auto_close int fd = loopback_socket(SOCK_DGRAM, &port);
    struct backends *backends = start_output(textf("statsd::%d", port), NULL);

    later->elapsed_ns = 2 * NS_PER_S;
    receive(backends, fd, snapshot_of(&before, 1));
    expect_contains(receive(backends, fd, later), "\nutally.count.f.value:70|c\n");
    cr_expect_eq(finish_output(backends), 0);
}

Test(statsd, keeps_changed_and_long_names_apart)
{
    const char *names[] = {"a.b", "a:b", "a_b", textf("%03000d", 1), textf("%03000d", 2)};
    struct row rows[ARRAY_SIZE(names)];
    int port;
    auto_close int fd = loopback_socket(SOCK_DGRAM, &port);
    struct backends *backends = start_output(textf("statsd:localhost:%d", port), NULL);

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        rows[i] = (struct row){.name = names[i], .group = "count"};

    const char *lines = receive(backends, fd, snapshot_of(rows, ARRAY_SIZE(rows)));

    cr_expect_eq(count_matches(lines, ".value:0|c"), ARRAY_SIZE(rows));
    for (const char *line = lines; line[1]; line = strchr(line + 1, '\n')) {
        int size = (int)strcspn(line, ":");

        cr_expect_leq(size, 125);
        cr_expect_eq(count_matches(lines, textf("%.*s:", size, line)), 1);
    }
    cr_expect_eq(finish_output(backends), 0);
}

Test(statsd, paces_a_report_that_is_larger_than_the_receivers_buffer)
{
    int port;
    auto_close int fd = loopback_socket(SOCK_DGRAM, &port);
    struct backends *backends = start_output(textf("statsd::%d", port), NULL);
    const char *lines = receive(backends, fd, held(sample_large(METRIC_COUNTER, 5000)));

    cr_expect_eq(count_matches(lines, ".value:"), 5000);
    cr_expect_eq(finish_output(backends), 0);
}

Test(statsd, a_dead_server_is_said_once_and_fails_the_run)
{
    for (unsigned reports = 1; reports < 10; reports += 8) {
        size_t said = count_matches(messages(), "Connection refused");
        int port;

        close(loopback_socket(SOCK_DGRAM, &port));

        struct backends *backends = start_output(textf("statsd::%d", port), NULL);

        for (unsigned i = 0; i < reports; i++)
            backends_report(backends, snapshot_of(NULL, 0));
        cr_expect_lt(finish_output(backends), 0);
        cr_expect_eq(count_matches(messages(), "Connection refused"), said + 1);
    }
}

static struct child *start_collectd(int port)
{
    const char *config = temp_file(
        "collectd.conf",
        textf("Hostname host\nFQDNLookup false\nInterval 0.05\nBaseDir \"%s\"\n"
              "LoadPlugin logfile\n<Plugin logfile>\nFile STDERR\n</Plugin>\n"
              "LoadPlugin statsd\n<Plugin statsd>\nHost \"127.0.0.1\"\nPort \"%d\"\n</Plugin>\n"
              "LoadPlugin csv\n<Plugin csv>\nDataDir \"%s\"\n</Plugin>\n",
              temp_dir(), port, temp_dir()));
    struct child *collectd = child_start("/usr/sbin/collectd", "-f", "-C", config);

    child_await_error(collectd, "Listening on");
    return collectd;
}

/* The latest value that collectd has stored for a name, which may hold wildcards. */
static double stored(const char *name)
{
    glob_t files;

    if (glob(temp_path(textf("host/statsd/%s-2*", name)), 0, NULL, &files))
        return NAN;

    const char *comma = strrchr(file_contents(files.gl_pathv[files.gl_pathc - 1], NULL), ',');

    globfree(&files);
    return comma ? strtod(comma + 1, NULL) : NAN;
}

Test(statsd, collectd_adds_the_differences_up)
{
    int port;

    require_program("/usr/sbin/collectd");
    close(loopback_socket(SOCK_DGRAM, &port));

    struct child *collectd = start_collectd(port);
    struct backends *backends = start_output(textf("statsd:127.0.0.1:%d", port), NULL);

    for (unsigned second = 1; second <= 3; second++)
        backends_report(backends, held(sample_snapshot(second)));
    cr_expect_eq(finish_output(backends), 0);
    await_condition(stored("derive-utally.lost.rows_full.events") == 3);
    await_condition(stored("derive-utally.io.reads.value") == 900);
    await_condition(stored("derive-utally.io.flush.sum_ns") == 3000000);
    await_condition(stored("gauge-utally.io.balance.value") == -7);
    await_condition(stored("derive-utally._cmd*.value") == 15);
    child_signal(collectd, SIGKILL);
    cr_expect_null(strstr(child_wait(collectd)->err.text, "Unable"), "%s", collectd->err.text);
}
