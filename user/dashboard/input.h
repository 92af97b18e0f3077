/* Key presses, and the two things that every screen does with them: typing and moving. */
#pragma once

#include "dashboard/canvas.h"

/* A key is a Unicode character, or one of these. */
enum {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_UP = 0x110000, /* past the last character */
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACK_TAB,
    INPUT_F1,
    INPUT_F10,
};

#define INPUT_CONTROL(letter) ((letter)&0x1f)

/* A line that is being typed, in UTF-8. */
struct field {
    char text[1024];
};

/* Takes a character, Backspace, Ctrl-U or Ctrl-W. False for any other key. */
bool field_edit(struct field *field, int key);
/* The end of it, if not all fits, and a cursor. */
void field_draw(const struct field *field, struct pen *pen);

/* A place in a list of which one page shows. */
struct cursor {
    size_t index;
    size_t top;
    size_t page;
};

/* Where arrows, j, k and the like lead from `index`, among `count` places. False for other keys. */
bool input_move(int key, size_t count, size_t page, size_t *index);
/* Scrolls as little as it takes to show the cursor. */
void cursor_reveal(struct cursor *cursor, size_t count, int page);
