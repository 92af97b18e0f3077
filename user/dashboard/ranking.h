/* Sorts by a figure, in time linear in the number of things sorted. */
#pragma once

#include "util/base.h"

/* Gives the indexes of `figures`, none of which is NAN, with the greatest first and equal ones in
 * their own order. The caller frees the result. */
uint32_t *rank_figures(const double *figures, size_t count);
