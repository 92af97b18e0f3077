/* Keeps names apart that a format had to change, in the same way on every host. */
#pragma once

#include "util/buffer.h"

#define FINGERPRINT_SIZE 8

/* Appends hexadecimal digits that depend on all of `raw`. */
void fingerprint_append(struct buffer *out, const char *raw);
