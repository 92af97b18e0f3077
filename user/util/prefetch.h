/* Asks for memory that will be read soon. */
#pragma once

#include <stddef.h>

#define CACHE_LINE 64

/* Always inlined, since GCC may drop a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)start + offset);
    if (size)
        __builtin_prefetch((const char *)start + size - 1);
}
