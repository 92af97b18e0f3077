/* Keeps a launched command off the dashboard's terminal, and shows what it wrote afterwards. */
#pragma once

#include <stdio.h>

struct held_output {
    FILE *file;
    int terminals[3]; /* the standard descriptors that were terminals, or -1 */
};

/* Until held_output_end, a command that is started reads /dev/null and writes to a file. */
int held_output_begin(struct held_output *held);
void held_output_end(struct held_output *held);
/* Prints it on standard output and frees it. Does nothing if `held` is all zeros. */
void held_output_show(struct held_output *held);
