/* A radix sort, which passes over the bits that all keys share. */
#include "dashboard/ranking.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

/* A greater figure has a smaller key. */
static uint64_t key_of(double figure)
{
    uint64_t bits;

    memcpy(&bits, &figure, sizeof(bits));
    return figure < 0 ? bits : ~bits & INT64_MAX;
}

static void sort_by_digit(const uint64_t *keys, int shift, const uint32_t *from, uint32_t *to,
                          size_t count)
{
    uint32_t starts[DIGITS + 1] = {0};

    for (size_t i = 0; i < count; i++)
        starts[(keys[i] >> shift) % DIGITS + 1]++;
    for (size_t digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < count; i++)
        to[starts[(keys[from[i]] >> shift) % DIGITS]++] = from[i];
}

uint32_t *rank_figures(const double *figures, size_t count)
{
    auto_free uint64_t *keys = xmalloc(count * sizeof(*keys));
    auto_free uint32_t *spare = xmalloc(count * sizeof(*spare));
    uint32_t *order = xmalloc(count * sizeof(*order));
    uint64_t unsorted_bits = 0;

    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        keys[i] = key_of(figures[i]);
        unsorted_bits |= keys[i] ^ keys[0];
    }
    while (unsorted_bits) {
        int shift = __builtin_ctzll(unsorted_bits);
        uint32_t *sorted = spare;

        sort_by_digit(keys, shift, order, sorted, count);
        spare = order;
        order = sorted;
        unsorted_bits &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    return order;
}
