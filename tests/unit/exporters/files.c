/* The formats that replace a file: `textfile` above all. */
#include "support/outputs.h"

#include <glob.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct stat status_of(const char *path)
{
    struct stat status;

    cr_assert_eq(stat(path, &status), 0);
    return status;
}

Test(files, only_a_textfile_is_for_all_to_read)
{
    struct snapshot *snapshot = held(sample_snapshot(1));

    umask(0);
    cr_expect_eq(status_of(write_file("pprof", snapshot, false)).st_mode & 0777, 0600);
    cr_expect_eq(status_of(write_file("folded", snapshot, false)).st_mode & 0777, 0600);
    umask(077);
    cr_expect_eq(status_of(write_file("textfile", snapshot, false)).st_mode & 0777, 0644);
}

Test(files, a_reader_keeps_the_whole_page_that_it_opened)
{
    const char *reads = "utally_io_reads_total{textfile=\"textfile\",group=\"io\",name=\"reads\"}";
    const char *path = write_file("textfile", held(sample_snapshot(1)), false);

    cr_assert_eq(link(path, temp_path("opened")), 0);
    write_file("textfile", held(sample_snapshot(2)), false);
    cr_expect_eq(series_value(file_contents(temp_path("opened"), NULL), reads), 300);
    cr_expect_eq(series_value(file_contents(path, NULL), reads), 600);
}

Test(files, a_full_disk_is_said_once_and_keeps_the_old_page)
{
    const char *path = temp_file("utally.prom", "old\n");
    struct backends *backends = start_output(textf("textfile:%s", path), NULL);
    struct rlimit limit;
    glob_t drafts;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
    for (unsigned second = 1; second < 4; second++)
        backends_report(backends, held(sample_snapshot(second)));
    setrlimit(RLIMIT_FSIZE, &limit);
    cr_expect_str_eq(file_contents(path, NULL), "old\n");
    cr_expect_eq(glob(temp_path(".[a-z]*"), 0, NULL, &drafts), GLOB_NOMATCH);

    backends_report(backends, held(sample_snapshot(4)));
    expect_contains(file_contents(path, NULL), "name=\"reads\"} 1200\n");
    cr_expect_lt(finish_output(backends), 0);
    cr_expect_eq(count_matches(messages(), "cannot write"), 1);
}

Test(files, a_bad_path_is_refused_at_the_start)
{
    cr_expect_lt(try_output(textf("textfile:%s", temp_path("none/utally.prom"))), 0);
    expect_contains(messages(), "its directory does not exist");
    cr_expect_lt(try_output(textf("pprof:%s", temp_dir())), 0);
    expect_contains(messages(), "it is a directory");
}

Test(files, another_users_symlink_is_not_followed)
{
    static const char *const formats[] = {"textfile", "pprof", "folded"};
    const char *victim = temp_file("victim", "kept");

    cr_assert_eq(symlink(victim, temp_path("link")), 0);
    if (lchown(temp_path("link"), 65534, 65534))
        cr_skip_test("only root can make a link that another user owns");
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        cr_expect_lt(try_output(textf("%s:%s", formats[i], temp_path("link"))), 0);
    cr_expect_eq(count_matches(messages(), "a symlink that another user owns"), 3);
    cr_expect_str_eq(file_contents(victim, NULL), "kept");
}

Test(files, node_exporter_merges_the_files_of_two_sessions)
{
    int port;

    require_program("prometheus-node-exporter");
    for (unsigned i = 0; i < 2; i++) {
        struct backends *backends =
            start_output(textf("textfile:%s/%c.prom", temp_dir(), 'a' + i), NULL);

        backends_report(backends, held(sample_snapshot(i + 1)));
        cr_assert_eq(finish_output(backends), 0);
    }
    close(loopback_socket(SOCK_STREAM, &port));

    struct child *exporter =
        child_start("prometheus-node-exporter", textf("--web.listen-address=127.0.0.1:%d", port),
                    "--collector.disable-defaults", "--collector.textfile",
                    textf("--collector.textfile.directory=%s", temp_dir()));

    child_await_error(exporter, "Listening on");

    const char *page =
        child_run("curl", "-sS", "--noproxy", "*", textf("127.0.0.1:%d/metrics", port))->out.text;

    cr_expect_eq(series_value(page, "node_textfile_scrape_error"), 0);
    cr_expect_eq(series_value(page, "utally_losses_total{textfile=\"a.prom\"}"), 4);
    cr_expect_eq(series_value(page, "utally_losses_total{textfile=\"b.prom\"}"), 8);
    expect_contains(page,
                    "_flush_seconds_count{group=\"io\",name=\"flush\",textfile=\"b.prom\"} 10");
    child_signal(exporter, SIGKILL);
    cr_expect_null(strstr(child_wait(exporter)->err.text, "level=error"), "%s", exporter->err.text);
}
