#include "cli/command.h"

#include <malloc.h>

int main(int argc, char **argv)
{
    /* Each report takes and frees the same memory, which should not go back to the kernel between.
     */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    return command_dispatch(argc, argv);
}
