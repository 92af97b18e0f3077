/* The user's terminal: shows canvases, reads keys, and is put back as it was however utally ends.
 */
#pragma once

#include "dashboard/canvas.h"

struct event_base;
struct terminal;

struct terminal_options {
    bool ascii;
    bool no_colour;
};

/* What is on the screen. */
struct screen_ops {
    /* The canvas is blank and has the terminal's size. */
    void (*draw)(void *context, struct canvas *canvas);
    void (*press)(void *context, int key);
    /* Before Ctrl-Z stops utally, and when it goes on. May be NULL. */
    void (*suspend)(void *context, bool suspended);
};

/* Whether standard output is a terminal that can show a full screen. */
bool terminal_is_usable(void);

/* There is one at a time. When it hangs up, utally gets a SIGTERM. */
int terminal_open(struct event_base *loop, const struct terminal_options *options,
                  struct terminal **terminal);
void terminal_close(struct terminal *terminal);

void terminal_show(struct terminal *terminal, const struct screen_ops *ops, void *context);
/* Never blocks: a terminal that is behind gets the newest screen when it has caught up. */
void terminal_redraw(struct terminal *terminal);
