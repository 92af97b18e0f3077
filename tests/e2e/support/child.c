/* Child processes on pipes. */
#include "child.h"

#include "scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_SIZE 65536
#define SHOWN_BYTES 3000
#define PAUSE_MS 10

static VEC(struct child *) children;

bool capture_read(struct capture *capture)
{
    if (capture->capacity <= capture->size + READ_SIZE) {
        capture->capacity = 2 * capture->size + READ_SIZE + 1;
        capture->text = xrealloc(capture->text, capture->capacity);
    }

    ssize_t got = read(capture->fd, capture->text + capture->size, READ_SIZE);

    capture->size += (size_t)MAX(got, 0);
    capture->text[capture->size] = '\0';
    return got > 0;
}

static void capture_update(struct capture *capture, const struct pollfd *polled)
{
    if (polled->revents && !capture_read(capture)) {
        close(capture->fd);
        capture->fd = -1;
    }
}

static void reap(struct child *child)
{
    int status;

    cr_assert_eq(waitpid(child->pid, &status, 0), child->pid);
    child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    child->exited = true;
    close(child->pidfd);
    child->pidfd = -1;
}

/* Takes in whatever any child has done, waiting at most `timeout_ms` for the first event. */
static void pump(int timeout_ms)
{
    auto_free struct pollfd(*polled)[3] = xcalloc(children.count + 1, sizeof(*polled));
    auto_free struct child **live = xcalloc(children.count + 1, sizeof(struct child *));
    size_t count = 0;

    /* poll refuses more entries than a process may have descriptors, even unused ones. */
    vec_each (child, &children) {
        if ((*child)->pidfd >= 0 || (*child)->out.fd >= 0 || (*child)->err.fd >= 0)
            live[count++] = *child;
    }
    /* Exits are polled before pipes, so one that is seen has all of its output seen too. */
    for (size_t i = 0; i < count; i++) {
        polled[i][0] = (struct pollfd){.fd = live[i]->pidfd, .events = POLLIN};
        polled[i][1] = (struct pollfd){.fd = live[i]->out.fd, .events = POLLIN};
        polled[i][2] = (struct pollfd){.fd = live[i]->err.fd, .events = POLLIN};
    }
    poll((struct pollfd *)polled, 3 * count, timeout_ms);
    for (size_t i = 0; i < count; i++) {
        capture_update(&live[i]->out, &polled[i][1]);
        capture_update(&live[i]->err, &polled[i][2]);
        if (polled[i][0].revents && !polled[i][1].revents && !polled[i][2].revents)
            reap(live[i]);
    }
}

static bool out_of_patience(uint64_t start)
{
    return now_ns() - start > CHILD_PATIENCE_S * NS_PER_S;
}

static void wait_on(const struct child *child, uint64_t start, const char *what)
{
    if (out_of_patience(start))
        cr_assert_fail("gave up waiting for %s from %s", what, child_describe(child));
    pump(1000);
}

void await_pause(uint64_t start, const char *what)
{
    if (out_of_patience(start))
        cr_assert_fail("gave up waiting for %s", what);
    pump(PAUSE_MS);
}

/* Gives the child one end of a new pipe as descriptor `fd`, and returns the other end. */
static int add_pipe(posix_spawn_file_actions_t *actions, int fd, int *theirs)
{
    int ends[2];

    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0, "cannot make a pipe: %s", strerror(errno));
    *theirs = ends[fd != STDIN_FILENO];
    posix_spawn_file_actions_adddup2(actions, *theirs, fd);
    return ends[fd == STDIN_FILENO];
}

static int spawn(struct child *child, const char *const *argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    int theirs[3];

    posix_spawn_file_actions_init(&actions);
    child->input = add_pipe(&actions, STDIN_FILENO, &theirs[0]);
    child->out.fd = add_pipe(&actions, STDOUT_FILENO, &theirs[1]);
    child->err.fd = add_pipe(&actions, STDERR_FILENO, &theirs[2]);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setpgroup(&attributes, test_group());
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);

    int error =
        posix_spawnp(&child->pid, argv[0], &actions, &attributes, (char *const *)argv, environ);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    for (size_t i = 0; i < ARRAY_SIZE(theirs); i++)
        close(theirs[i]);
    return error;
}

struct child *child_startv(const char *const *argv)
{
    struct child *child = xcalloc(1, sizeof(*child));

    vec_push(&children, child);
    child->out.text = xstrdup("");
    child->err.text = xstrdup("");
    child->command = argv[0];
    for (size_t i = 1; argv[i]; i++)
        child->command = textf("%.1000s %s", child->command, argv[i]);

    /* Criterion's own variable would make a nested test program take itself for a worker. */
    unsetenv("BXFI_MAP");
    /* A shared link reaches any process that maps the file, so only private copies may get one. */
    setenv("UTALLY_PID_LINKS", textf("!(%s*)", temp_path("")), true);
    signal(SIGPIPE, SIG_IGN);

    int error = spawn(child, argv);

    cr_assert_eq(error, 0, "cannot start %s: %s", argv[0], strerror(error));
    child->pidfd = pidfd_open(child->pid, 0);
    cr_assert_geq(child->pidfd, 0, "pidfd_open: %s", strerror(errno));
    return child;
}

struct child *child_wait(struct child *child)
{
    if (child->input >= 0)
        close(child->input);
    child->input = -1;
    for (uint64_t start = now_ns(); !child->exited;)
        wait_on(child, start, "the exit");
    return child;
}

void child_send(struct child *child, const char *line)
{
    if (dprintf(child->input, "%s\n", line) < 0)
        cr_assert_fail("cannot write to %s", child_describe(child_wait(child)));
}

void child_signal(const struct child *child, int signal)
{
    if (!child->exited)
        kill(child->pid, signal);
}

bool child_is_running(struct child *child)
{
    struct pollfd exit = {.fd = child->pidfd, .events = POLLIN};

    return !child->exited && !poll(&exit, 1, 0);
}

const char *child_pid(const struct child *child)
{
    return textf("%d", child->pid);
}

const char *child_read_line(struct child *child)
{
    struct capture *out = &child->out;

    for (uint64_t start = now_ns();; wait_on(child, start, "a line")) {
        const char *line = out->text + out->consumed;
        const char *end = memchr(line, '\n', out->size - out->consumed);

        if (end) {
            out->consumed += (size_t)(end - line) + 1;
            return keep(xstrndup(line, (size_t)(end - line)));
        }
        if (out->fd < 0)
            return NULL;
    }
}

const char *child_await_line(struct child *child, const char *prefix)
{
    uint64_t start = now_ns();

    for (const char *line; !out_of_patience(start) && (line = child_read_line(child));) {
        if (!strncmp(line, prefix, strlen(prefix)))
            return line + strlen(prefix) + strspn(line + strlen(prefix), " ");
    }
    cr_assert_fail("no line '%s' from %s", prefix, child_describe(child_wait(child)));
    return NULL;
}

void child_await_error(struct child *child, const char *text)
{
    for (uint64_t start = now_ns(); !strstr(child->err.text, text); wait_on(child, start, text)) {
        if (child->err.fd < 0)
            cr_assert_fail("no '%s' from %s", text, child_describe(child));
    }
}

static const char *tail(const struct capture *capture)
{
    return capture->text + capture->size - MIN(capture->size, SHOWN_BYTES);
}

const char *child_describe(const struct child *child)
{
    return textf("`%s` (%s)\n--- stdout\n%s\n--- stderr\n%s", child->command,
                 child->exited ? textf("exit status %d", child->status) : "running",
                 tail(&child->out), tail(&child->err));
}

void expect_exit(struct child *child, int status, const char *text)
{
    if (child_wait(child)->status != status)
        cr_expect_fail("expected exit status %d from %s", status, child_describe(child));
    if (text && !strstr(child->err.text, text))
        cr_expect_fail("expected '%s' from %s", text, child_describe(child));
}

void expect_contains(const char *text, const char *part)
{
    cr_expect(strstr(text, part), "expected '%s' in:\n%.*s", part, SHOWN_BYTES, text);
}
