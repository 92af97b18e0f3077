/* The terminal device under ncurses: its modes, and getting them back after a crash. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/*
 * Has `input` deliver keys one by one, unechoed. Until tty_release, a fatal signal or exit() first
 * writes `farewell` to standard output and restores the modes.
 */
int tty_acquire(int input, const char *farewell);
void tty_release(void);

/* write() to standard output that takes only what fits now. */
ssize_t tty_write(const void *bytes, size_t size);
