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

struct snapshot *snapshot_ref(struct snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void snapshot_unref(struct snapshot *snapshot)
{
    if (snapshot && --snapshot->references == 0)
        arena_free(snapshot->arena);
}
