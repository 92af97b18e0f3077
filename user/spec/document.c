/* Typed access to a document's nodes. */
#include "spec/document.h"

#include "util/log.h"
#include "util/suggest.h"

#include <errno.h>
#include <stdarg.h>

void document_fail(struct document *document, unsigned line, const char *format, ...)
{
    va_list arguments;

    if (document->failed)
        return;
    document->failed = true;
    va_start(arguments, format);
    auto_free char *cause = xvasprintf(format, arguments);
    va_end(arguments);
    log_message(LOG_LEVEL_ERROR, "%s:%u: %s", document->name, line, cause);
}

const char *node_origin(struct document *document, const struct node *node)
{
    return arena_printf(document->arena, "%s:%u: %s", document->name, node->line, node->key);
}

const struct node *node_get(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++) {
        if (strcasecmp(map->items[i].key, key) == 0)
            return &map->items[i];
    }
    return NULL;
}

const struct node *node_next(const struct node *list, const struct node *item)
{
    if (!list || list->kind != NODE_LIST)
        return item ? NULL : list;
    if (!item)
        return list->items;
    return item + 1 < list->items + list->count ? item + 1 : NULL;
}

const struct node *node_need(struct document *document, const struct node *map, const char *key)
{
    const struct node *node = node_get(map, key);

    if (!node)
        document_fail(document, map->line, "the key '%s' is missing here", key);
    return node;
}

bool node_is(struct document *document, const struct node *node, enum node_kind kind)
{
    static const char *const names[] = {
        [NODE_EMPTY] = "nothing",
        [NODE_TEXT] = "a single value",
        [NODE_LIST] = "a list",
        [NODE_MAP] = "a mapping of keys to values",
    };

    if (node && node->kind != kind)
        document_fail(document, node->line, "%s: wrong type: expected %s, but found %s",
                      node->key ?: "top level", names[kind], names[node->kind]);
    return node && !document->failed;
}

static int word_place(const char *words, const char *word)
{
    size_t wanted = strlen(word);

    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, " ");

        if (length == wanted && strncasecmp(words, word, length) == 0)
            return place;
        words += length + strspn(words + length, " ");
    }
    return -1;
}

/* Offers the near words or, failing that, all of them. */
static char *offer_words(const char *words, const char *wanted)
{
    struct suggestions near = {.wanted = wanted};
    auto_free char *copy = xstrdup(words);
    auto_free char *all = xstrdup("");

    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, " ");

        suggest_consider(&near, word);
        all = reconcat(all, all, *all ? ", " : "", word, NULL);
    }
    return near.count ? suggest_text(&near) : concat("; use one of: ", all, NULL);
}

bool node_has_only(struct document *document, const struct node *node, const char *known)
{
    if (!node_is(document, node, NODE_MAP))
        return false;
    for (const struct node *item = node->items; item && item < node->items + node->count; item++) {
        if (word_place(known, item->key) >= 0)
            continue;

        auto_free char *offer = offer_words(known, item->key);

        document_fail(document, item->line, "unknown key '%s'%s", item->key,
                      item->kind == NODE_EMPTY && strpbrk(item->key, " :)")
                          ? "; inside { }, quote text that holds a comma, and put a space after "
                            "a key's colon"
                          : offer);
        return false;
    }
    return true;
}

const char *node_text(struct document *document, const struct node *node)
{
    return node_is(document, node, NODE_TEXT) ? node->text : NULL;
}

bool node_flag(struct document *document, const struct node *node, bool absent)
{
    const char *text = node_text(document, node);

    if (!text)
        return absent;

    int place = word_place("false true no yes off on", text);

    if (place < 0)
        document_fail(document, node->line,
                      "%s: wrong type: expected true or false, but found '%s'", node->key, text);
    return place % 2 == 1;
}

int64_t node_integer(struct document *document, const struct node *node)
{
    const char *text = node_text(document, node);
    char *end;

    if (!text)
        return 0;
    errno = 0;

    int64_t number = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);

    if (errno || end == text || *end)
        document_fail(document, node->line,
                      "%s: wrong type: expected a whole number, but found '%s'", node->key, text);
    return number;
}

int node_choice(struct document *document, const struct node *node, const char *choices, int absent)
{
    const char *text = node_text(document, node);
    int place = text ? word_place(choices, text) : absent;

    if (text && place < 0) {
        auto_free char *offer = offer_words(choices, text);

        document_fail(document, node->line, "%s: unknown value '%s'%s", node->key, text, offer);
        return absent;
    }
    return place;
}
