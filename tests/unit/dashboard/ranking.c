/* The order of figures. */
#include "dashboard/ranking.h"

#include "support/support.h"

#include <math.h>

static void expect_ranked(const double *figures, size_t count)
{
    auto_free uint32_t *order = rank_figures(figures, count);

    for (size_t i = 1; i < count; i++) {
        double above = figures[order[i - 1]];
        double below = figures[order[i]];

        cr_assert(above > below || (above == below && order[i - 1] < order[i]),
                  "%g is ranked above %g", above, below);
    }
}

Test(ranking, takes_any_sign_and_size_and_keeps_equals_in_order)
{
    const double figures[] = {-0.0,      3,  0,      -1e300, INFINITY, 0.1, -2.5,   3,
                              -INFINITY, -2, 5e-324, 1e18,   -0.0,     0,   -5e-324};

    expect_ranked(figures, ARRAY_SIZE(figures));
}

Test(ranking, tells_figures_apart_by_any_bit)
{
    double figures[4096];

    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        figures[i] = (i % 3 ? 1 : -1) * (1 + ldexp((double)(i * 7 % 11), -(int)(i % 53)));
    expect_ranked(figures, ARRAY_SIZE(figures));
}
