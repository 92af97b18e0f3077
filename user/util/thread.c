#include "util/thread.h"

#include <signal.h>

int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (stack_size)
        pthread_attr_setstacksize(&attributes, stack_size);

    int error = pthread_create(thread, &attributes, run, context);

    pthread_attr_destroy(&attributes);
    return -error;
}
