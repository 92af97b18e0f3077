/*
 * The detacher shares utally's memory and descriptors, but not its fate. It cannot know in what
 * state utally left the C library, so it only makes system calls.
 */
#include "attach/detacher.h"

#include "attach/closing.h"
#include "kernel/hits.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_LINK_FD (1 << 20)
#define STACK_SIZE ((size_t)32 * 1024)
#define PAUSE_NS (2 * NS_PER_MS)
#define LEEWAY_NS (20.0 * NS_PER_MS)                      /* of hits, beyond the budget */
#define UNCHECKED __attribute__((no_sanitize("address"))) /* it would look for our stacks */

struct detacher {
    const struct kernel *kernel;
    const volatile uint64_t *probe_ns;
    double budget;
    _Atomic double pace;
    _Atomic pid_t pid;
    int utally; /* a pidfd */
    int lifeline;
    char *stack;
    size_t link_count;
    int highest_link;
    bool *is_link; /* by descriptor */
};

/* A detacher that outlives utally's last use of it is not lost memory. */
static struct detacher *volatile left_running;

struct detacher *detacher_new(const struct kernel *kernel, double budget)
{
    struct detacher *detacher = xmalloc(sizeof(*detacher));

    *detacher = (struct detacher){.kernel = kernel,
                                  .budget = budget,
                                  .pace = 1,
                                  .utally = -1,
                                  .is_link = xcalloc(MAX_LINK_FD, sizeof(bool))};
    return detacher;
}

static _Atomic unsigned closing;

UNCHECKED static int close_link(void *link)
{
    syscall(SYS_close, link);
    closing--;
    return 0;
}

UNCHECKED static void close_on_thread(int link)
{
    long stack = syscall(SYS_mmap, NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    void *argument = (void *)(intptr_t)link;
    pid_t thread = -1;

    if (++closing < MOST_CLOSES_AT_ONCE && stack != -1)
        thread = clone(close_link, (char *)stack + STACK_SIZE,
                       CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, argument);
    if (thread < 0)
        close_link(argument);
    else
        closing_await_sleep(thread);
}

/* Not this thread's own: under a small budget its waiting alone would use up the pace. */
UNCHECKED static double closers_cpu_ns(void)
{
    return closing_read_clock(CLOCK_PROCESS_CPUTIME_ID) -
           closing_read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* Ahead of the targets, unless they are idle and it has no pace to keep. */
UNCHECKED static void close_links(const struct detacher *detacher)
{
    const struct timespec pause = {.tv_nsec = PAUSE_NS};
    double start = closing_read_clock(CLOCK_MONOTONIC);
    uint64_t probe_ns = *detacher->probe_ns;
    bool are_hot = false;

    for (int fd = detacher->highest_link; fd >= 0;) {
        double passed = closing_read_clock(CLOCK_MONOTONIC) - start;

        are_hot |=
            (double)(*detacher->probe_ns - probe_ns) > 2 * detacher->budget * passed + LEEWAY_NS;
        if (!detacher->is_link[fd]) {
            fd--;
        } else if (!are_hot && detacher->pace < 1 && closers_cpu_ns() > detacher->pace * passed) {
            syscall(SYS_nanosleep, &pause, NULL);
        } else {
            if (are_hot || detacher->pace < 1)
                syscall(SYS_sched_setscheduler, 0, SCHED_FIFO, &(struct sched_param){1});
            close_on_thread(fd--);
        }
    }
}

UNCHECKED static int guard(void *context)
{
    const struct detacher *detacher = context;
    struct pollfd utally = {.fd = detacher->utally, .events = POLLIN};

    syscall(SYS_setsid);
    syscall(SYS_prctl, PR_SET_NAME, "utally-detacher");
    while (syscall(SYS_ppoll, &utally, 1, NULL, NULL, 0) != 1)
        ;

    int last = MIN(MAX(detacher->highest_link, detacher->lifeline), MAX_LINK_FD - 1);

    for (int fd = 0; fd <= last; fd++) {
        if (!detacher->is_link[fd] && fd != detacher->lifeline)
            syscall(SYS_close, fd);
    }
    syscall(SYS_close_range, last + 1, ~0U, 0);
    close_links(detacher);
    return (int)syscall(SYS_exit, 0); /* of this thread alone */
}

void detacher_start(struct detacher *detacher, int lifeline)
{
    sigset_t all, before;

    if (detacher->stack)
        return;
    detacher->lifeline = lifeline;
    detacher->stack = xmalloc(STACK_SIZE);
    detacher->probe_ns = kernel_keep_probe_ns(detacher->kernel);
    detacher->utally = pidfd_open(getpid(), 0);
    if (detacher->utally < 0 || !detacher->probe_ns)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    detacher->pid = clone(guard, detacher->stack + STACK_SIZE, CLONE_VM | CLONE_FILES, detacher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool detacher_is_running(const struct detacher *detacher)
{
    return detacher->pid > 0;
}

void detacher_free(struct detacher *detacher)
{
    if (detacher_is_running(detacher) && detacher->link_count) {
        left_running = detacher;
        return;
    }
    if (detacher_is_running(detacher)) {
        kill(detacher->pid, SIGKILL);
        waitpid(detacher->pid, NULL, __WALL);
    }
    cleanup_close(&detacher->utally);
    free(detacher->stack);
    free(detacher->is_link);
    free(detacher);
}

void detacher_add(struct detacher *detacher, int link)
{
    detacher->link_count++;
    if (link >= MAX_LINK_FD)
        return;
    detacher->is_link[link] = true;
    detacher->highest_link = MAX(detacher->highest_link, link);
}

void detacher_remove(struct detacher *detacher, int link)
{
    detacher->link_count--;
    if (link < MAX_LINK_FD)
        detacher->is_link[link] = false;
}

void detacher_set_pace(struct detacher *detacher, double share)
{
    detacher->pace = share;
}
