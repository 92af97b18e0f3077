/* The lines of a file, found by offset in either direction through a window of fixed size. */
#pragma once

#include "util/buffer.h"

#include <sys/types.h>

/* From a line's first byte to just past its newline. All zeros stands before the first line. */
struct span {
    off_t start;
    off_t end;
};

struct lines;

/* "-" is standard input. What cannot seek is first copied to a temporary file. */
int lines_open(const char *path, struct lines **lines);
void lines_close(struct lines *lines);
/* As it was when opened: a recording may still be growing. */
off_t lines_size(const struct lines *lines);
/* 0, or -errno once a read has failed. The file then seems to end there. */
int lines_error(const struct lines *lines);

bool lines_next(struct lines *lines, struct span *span);
bool lines_previous(struct lines *lines, struct span *span);
/* Replaces the contents of `text` by the line's first `limit` bytes, less a BOM and blanks. */
void lines_read(struct lines *lines, struct span span, size_t limit, struct buffer *text);
/* The line's last byte that is not blank, or 0. */
char lines_last_byte(struct lines *lines, struct span span);
/* Counting from 1. It reads the file up to there. */
size_t lines_number(struct lines *lines, struct span span);
