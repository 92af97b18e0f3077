#include "snapshot/snapshot.h"

#include <math.h>

struct snapshot *snapshot_new(void)
{
    struct arena *arena = arena_new();
    struct snapshot *snapshot = arena_array(arena, struct snapshot, 1);

    snapshot->arena = arena;
    snapshot->references = 1;
    snapshot->budget_percent = NAN;
    return snapshot;
}

struct snapshot *snapshot_like(const struct snapshot *model)
{
    struct arena *arena = arena_new();
    struct snapshot *snapshot = arena_copy(arena, model, sizeof(*model));

    snapshot->arena = arena;
    snapshot->references = 1;
    snapshot->source = NULL;
    return snapshot;
}

struct snapshot *snapshot_ref(struct snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void snapshot_unref(struct snapshot *snapshot)
{
    while (snapshot && --snapshot->references == 0) {
        struct snapshot *source = snapshot->source;

        arena_free(snapshot->arena);
        snapshot = source;
    }
}

void cleanup_snapshot(struct snapshot **snapshot)
{
    snapshot_unref(*snapshot);
}
