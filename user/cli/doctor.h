/* The parts of `utally doctor`. */
#pragma once

#include <sys/types.h>

enum grade {
    GRADE_OK,
    GRADE_NOTE, /* utally works, with a limit */
    GRADE_FAIL,
    GRADE_MORE, /* continues the line before */
};

/* Prints one line of the report. The texts may be the target's. */
void doctor_say(enum grade grade, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints the section on a process. Fails, with the cause, if it cannot be probed. */
int doctor_examine(pid_t pid);
