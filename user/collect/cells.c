#include "collect/cells.h"

#include "util/prefetch.h"

#include <bpf/bpf.h>
#include <errno.h>

#define BATCH_BYTES (256 * 1024)

/* The first two cells are one 128-bit number. A count of calls, never near 2^64, carries nothing.
 */
static void cells_add(struct cells *restrict into, const struct cells *restrict from)
{
    for (size_t i = 0; i < NODE_CELLS; i++)
        into->cell[i] += from->cell[i];
    into->cell[CELL_SUM_HIGH] += into->cell[CELL_SUM_LOW] < from->cell[CELL_SUM_LOW];
}

static void cells_subtract(struct cells *from, const struct cells *amount)
{
    from->cell[CELL_SUM_HIGH] -= from->cell[CELL_SUM_LOW] < amount->cell[CELL_SUM_LOW];
    for (size_t i = 0; i < NODE_CELLS; i++)
        from->cell[i] -= amount->cell[i];
}

static void *allocate_lines(size_t size)
{
    void *lines = aligned_alloc(CACHE_LINE, size);

    if (!lines)
        xmalloc_failed(size);
    return lines;
}

static void add_up_page(struct cells *totals, size_t count, const struct cell_page *pages,
                        size_t copies)
{
    memcpy(totals, pages->nodes, count * sizeof(*totals));
    for (size_t copy = 1; copy < copies; copy++) {
        for (size_t n = 0; n < count; n++)
            cells_add(&totals[n], &pages[copy].nodes[n]);
    }
}

/* `copies` is the number of values that the map holds for each key. */
static void read_map(int map, size_t copies, struct cells *totals, size_t count)
{
    size_t page_count = howmany(count, PAGE_NODES);
    size_t batch = MIN(MAX(BATCH_BYTES / sizeof(struct cell_page) / copies, 1), page_count);
    auto_free struct cell_page *pages = allocate_lines(batch * copies * sizeof(*pages));
    auto_free uint32_t *keys = xmalloc(batch * sizeof(*keys));
    uint32_t cursor = 0;

    for (size_t first = 0; first < page_count; first += batch) {
        uint32_t got = (uint32_t)MIN(batch, page_count - first);

        /* Other than at the end of an array, it fails only when the kernel has no buffer for it. */
        if (bpf_map_lookup_batch(map, first ? &cursor : NULL, &cursor, keys, pages, &got, NULL) ==
            -ENOMEM)
            xmalloc_failed(copies * sizeof(*pages));
        for (size_t i = 0; i < got; i++) {
            size_t node = (first + i) * PAGE_NODES;

            add_up_page(&totals[node], MIN(PAGE_NODES, count - node), &pages[i * copies], copies);
        }
    }
}

void cells_read(struct cell_reader *reader, uint32_t count)
{
    const struct kernel *kernel = reader->kernel;
    uint32_t per_cpu = MIN(count, kernel->control->per_cpu_nodes);

    /* Only the pages in use take memory, and no growth has to fault them in again. */
    if (!reader->totals)
        reader->totals = allocate_lines(kernel->sizes.nodes * sizeof(struct cells));
    read_map(kernel->maps.cpu_cells, kernel->cpu_count, reader->totals, per_cpu);
    read_map(kernel->maps.shared_cells, 1, reader->totals + per_cpu, count - per_cpu);
    for (size_t node = 0; node < reader->baselines.count; node++)
        cells_subtract(&reader->totals[node], &reader->baselines.items[node]);
}

void cells_reset(struct cell_reader *reader, uint32_t node)
{
    while (reader->baselines.count <= node)
        vec_push(&reader->baselines, (struct cells){0});
    cells_add(&reader->baselines.items[node], &reader->totals[node]);
}

void cells_free(struct cell_reader *reader)
{
    free(reader->totals);
    vec_free(&reader->baselines);
}

struct cpu_counters cells_read_counters(const struct kernel *kernel)
{
    auto_free struct cpu_counters *cpus = xcalloc(kernel->cpu_count, sizeof(*cpus));
    struct cpu_counters total = {0};

    bpf_map_lookup_elem(kernel->maps.counters, &(uint32_t){0}, cpus);
    for (size_t cpu = 0; cpu < kernel->cpu_count; cpu++) {
        total.spent_ns += cpus[cpu].spent_ns;
        for (size_t cause = 0; cause < LOSS_COUNT; cause++)
            total.losses[cause] += cpus[cpu].losses[cause];
    }
    return total;
}
