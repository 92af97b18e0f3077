/* Near names by edit distance, in which swapping two neighbours is one edit. */
#include "util/suggest.h"

#include "util/base.h"

#include <ctype.h>

#define MAX_EDITS 3
#define MAX_LENGTH 128
#define MIN_CONTAINED 3
#define FAR SIZE_MAX

static bool same(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* FAR as soon as it is certain to pass `limit`. `wanted` is at most MAX_LENGTH long. */
static size_t edit_distance(const char *wanted, size_t width, const char *name, size_t limit)
{
    size_t rows[3][MAX_LENGTH + 1];
    size_t i = 0;

    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (; name[i]; i++) {
        const size_t *older = rows[(i + 2) % 3];
        const size_t *old = rows[i % 3];
        size_t *row = rows[(i + 1) % 3];
        size_t least = row[0] = i + 1;

        for (size_t j = 0; j < width; j++) {
            size_t cost = MIN(MIN(old[j + 1], row[j]) + 1, old[j] + !same(name[i], wanted[j]));

            if (i && j && same(name[i], wanted[j - 1]) && same(name[i - 1], wanted[j]))
                cost = MIN(cost, older[j - 1] + 1);
            row[j + 1] = cost;
            least = MIN(least, cost);
        }
        if (least > limit)
            return FAR;
    }
    return rows[i % 3][width] <= limit ? rows[i % 3][width] : FAR;
}

static size_t distance_to(const char *wanted, const char *name)
{
    size_t width = strlen(wanted);
    size_t length = strlen(name);
    size_t limit = MIN(MAX_EDITS, (width + 2) / 4 + (width == 5));
    size_t gap = MAX(width, length) - MIN(width, length);
    size_t distance = FAR;

    if (width <= MAX_LENGTH && gap <= limit)
        distance = edit_distance(wanted, width, name, limit);
    if (distance == FAR && width >= MIN_CONTAINED && strcasestr(name, wanted))
        distance = MAX_EDITS + gap;
    return distance;
}

void suggest_consider(struct suggestions *suggestions, const char *candidate)
{
    size_t distance = distance_to(suggestions->wanted, candidate);
    size_t place = 0;

    if (distance == FAR)
        return;
    for (; place < suggestions->count && suggestions->distances[place] <= distance; place++) {
        if (strcmp(suggestions->names[place], candidate) == 0)
            return;
    }
    if (place == MAX_SUGGESTIONS)
        return;
    suggestions->count = MIN(suggestions->count + 1, MAX_SUGGESTIONS);
    for (size_t i = suggestions->count - 1; i > place; i--) {
        suggestions->names[i] = suggestions->names[i - 1];
        suggestions->distances[i] = suggestions->distances[i - 1];
    }
    suggestions->names[place] = candidate;
    suggestions->distances[place] = distance;
}

char *suggest_text(const struct suggestions *suggestions)
{
    char *text = xstrdup("");

    for (size_t i = 0; i < suggestions->count; i++) {
        bool last = i + 1 == suggestions->count;
        const char *joint = last ? " or '" : ", '";

        text = reconcat(text, text, i ? joint : "; did you mean '", suggestions->names[i],
                        last ? "'?" : "'", NULL);
    }
    return text;
}
