#include "collect/listing.h"

static size_t group_place(const struct spec *spec, const struct group_spec *group)
{
    size_t place = 0;

    while (spec->groups.items[place] != group)
        place++;
    return place;
}

static int compare_tallies(const void *left, const void *right, void *spec)
{
    const struct tally *a = *(struct tally *const *)left;
    const struct tally *b = *(struct tally *const *)right;

    if (a->group != b->group)
        return group_place(spec, a->group) < group_place(spec, b->group) ? -1 : 1;
    if (a->metric != b->metric)
        return a->metric < b->metric ? -1 : 1;
    if (a->eldest != b->eldest)
        return a->eldest < b->eldest ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void add_tallies(struct listing *listing, const struct catalog *catalog)
{
    while (listing->tallies.count + 1 < catalog->tallies.published) {
        struct tally *next = catalog->tallies.all.items[listing->tallies.count + 1];

        vec_push(&listing->tallies, next);
        if (!next->metric->label_count)
            vec_push(&listing->waiting, next);
    }
    qsort_r(listing->tallies.items, listing->tallies.count, sizeof(struct tally *), compare_tallies,
            (void *)catalog->resolver.spec);
}

static void add_homes(struct listing *listing, struct ledger *ledger)
{
    size_t left = 0;

    vec_each (tally, &listing->waiting) {
        if ((*tally)->is_attached)
            ledger_home(ledger, *tally);
        else
            listing->waiting.items[left++] = *tally;
    }
    listing->waiting.count = left;
}

void listing_update(struct listing *listing, struct ledger *ledger)
{
    const struct catalog *catalog = &ledger->prober->catalog;
    bool has_new_tallies = listing->tallies.count + 1 < catalog->tallies.published;

    if (has_new_tallies)
        add_tallies(listing, catalog);
    add_homes(listing, ledger);
    if (!has_new_tallies && listing->rows.count == ledger->rows.count)
        return;
    listing->rows.count = 0;
    vec_each (tally, &listing->tallies) {
        const struct book *book = ledger_book(ledger, *tally);

        vec_each (row, &book->rows)
            vec_push(&listing->rows, *row);
    }
}

void listing_free(struct listing *listing)
{
    vec_free(&listing->rows);
    vec_free(&listing->tallies);
    vec_free(&listing->waiting);
}
