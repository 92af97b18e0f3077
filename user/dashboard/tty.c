#include "dashboard/tty.h"

#include "util/base.h"
#include "util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE,  SIGILL,  SIGABRT,
                                    SIGTRAP, SIGSYS, SIGXCPU, SIGALRM, SIGVTALRM};

/* All that a signal handler needs. */
static struct {
    volatile sig_atomic_t held;
    int input;
    struct termios modes;
    char farewell[256];
    struct sigaction actions[ARRAY_SIZE(fatal_signals)];
    stack_t stack;
} saved;

ssize_t tty_write(const void *bytes, size_t size)
{
    /* The shell shares the flag, so it is set no longer than need be. */
    int flags = fcntl(STDOUT_FILENO, F_GETFL);

    fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
    ssize_t written = write(STDOUT_FILENO, bytes, size);
    int error = errno;

    fcntl(STDOUT_FILENO, F_SETFL, flags);
    return written < 0 ? -error : written;
}

/* Safe in a signal handler. */
static void restore(void)
{
    if (!saved.held)
        return;
    saved.held = false;
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        sigaction(fatal_signals[i], &saved.actions[i], NULL);
    tcsetattr(saved.input, TCSANOW, &saved.modes);
}

static void rescue(void)
{
    if (saved.held)
        tty_write(saved.farewell, strlen(saved.farewell));
    restore();
}

static void on_fatal_signal(int number)
{
    rescue();
    (void)raise(number);
}

static void arm_rescue(void)
{
    static char stack[64 * 1024]; /* the crash may be that the usual one is full */
    static bool registered;
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, &saved.stack);
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &saved.actions[i]);
    if (!registered)
        registered = atexit(rescue) == 0;
    saved.held = true;
}

void tty_await_foreground(int fd)
{
    tcdrain(fd);
}

void tty_reassert(void)
{
    struct termios modes = saved.modes;

    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ECHONL);
    modes.c_lflag |= NOFLSH; /* or Ctrl-C and Ctrl-Z would cut an escape sequence in two */
    modes.c_iflag &= ~(tcflag_t)(ICRNL | INLCR | IGNCR | IXON);
    modes.c_oflag &= ~(tcflag_t)ONLCR;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(saved.input, TCSANOW, &modes);
}

int tty_acquire(int input, const char *farewell)
{
    tty_await_foreground(input); /* until then the modes are the shell's own */
    if (tcgetattr(input, &saved.modes) != 0)
        return fail(-EIO, "cannot read the terminal's modes: %m; use --batch for plain text");
    saved.input = input;
    (void)snprintf(saved.farewell, sizeof(saved.farewell), "%s", farewell);
    arm_rescue();
    tty_reassert();
    return 0;
}

void tty_release(void)
{
    if (saved.held)
        sigaltstack(&saved.stack, NULL);
    restore();
}
