#include "snapshot/namesakes.h"

#include "snapshot/row.h"
#include "util/symbol_name.h"

#include <libiberty/demangle.h>

static bool is_part_of_name(const struct label *label)
{
    return strcmp(label->name, "module") == 0 || strcmp(label->name, "symbol") == 0;
}

/* The compiler makes several of each constructor and destructor, with one signature. */
static bool find_signature(const char *symbol, char signature[NAME_BYTES])
{
    struct name name;

    name_parse(symbol, false, &name);
    return name_signature(&name, signature) && !is_gnu_v3_mangled_ctor(name.raw) &&
           !is_gnu_v3_mangled_dtor(name.raw);
}

static void rename_row(struct arena *arena, struct row *row)
{
    const char *module = row_label(row, "module");
    const char *symbol = row_label(row, "symbol");
    char signature[NAME_BYTES];
    struct label *labels = arena_array(arena, struct label, row->label_count);
    size_t kept = 0;

    if (symbol && find_signature(symbol, signature))
        row->name = arena_strdup(arena, signature);
    else if (symbol && strcmp(symbol, row->name) != 0)
        row->name = arena_printf(arena, "%s[%s]", row->name, symbol);
    if (module)
        row->name = arena_printf(arena, "%s:%s", module, row->name);
    for (size_t i = 0; i < row->label_count; i++) {
        if (!is_part_of_name(&row->labels[i]))
            labels[kept++] = row->labels[i];
    }
    row->labels = labels;
    row->label_count = kept;
}

static bool is_namesake(const struct row *row)
{
    return row->kind == METRIC_METHOD && (row_label(row, "module") || row_label(row, "symbol"));
}

struct snapshot *snapshot_name_namesakes(const struct snapshot *snapshot)
{
    struct snapshot *result = snapshot_like(snapshot);
    struct row *rows = NULL;

    for (size_t i = 0; i < snapshot->row_count; i++) {
        if (!is_namesake(&snapshot->rows[i]))
            continue;
        if (!rows)
            result->rows = rows =
                arena_copy(result->arena, snapshot->rows, snapshot->row_count * sizeof(*rows));
        rename_row(result->arena, &rows[i]);
    }
    return result;
}
