/* Memory that is freed all at once. */
#pragma once

#include <stddef.h>

struct arena;

struct arena *arena_new(void);
void arena_free(struct arena *arena);

/* Returns memory that the caller must fill. */
void *arena_take(struct arena *arena, size_t count, size_t size);
/* Returns zeroed memory. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define arena_array(arena, type, count) ((type *)arena_alloc((arena), (count), sizeof(type)))
