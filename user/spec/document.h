/*
 * A YAML document as a tree, and typed access to it.
 *
 * The first fault is told with its file and line, and sets `failed`. After that the accessors
 * return nothing, so a reader needs no check after each step. A NULL node is one that is absent.
 */
#pragma once

#include "util/arena.h"
#include "util/base.h"

#define DOCUMENT_MAX_BYTES (1024 * 1024)

enum node_kind {
    NODE_EMPTY,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    unsigned line;
    const char *key; /* in the map that holds it, or in the nearest map above */
    const char *text;
    const struct node *items; /* of a list or a map */
    size_t count;
};

struct document {
    const char *name;
    struct arena *arena; /* holds the nodes and their text */
    bool failed;
};

/* Aliases and merge keys are resolved. NULL after a fault. */
const struct node *document_parse(struct document *document, const char *text, size_t size);

void document_fail(struct document *document, unsigned line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* "FILE:LINE: KEY", to begin a message with. */
const char *node_origin(struct document *document, const struct node *node);

/* Keys match in any letter case. */
const struct node *node_get(const struct node *map, const char *key);
/* The same, but it is a fault if the key is absent. */
const struct node *node_need(struct document *document, const struct node *map, const char *key);
/* Whether the node is there and of this kind; another kind is a fault. */
bool node_is(struct document *document, const struct node *node, enum node_kind kind);
/* Whether it is a map with no keys but `known`, which are joined by spaces. */
bool node_has_only(struct document *document, const struct node *node, const char *known);

const char *node_text(struct document *document, const struct node *node);
bool node_flag(struct document *document, const struct node *node, bool absent);
int64_t node_integer(struct document *document, const struct node *node);
/* The place of its text among `choices`, which are joined by spaces, or `absent`. */
int node_choice(struct document *document, const struct node *node, const char *choices,
                int absent);

/* The item of a list that follows `item`, or the first after NULL. Any other node is a list of one.
 */
const struct node *node_next(const struct node *list, const struct node *item);

#define node_each(item, list) \
    for (const struct node *(item) = NULL; ((item) = node_next((list), (item)));)
