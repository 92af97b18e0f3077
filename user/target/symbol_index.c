/* Searching by address, through a sorted index of the functions in every table. */
#include "target/dynamic.h"
#include "target/symbols.h"
#include "target/unwind.h"

#define DIGIT_BITS 11
#define DIGIT_COUNT (1U << DIGIT_BITS)
#define MAX_ENCLOSED 8 /* functions that may start inside another */

struct indexed_function {
    uint64_t address;
    uint32_t index;
    enum table_kind table;
};

/* A radix sort: qsort would take most of the time of finding one function among 100,000. */
static struct indexed_function *sort_by_address(struct indexed_function *items, size_t count)
{
    struct indexed_function *spare = xmalloc((count + 1) * sizeof(*spare));
    uint64_t varying = 0;

    for (size_t i = 0; i < count; i++)
        varying |= items[i].address ^ items[0].address;
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        struct indexed_function *sorted = spare;
        uint32_t starts[DIGIT_COUNT + 1] = {0};

        for (size_t i = 0; i < count; i++)
            starts[(items[i].address >> shift) % DIGIT_COUNT + 1]++;
        for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            sorted[starts[(items[i].address >> shift) % DIGIT_COUNT]++] = items[i];
        spare = items;
        items = sorted;
    }
    free(spare);
    return items;
}

static void build_index(struct module *module)
{
    struct indexed_function *items;
    size_t capacity = 1;
    size_t count = 0;
    struct entry entry;

    for (enum table_kind kind = 0; kind < TABLE_COUNT; kind++)
        capacity += symbols_count(module, kind);
    items = xcalloc(capacity, sizeof(*items));
    for (enum table_kind kind = 0; kind < TABLE_COUNT; kind++) {
        for (uint32_t i = 0, end = symbols_count(module, kind); i < end; i++) {
            if (symbols_read(module, kind, i, &entry) && entry.type <= ENTRY_INDIRECT)
                items[count++] = (struct indexed_function){entry.address, i, kind};
        }
    }
    module->symbols.by_address = sort_by_address(items, count);
    module->symbols.function_count = count;
}

/* How many functions start at or before `address`. */
static size_t functions_up_to(struct module *module, uint64_t address)
{
    size_t low = 0;
    size_t high;

    if (!module->symbols.by_address)
        build_index(module);
    high = module->symbols.function_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (module->symbols.by_address[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t symbols_starting_at(struct module *module, uint64_t address,
                           struct entry entries[MAX_ALIASES])
{
    size_t count = 0;

    for (size_t i = functions_up_to(module, address - 1);
         i < module->symbols.function_count && count < MAX_ALIASES; i++) {
        const struct indexed_function *function = &module->symbols.by_address[i];

        if (function->address != address)
            break;
        count += symbols_read(module, function->table, function->index, &entries[count]);
    }
    return count;
}

static uint64_t guess_size(struct module *module, uint64_t address)
{
    size_t next = functions_up_to(module, address);
    uint64_t end = unwind_next_start(module, address);
    struct extent extent;

    if (unwind_extent_at(module, address, &extent))
        return extent.size - (address - extent.address);
    if (next < module->symbols.function_count)
        end = MIN(end, module->symbols.by_address[next].address);
    vec_each (section, &module->image->sections) {
        if ((section->header.sh_flags & SHF_EXECINSTR) &&
            address - section->header.sh_addr < section->header.sh_size)
            end = MIN(end, section->header.sh_addr + section->header.sh_size);
    }
    return end - address;
}

/* 0 only if the symbol is not in the file's code. */
static uint64_t size_of(struct module *module, const struct entry *entry)
{
    uint64_t size = entry->size ? entry->size : guess_size(module, entry->address);

    if (!image_is_code(module->image, entry->address))
        return 0;
    return MIN(size, image_at(module->image, entry->address).size);
}

/* The lower the better. In order: with a size, global, plain, current, exported, short. */
static uint64_t obscurity(struct module *module, const struct entry *entry)
{
    size_t length = strnlen(entry->name, NAME_BYTES);
    const char *at = memchr(entry->name, '@', length);
    bool is_old = at && at[1] != '@';
    uint64_t score;

    if (entry->table == TABLE_DYNAMIC)
        dynamic_version(module, entry->index, &is_old);
    score = !entry->size;
    score = score << 1 | entry->is_local;
    score = score << 8 | MIN(strspn(entry->name, "_"), UINT8_MAX);
    score = score << 1 | is_old;
    score = score << 1 | (entry->table != TABLE_DYNAMIC);
    return score << 16 | length;
}

bool symbols_is_better_known(struct module *module, const struct entry *a, const struct entry *b)
{
    uint64_t of_a = obscurity(module, a);
    uint64_t of_b = obscurity(module, b);

    return of_a != of_b ? of_a < of_b : strncmp(a->name, b->name, NAME_BYTES) < 0;
}

static bool best_starting_at(struct module *module, uint64_t address, struct entry *best)
{
    struct entry aliases[MAX_ALIASES];
    size_t count = symbols_starting_at(module, address, aliases);

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || symbols_is_better_known(module, &aliases[i], best))
            *best = aliases[i];
    }
    return count;
}

bool symbols_function_at(struct module *module, uint64_t address, struct entry *entry)
{
    size_t before = functions_up_to(module, address);

    for (int i = 0; before && i < MAX_ENCLOSED; i++) {
        uint64_t start = module->symbols.by_address[before - 1].address;

        if (!start || !best_starting_at(module, start, entry))
            break;
        entry->size = size_of(module, entry);
        if (address - start < entry->size)
            return true;
        before = functions_up_to(module, start - 1);
    }
    return false;
}

struct symbol symbols_describe(struct module *module, const struct entry *entry)
{
    struct name name;

    symbols_parse_name(module, entry, &name);
    return (struct symbol){
        .raw = module_intern(module, name.raw),
        .name = module_intern(module, name.source),
        .address = entry->address,
        .size = size_of(module, entry),
        .is_clone = name.is_clone,
        .is_part = name.is_part,
        .is_cold = name.is_cold,
    };
}

bool module_function_at(struct module *module, uint64_t address, struct symbol *function)
{
    struct extent extent;
    struct entry entry;

    if (symbols_function_at(module, address, &entry))
        *function = symbols_describe(module, &entry);
    else if (unwind_extent_at(module, address, &extent))
        *function = (struct symbol){.address = extent.address, .size = extent.size};
    else
        return false;
    return true;
}
