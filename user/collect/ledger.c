#include "collect/ledger.h"

#include "collect/labels.h"
#include "text.h"

#include <uthash.h>

/* Room for these from the start keeps most lists where they were made, next to each other. */
#define USUAL_BUCKET_NODES 16

/* One table finds rows, edges, paths and texts; the first byte of a key says which. */
struct ledger_key {
    uint32_t index;
    UT_hash_handle hh;
    char bytes[];
};

enum key_kind {
    KEY_ROW = 1,
    KEY_EDGE,
    KEY_PATH,
    KEY_TEXT,
};

void ledger_init(struct ledger *ledger, struct prober *prober)
{
    *ledger =
        (struct ledger){.prober = prober, .arena = arena_new(), .thread_names = snapshot_new()};
    while (ledger->nodes.count < prober->kernel->control->node_count)
        vec_push(&ledger->nodes, (struct known_node){0});
}

static size_t series_count(const struct tally *tally)
{
    return tally->metric->kind == METRIC_TASK ? SERIES_COUNT : 1;
}

void ledger_free(struct ledger *ledger)
{
    vec_each (row, &ledger->rows) {
        for (size_t i = 0; i < series_count((*row)->tally); i++) {
            vec_free(&(*row)->series[i].nodes);
            vec_free(&(*row)->series[i].buckets);
        }
    }
    vec_each (book, &ledger->books)
        vec_free(&book->rows);
    HASH_CLEAR(hh, ledger->keys);
    vec_free(&ledger->rows);
    vec_free(&ledger->books);
    vec_free(&ledger->nodes);
    vec_free(&ledger->edges);
    vec_free(&ledger->paths);
    snapshot_unref(ledger->thread_names);
    arena_free(ledger->arena);
}

static struct ledger_key *key_find(const struct ledger *ledger, const void *bytes, size_t size)
{
    struct ledger_key *key;

    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it reads words by byte */
    HASH_FIND(hh, ledger->keys, bytes, (unsigned)size, key);
    return key;
}

/* A new key gets the index `next`. */
static struct ledger_key *key_get(struct ledger *ledger, const void *bytes, size_t size,
                                  size_t next)
{
    struct ledger_key *key = key_find(ledger, bytes, size);

    if (!key) {
        key = arena_alloc(ledger->arena, 1, sizeof(*key) + size);
        key->index = (uint32_t)next;
        memcpy(key->bytes, bytes, size);
        HASH_ADD(hh, ledger->keys, bytes, (unsigned)size, key);
    }
    return key;
}

const char *ledger_intern(struct ledger *ledger, const char *text)
{
    auto_free char *key = xasprintf("%c%s", KEY_TEXT, text);

    return key_get(ledger, key, strlen(key) + 1, 0)->bytes + 1;
}

struct book *ledger_book(struct ledger *ledger, const struct tally *tally)
{
    while (ledger->books.count <= tally->id)
        vec_push(&ledger->books, (struct book){0});
    return &ledger->books.items[tally->id];
}

/* `texts` has one for each of the metric's labels. Those in `threads` are thread names. */
static struct kept_row *row_add(struct ledger *ledger, struct tally *tally,
                                const char *const *texts, unsigned threads)
{
    const struct metric_spec *metric = tally->metric;
    struct kept_row *row =
        arena_alloc(ledger->arena, 1, sizeof(*row) + series_count(tally) * sizeof(struct series));
    struct arena *arena = threads ? ledger->thread_names->arena : ledger->arena;
    struct label *labels = arena_array(
        arena, struct label, metric->label_count + tally->needs_module + tally->needs_symbol);
    auto_buffer struct buffer name = {0};

    row->tally = tally;
    row->is_method = metric->kind == METRIC_METHOD;
    row->labels = labels;
    if (tally->needs_module)
        labels[row->label_count++] =
            (struct label){"module", *tally->module ? tally->module : "(executable)"};
    if (tally->needs_symbol)
        labels[row->label_count++] =
            (struct label){"symbol", *tally->symbol ? tally->symbol : tally->name};
    for (size_t i = 0; i < metric->label_count; i++) {
        bool is_thread = threads >> i & 1;

        if (!metric->labels[i].names_method) {
            row->thread_labels |= (uint8_t)(is_thread << row->label_count);
            labels[row->label_count++] =
                (struct label){metric->labels[i].name, is_thread ? arena_strdup(arena, texts[i])
                                                                 : ledger_intern(ledger, texts[i])};
        } else if (!name.size || strcmp(texts[i], OTHER_NAME) != 0) {
            buffer_printf(&name, "%s%s", name.size ? "." : "", texts[i]);
        }
    }
    row->name = name.size ? ledger_intern(ledger, buffer_string(&name)) : tally->name;
    vec_push(&ledger_book(ledger, tally)->rows, row);
    return *vec_push(&ledger->rows, row);
}

struct kept_row *ledger_home(struct ledger *ledger, struct tally *tally)
{
    static const char *const others[MAX_LABELS] = {OTHER_NAME, OTHER_NAME, OTHER_NAME, OTHER_NAME};

    if (!ledger_book(ledger, tally)->home) {
        struct kept_row *row = row_add(ledger, tally, others, 0);

        ledger_book(ledger, tally)->home = row;
    }
    return ledger_book(ledger, tally)->home;
}

struct kept_row *ledger_row(struct ledger *ledger, struct tally *tally, const __u64 *values,
                            unsigned present, size_t limit)
{
    const struct metric_spec *metric = tally->metric;
    auto_buffer struct buffer all = {0};
    auto_buffer struct buffer key = {0};
    size_t starts[MAX_LABELS];
    const char *texts[MAX_LABELS];
    unsigned threads = 0;
    uint64_t thread = 0;
    bool is_other = true;

    buffer_putc(&key, KEY_ROW);
    buffer_add(&key, &tally->id, sizeof(tally->id));
    for (size_t i = 0; i < metric->label_count; i++) {
        bool is_thread =
            present >> i & 1 && tally->types[i] == TYPE_THREAD && values[i] != TEXT_OTHER;

        starts[i] = all.size;
        if (!(present >> i & 1))
            buffer_puts(&all, UNKNOWN_LABEL);
        else if (!label_text(ledger->prober, &metric->labels[i], tally->types[i], values[i], &all))
            return NULL;
        buffer_putc(&all, 0);
        is_other &= strcmp(all.bytes + starts[i], OTHER_NAME) == 0;
        threads |= (unsigned)is_thread << i;
        thread = is_thread ? values[i] : thread;
        /* A thread keeps its row when it is renamed. */
        if (is_thread)
            buffer_add(&key, &thread, sizeof(thread));
        else
            buffer_add(&key, all.bytes + starts[i], all.size - starts[i]);
    }

    const struct ledger_key *known = key_find(ledger, key.bytes, key.size);

    if (known)
        return ledger->rows.items[known->index];
    if (is_other || ledger_book(ledger, tally)->rows.count >= limit)
        return ledger_home(ledger, tally);
    for (size_t i = 0; i < metric->label_count; i++)
        texts[i] = all.bytes + starts[i];
    key_get(ledger, key.bytes, key.size, ledger->rows.count);

    struct kept_row *row = row_add(ledger, tally, texts, threads);

    row->thread = thread;
    return row;
}

static uint32_t path_get(struct ledger *ledger, uint32_t parent, const struct kept_row *row)
{
    const uint64_t key[] = {KEY_PATH, parent, (uintptr_t)row};
    uint32_t index = key_get(ledger, key, sizeof(key), ledger->paths.count)->index;

    if (index == ledger->paths.count)
        vec_push(&ledger->paths, (struct kept_path){parent, row});
    return index;
}

static uint32_t edge_get(struct ledger *ledger, const struct kept_row *caller,
                         const struct kept_row *callee)
{
    const uint64_t key[] = {KEY_EDGE, (uintptr_t)caller, (uintptr_t)callee};
    uint32_t index = key_get(ledger, key, sizeof(key), ledger->edges.count)->index;

    if (index == ledger->edges.count)
        vec_push(&ledger->edges, (struct kept_edge){caller, callee});
    return index;
}

static struct known_node learn_call(struct ledger *ledger, const struct node_key *key)
{
    const struct known_node *caller = &ledger->nodes.items[key->owner];
    struct kept_row *row = ledger->nodes.items[key->labels[0]].row;
    uint32_t parent = !key->owner              ? NO_PATH
                      : key->kind == NODE_PATH ? caller->path
                                               : path_get(ledger, NO_PATH, NULL);

    if (!row)
        return (struct known_node){0};
    return (struct known_node){
        .row = row,
        .series = row->is_method ? row->series : NULL,
        .path = path_get(ledger, parent, row),
        .edge = key->owner ? edge_get(ledger, caller->row, row) : NO_EDGE,
    };
}

static void add_buckets(struct series *series, struct bucket_node added)
{
    if (!series->buckets.capacity) {
        series->buckets.items = xmalloc(USUAL_BUCKET_NODES * sizeof(added));
        series->buckets.capacity = USUAL_BUCKET_NODES;
    }

    struct bucket_node *place = vec_push(&series->buckets, added);

    for (; place > series->buckets.items && place[-1].part > added.part; place--)
        place[0] = place[-1];
    *place = added;
}

static bool learn_node(struct ledger *ledger, const struct node_key *key)
{
    const struct tallies *tallies = &ledger->prober->catalog.tallies;
    uint32_t id = (uint32_t)ledger->nodes.count;
    struct known_node node = {.path = NO_PATH, .edge = NO_EDGE};

    if (key->kind == NODE_PATH || key->kind == NODE_EDGE) {
        node = learn_call(ledger, key);
    } else if (key->kind == NODE_BUCKETS) {
        node.row = ledger->nodes.items[key->owner].row;
        add_buckets(ledger->nodes.items[key->owner].series, (struct bucket_node){key->part, id});
    } else if (key->kind == NODE_SERIES) {
        node.row = ledger->nodes.items[key->owner].row;
        node.series = &node.row->series[key->part];
    } else {
        struct tally *tally = tallies->all.items[key->owner];

        node.row = key->kind == NODE_HOME
                       ? ledger_home(ledger, tally)
                       : ledger_row(ledger, tally, key->labels, key->part, SIZE_MAX);
        if (!node.row)
            return false;
        node.series = node.row->series;
    }
    if (node.series)
        vec_push(&node.series->nodes, id);
    vec_push(&ledger->nodes, node);
    return true;
}

static void learn_name(const struct ledger *ledger, struct kept_row *row)
{
    struct arena *arena = ledger->thread_names->arena;
    struct label *labels = arena_copy(arena, row->labels, row->label_count * sizeof(*labels));
    auto_buffer struct buffer text = {0};
    bool is_whole = label_text(ledger->prober, NULL, TYPE_THREAD, row->thread, &text);

    for (size_t i = 0; i < row->label_count; i++) {
        if (row->thread_labels >> i & 1)
            labels[i].value =
                arena_strdup(arena, is_whole ? buffer_string(&text) : labels[i].value);
    }
    row->labels = labels;
}

static void learn_names(struct ledger *ledger)
{
    struct snapshot *old_names = ledger->thread_names;

    ledger->thread_names = snapshot_new();
    vec_each (row, &ledger->rows) {
        if ((*row)->thread_labels)
            learn_name(ledger, *row);
    }
    snapshot_unref(old_names);
}

bool ledger_learn(struct ledger *ledger)
{
    const struct kernel *kernel = ledger->prober->kernel;
    uint32_t count = MIN(kernel->control->node_count, kernel->sizes.nodes);
    uint32_t renames = kernel->control->renames;

    if (renames != ledger->renames_seen)
        learn_names(ledger);
    ledger->renames_seen = renames;
    while (ledger->nodes.count < count) {
        const struct node *node = &kernel->nodes[ledger->nodes.count];

        if (!__atomic_load_n(&node->ready, __ATOMIC_ACQUIRE) || !learn_node(ledger, &node->key))
            return false;
    }
    return true;
}

void ledger_place_calls(struct ledger *ledger, struct known_node *node)
{
    node->path = path_get(ledger, path_get(ledger, NO_PATH, NULL), node->row);
    node->edge = edge_get(ledger, NULL, node->row);
}
