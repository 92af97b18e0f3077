/* The exporters in live sessions, and a real Prometheus that adds two of them up. */
#include "support/network.h"
#include "support/support.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

#define CALLS "utally_count_total{group=\"count\",name=\"fn_leaf\"}"

static const char *scrape(int port)
{
    return http_body(http_get(NULL, port, "/metrics"));
}

Test(prometheus, has_fresh_figures_and_shows_a_reset)
{
    require_bpf();

    struct child *target = fixture_start("profile/script");
    struct child *utally = utally_attach(target, "count", "fn_leaf", "-o", "prometheus::0");
    int port = serving_port(utally);

    cr_expect_eq(series_value(scrape(port), CALLS), 0);
    fixture_ask(target, "+1000");
    cr_expect_eq(series_value(scrape(port), CALLS), 1000);
    expect_clean_page(scrape(port));

    child_signal(utally, SIGUSR2);
    await_condition(series_value(scrape(port), CALLS) == 0);
    fixture_ask(target, "+5");
    cr_expect_eq(series_value(scrape(port), CALLS), 5);
    utally_finish(utally);
}

Test(prometheus, outlives_scrapers_that_hang_up)
{
    require_bpf();

    struct child *target = fixture_start("profile/script");
    struct child *utally = utally_attach(target, "time", "fn_*", "-o", "prometheus::0");
    int port = serving_port(utally);

    for (int i = 0; i < 100; i++) {
        auto_close int fd = loopback_connect(port);

        http_ask(fd, "/metrics");
    }
    expect_clean_page(scrape(port));
    utally_finish(utally);
}

Test(prometheus, stalled_scrapers_hold_up_neither_the_budget_nor_statsd)
{
    int statsd_port;

    require_bpf();

    int statsd = loopback_socket(SOCK_DGRAM, &statsd_port);
    struct child *target = fixture_start("profile/script");
    struct child *utally =
        utally_attach(target, "time", "fn_*", "--budget", "5", "-o", "prometheus::0", "-o",
                      textf("statsd:127.0.0.1:%d", statsd_port));
    int port = serving_port(utally);
    const char *sent = "";

    for (int i = 0; i < 20; i++)
        http_ask(loopback_connect(port), "/metrics");
    fixture_ask(target, "*7(a) +5000000");
    expect_between(find_metric(utally_finish(utally), "fn_leaf"), "count", 1, 2500000);
    for (const char *datagram; (datagram = next_datagram(statsd));)
        sent = textf("%s%s\n", sent, datagram);
    expect_contains(sent, "utally.time.fn_a.count:7|c\n");
    expect_contains(sent, "utally.time.fn_leaf.sampled:1|g\n");
}

Test(prometheus, a_port_in_use_stops_utally_before_it_launches)
{
    int port;

    loopback_socket(SOCK_STREAM, &port);
    expect_exit(utally_spawn("count", "libc:write", "-o", textf("prometheus::%d", port), "--",
                             "touch", temp_path("ran")),
                1, "Address already in use");
    cr_expect_neq(access(temp_path("ran"), F_OK), 0);
}

/* The one number that a query gives, or NAN. */
static double query(int port, const char *expression)
{
    struct child *curl =
        child_run("curl", "-sf", "--noproxy", "*", "--data-urlencode",
                  textf("query=%s", expression), textf("127.0.0.1:%d/api/v1/query", port));

    if (curl->status || get_length(parse_json(curl->out.text), "data/result") != 1)
        return NAN;
    return strtod(get_text(parse_json(curl->out.text), "data/result/0/value/1"), NULL);
}

static int start_prometheus(int first, int second)
{
    const char *config =
        temp_file("prometheus.yml",
                  textf("scrape_configs: [{job_name: utally, scrape_interval: 200ms,\n"
                        "  static_configs: [{targets: ['127.0.0.1:%d', '127.0.0.1:%d']}]}]\n",
                        first, second));
    int port;

    close(loopback_socket(SOCK_STREAM, &port));
    child_await_error(child_start("prometheus", textf("--config.file=%s", config),
                                  textf("--storage.tsdb.path=%s", temp_path("data")),
                                  textf("--web.listen-address=127.0.0.1:%d", port)),
                      "Server is ready");
    return port;
}

Test(prometheus, a_real_server_adds_up_two_hosts)
{
    struct child *targets[2];
    int ports[2];

    require_bpf();
    require_program("prometheus");
    for (size_t i = 0; i < 2; i++) {
        targets[i] = fixture_start("profile/script");
        ports[i] = serving_port(utally_attach(targets[i], "hist", "fn_value", "--value", "arg0",
                                              "-o", "prometheus::0"));
    }

    int port = start_prometheus(ports[0], ports[1]);

    await_condition(query(port, "count(utally_hist_count)") == 2);
    fixture_ask(targets[0], "*900(=100)");
    fixture_ask(targets[1], "*100(=10000)");
    await_condition(query(port, "sum(utally_hist_sum)") == 900 * 100 + 100 * 10000);
    await_condition(query(port, "min(count_over_time(utally_hist_count[5m]))") >= 15);

    /* Prometheus extrapolates by up to one scrape in fourteen. */
    double calls = 300 * query(port, "sum(rate(utally_hist_count[5m]))");
    const char *quantile = "histogram_quantile(%g, sum by (le) (rate(utally_hist_bucket[5m])))";
    double median = query(port, textf(quantile, 0.5));
    double tail = query(port, textf(quantile, 0.95));

    cr_expect(calls >= 999 && calls <= 1100, "%f calls", calls);
    cr_expect_float_eq(median, 95 + (127 - 95) * 500 / 900.0, 1);
    cr_expect_float_eq(tail, 8191 + (12287 - 8191) * 50 / 100.0, 200);
}

Test(exporters, work_together_and_one_that_fails_stops_no_other)
{
    int port;

    require_bpf();
    close(loopback_socket(SOCK_DGRAM, &port));

    int log = local_socket(temp_path("log"));
    struct child *target = fixture_start("profile/script");
    struct child *utally = utally_attach(
        target, "count", "fn_leaf", "-o", textf("statsd:127.0.0.1:%d", port), "-o",
        textf("syslog:%s", temp_path("log")), "-o", textf("textfile:%s", temp_path("a.prom")), "-o",
        textf("json:%s", temp_path("run.json")));

    fixture_ask(target, "+42");
    expect_int(find_metric(utally_report(utally), "fn_leaf"), "value", 42);
    child_signal(utally, SIGINT);
    expect_exit(utally, 1, "statsd reports to 127.0.0.1");
    cr_expect_eq(count_matches(utally->err.text, "being lost"), 1);

    expect_contains(next_datagram(log), " target=\"script\"");
    expect_contains(next_datagram(log), " reason=\"signal\"");
    expect_contains(next_datagram(log), " name=\"fn_leaf\" value=42 ");
    expect_contains(file_contents(temp_path("a.prom"), NULL), "name=\"fn_leaf\"} 42\n");

    const char *recording = temp_path("run.json");

    cr_expect_eq(series_value(utally_run("report", recording, "-o", "prometheus")->out.text, CALLS),
                 42);
    cr_expect_str_eq(utally_run("report", recording, "-o", "folded")->out.text, "fn_leaf 42\n");
    expect_exit(utally_spawn("report", recording, "-o", "prometheus::0"), 2, "cannot be scraped");
}
