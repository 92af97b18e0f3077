#include "util/arena.h"

#include "util/base.h"

#include <obstack.h>
#include <stdarg.h>
#include <stdio.h>

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free
#define CHUNK_SIZE (64 * 1024 - 64)

struct arena {
    struct obstack stack;
};

struct arena *arena_new(void)
{
    struct arena *arena = xmalloc(sizeof(*arena));

    obstack_begin(&arena->stack, CHUNK_SIZE);
    return arena;
}

void arena_free(struct arena *arena)
{
    if (arena)
        obstack_free(&arena->stack, NULL);
    free(arena);
}

void *arena_take(struct arena *arena, size_t count, size_t size)
{
    int bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        xmalloc_failed(count * size);
    return obstack_alloc(&arena->stack, bytes);
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return memset(arena_take(arena, count, size), 0, count * size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    return size ? memcpy(arena_take(arena, 1, size), bytes, size) : NULL;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    obstack_vprintf(&arena->stack, format, arguments);
    va_end(arguments);
    obstack_1grow(&arena->stack, '\0');
    return obstack_finish(&arena->stack);
}
