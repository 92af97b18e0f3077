/* The parts of `utally doctor`. */
#pragma once

#include <sys/types.h>

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE, /* utally works, with a limit */
    VERDICT_FAIL,
    VERDICT_MORE, /* continues the line before */
};

/* Prints one line of the report. The texts may be the target's. */
void doctor_say(enum verdict verdict, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints the section on a process. Fails, with the cause, if it cannot be probed. */
int doctor_examine(pid_t pid);
