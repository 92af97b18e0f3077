/* The terminal device under ncurses: its modes, and getting them back after a crash. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* A job in the background stops here until it is brought forward. */
void tty_await_foreground(int fd);

/*
 * Has `input` deliver keys one by one, unechoed. Until tty_release, a fatal signal or exit() first
 * writes `farewell` to standard output and restores the modes.
 */
int tty_acquire(int input, const char *farewell);
/* Sets the modes again, after a shell may have put back its own. */
void tty_reassert(void);
void tty_release(void);

/* write() to standard output that takes only what fits now. */
ssize_t tty_write(const void *bytes, size_t size);
