/* A shell in a tmux server of the test's own: type at it and read its screen. */
#pragma once

#include "support/support.h"

/* The shell starts in temp_dir(), has job control and never touches the terminal's modes. */
void screen_open(int width, int height);
void screen_resize(int width, int height);
/* While it is stalled, nothing can be written to it. */
void screen_stall(bool stalled);
/* As when the connection to it is lost. */
void screen_close(void);

/* Each is a key as tmux names it ("j", "Enter", "C-z"), or else text. */
void screen_keysv(const char *const *keys);
#define screen_keys(...) screen_keysv(ARGV(__VA_ARGS__))
/* Has the shell run a line, in which `utally` is the one under test. */
void screen_run(const char *line);

/* Its lines, with each run of spaces cut to one. */
const char *screen_text(void);
/* The same with escape sequences for the colours and attributes. */
const char *screen_styled_text(void);
/* Waits until an extended regular expression matches the screen, and returns the screen. */
const char *screen_await(const char *pattern);
void screen_await_gone(const char *pattern);
/* The job that has the terminal. */
pid_t screen_foreground(void);

/* Waits for the shell, and expects the job's exit status and the terminal as it was at first. */
void expect_shell_back(int status);
