/* Files and pipes that stream formats write to, and their faults. */
#include "support/outputs.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const char *const formats[] = {"text", "json", "csv"};

Test(sink, makes_files_for_their_owner_alone)
{
    struct stat status;

    umask(0);
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        cr_assert_eq(stat(write_file(formats[i], held(sample_snapshot(1)), false), &status), 0);
        cr_expect_eq(status.st_mode & 0777, 0600);
    }
}

Test(sink, adds_to_a_torn_recording_on_a_new_line)
{
    const char *torn = "{\"type\":\"begin\"}\n{\"type\":\"rep";
    const char *path = temp_file("json", torn);

    write_file("json", held(sample_snapshot(1)), false);
    expect_contains(file_contents(path, NULL), textf("%s\n{\"type\":\"begin\",", torn));
}

Test(sink, lets_no_other_format_into_a_recording)
{
    static const char *const others[] = {"text", "csv", "folded", "pprof", "textfile"};
    const char *path = write_file("json", held(sample_snapshot(1)), false);
    const char *before = file_contents(path, NULL);

    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        cr_expect_eq(try_output(textf("%s:%s", others[i], path)), -EINVAL);
    cr_expect_str_eq(file_contents(path, NULL), before);
}

Test(sink, follows_its_own_symlinks_and_no_other_users)
{
    const char *victim = temp_file("victim", "");

    cr_assert(!symlink(victim, temp_path("file")) && !symlink(temp_dir(), temp_path("folder")) &&
              !symlink("file", temp_path("chain")) && !symlink("absent", temp_path("dangling")));
    cr_expect_eq(try_output(textf("json:%s", temp_path("folder/chain"))), 0);
    cr_assert_eq(truncate(victim, 0), 0);
    if (lchown(temp_path("file"), 65534, 65534) || lchown(temp_path("folder"), 65534, 65534) ||
        lchown(temp_path("dangling"), 65534, 65534))
        cr_skip_test("only root can make a link that another user owns");

    const char *const paths[] = {"file", "chain", "folder/new", "dangling"};

    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        cr_expect_eq(try_output(textf("%s:%s", formats[i % 3], temp_path(paths[i]))), -EXDEV);
    cr_expect(access(temp_path("new"), F_OK) && access(temp_path("absent"), F_OK));
}

Test(sink, says_once_that_the_disk_is_full)
{
    struct backends *backends = start_output("json:/dev/full", NULL);

    for (unsigned second = 1; second < 20; second++)
        backends_report(backends, held(sample_snapshot(second)));
    cr_expect_eq(finish_output(backends), -ENOSPC);
    cr_expect_eq(count_matches(messages(), "No space left"), 1);
}

Test(sink, goes_on_with_whole_lines_once_there_is_room_again)
{
    const char *path = temp_path("run.json");
    struct backends *backends = start_output(textf("json:%s", path), &(struct backend_options){0});
    struct rlimit limit;

    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max});
    backends_report(backends, held(sample_snapshot(1)));
    setrlimit(RLIMIT_FSIZE, &limit);
    backends_report(backends, held(sample_snapshot(2)));
    cr_expect_eq(finish_output(backends), -EFBIG);

    const char *rest = file_contents(path, NULL) + 1000;

    cr_assert_eq(*rest, '\n');
    expect_int(parse_json(keep(xstrndup(rest + 1, strcspn(rest + 1, "\n")))), "elapsed_ns",
               2 * NS_PER_S);
}

Test(sink, holds_little_for_a_stalled_reader_and_never_waits)
{
    const char *path = temp_path("pipe");
    struct snapshot *snapshot = held(sample_large(METRIC_TIMER, 200));

    cr_assert_eq(mkfifo(path, 0600), 0);

    int reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct backends *backends = start_output(textf("json:%s", path), NULL);
    size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;

    for (int i = 0; i < 1000; i++)
        backends_report(backends, snapshot);
    cr_expect_lt(mallinfo2().uordblks + mallinfo2().hblkhd, before + (4 << 20));
    cr_expect_not(backends_gone(backends));
    close(reader);
    cr_expect(backends_gone(backends));
    cr_expect_eq(finish_output(backends), -ETIMEDOUT);
    cr_expect_eq(count_matches(messages(), "cannot write"), 1);
    expect_contains(messages(), "it has stalled");
}

Test(sink, starts_a_rotated_file_with_its_header)
{
    static const char *const headers[] = {"2027-", "{\"type\":\"begin\"", "time,session_id,"};

    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        const char *path = temp_path(formats[i]);
        struct backends *backends = start_output(textf("%s:%s", formats[i], path), NULL);

        backends_report(backends, held(sample_snapshot(1)));
        cr_assert_eq(rename(path, temp_path("rotated")), 0);
        backends_reopen(backends);
        backends_report(backends, held(sample_snapshot(2)));
        cr_expect_eq(finish_output(backends), 0);
        cr_expect_eq(strncmp(file_contents(path, NULL), headers[i], strlen(headers[i])), 0);
    }
}
