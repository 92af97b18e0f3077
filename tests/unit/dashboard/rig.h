/* A model on a made-up source, with a canvas in place of a terminal. */
#pragma once

#include "dashboard/keys.h"
#include "dashboard/views.h"
#include "support/sample.h"
#include "support/support.h"

struct rig {
    struct model *model;
    struct canvas canvas;
    int width;
    int height;
    struct snapshot *(*make)(unsigned seconds);
    unsigned seconds;
    unsigned last;     /* of a recording */
    const char *asked; /* the last request to the source, such as "reset io" */
};

/* One for each test, with a first snapshot and a screen of 120x40. */
struct rig *rig_live(struct snapshot *(*make)(unsigned seconds));
struct rig *rig_replay(struct snapshot *(*make)(unsigned seconds), unsigned reports);
void rig_refresh(struct rig *rig, unsigned times);

/* Each byte is a key. The screen is drawn before each, as on a terminal. */
void rig_type(struct rig *rig, const char *keys);
void rig_press(struct rig *rig, int key);

const char *canvas_text(const struct canvas *canvas);
/* Its lines with each run of spaces cut to one. */
const char *rig_screen(struct rig *rig);
/* The first line that has this text, which must be there. */
const char *rig_line(struct rig *rig, const char *text);
void expect_shown(struct rig *rig, const char *text);
void expect_hidden(struct rig *rig, const char *text);
void expect_above(struct rig *rig, const char *upper, const char *lower);

/* Rows that a test may change before it hands the snapshot out. */
struct row *rig_edit(struct snapshot *snapshot, const char *name, const char *label);
