/* Finds and reads lines. */
#include "recording/lines.h"

#include "util/log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define WINDOW_SIZE (1 << 17)
#define BOM "\xef\xbb\xbf"

struct lines {
    int fd;
    int error;
    off_t size;
    off_t start; /* of the window */
    off_t end;
    char window[WINDOW_SIZE];
};

static int spool(struct lines *lines)
{
    const char *directory = getenv("TMPDIR");
    auto_close int input = lines->fd;

    if (!directory || !*directory)
        directory = P_tmpdir;
    lines->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    for (lines->size = 0; lines->fd >= 0;) {
        ssize_t size = read(input, lines->window, WINDOW_SIZE);

        if (size <= 0)
            return size ? fail(-EIO, "cannot read the recording: %m") : 0;
        errno = ENOSPC;
        if (write(lines->fd, lines->window, (size_t)size) != size)
            break;
        lines->size += size;
    }
    return fail(-EIO, "cannot keep a piped recording in %s: %m; set TMPDIR", directory);
}

static int open_file(struct lines *lines, const char *path)
{
    struct stat status;

    lines->fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (lines->fd < 0 || fstat(lines->fd, &status))
        return fail(-EIO, "cannot read %s: %m%s", path,
                    errno == EACCES ? "; a recording is private to the user who made it" : "");
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return spool(lines);
    if (!S_ISREG(status.st_mode))
        return fail(-EIO, "%s is a %s; name a file written by -o json:FILE", path,
                    S_ISDIR(status.st_mode) ? "directory" : "device");
    lines->size = status.st_size;
    return 0;
}

int lines_open(const char *path, struct lines **lines)
{
    struct lines *opened = xcalloc(1, sizeof(*opened));
    int error = open_file(opened, path);

    if (error)
        lines_close(opened);
    else
        *lines = opened;
    return error;
}

void lines_close(struct lines *lines)
{
    if (lines)
        cleanup_close(&lines->fd);
    free(lines);
}

off_t lines_size(const struct lines *lines)
{
    return lines->size;
}

int lines_error(const struct lines *lines)
{
    return lines->error;
}

/* Brings the byte at `offset` into the window, with `behind` bytes before it if it has to read. */
static const char *view(struct lines *lines, off_t offset, off_t behind)
{
    if (offset < 0 || offset >= lines->size)
        return NULL;
    if (offset < lines->start || offset >= lines->end) {
        lines->start = MAX(offset - behind, 0);

        ssize_t size = pread(lines->fd, lines->window, WINDOW_SIZE, lines->start);

        lines->end = MIN(lines->start + MAX(size, 0), lines->size);
        if (offset >= lines->end) {
            lines->error = size < 0 ? -errno : -ENODATA;
            return NULL;
        }
    }
    return lines->window + (offset - lines->start);
}

bool lines_next(struct lines *lines, struct span *span)
{
    off_t end = span->end;

    for (const char *at; (at = view(lines, end, 0)); end = lines->end) {
        const char *newline = memchr(at, '\n', (size_t)(lines->end - end));

        if (newline) {
            end += newline + 1 - at;
            break;
        }
    }
    if (end == span->end)
        return false;
    *span = (struct span){span->end, end};
    return true;
}

bool lines_previous(struct lines *lines, struct span *span)
{
    off_t start = span->start - 1; /* the previous line's own newline */

    if (start < 0)
        return false;
    for (; view(lines, start - 1, WINDOW_SIZE - 1); start = lines->start) {
        const char *newline = memrchr(lines->window, '\n', (size_t)(start - lines->start));

        if (newline) {
            start = lines->start + (newline + 1 - lines->window);
            break;
        }
    }
    *span = (struct span){start, span->start};
    return true;
}

void lines_read(struct lines *lines, struct span span, size_t limit, struct buffer *text)
{
    off_t end = span.start + (off_t)MIN((size_t)(span.end - span.start), limit);
    const char *at;

    text->size = 0;
    for (off_t offset = span.start; offset < end && (at = view(lines, offset, 0));
         offset = lines->end)
        buffer_add(text, at, (size_t)(MIN(end, lines->end) - offset));

    char *bytes = buffer_string(text);
    size_t skipped = strncmp(bytes, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;

    skipped += strspn(bytes + skipped, " \t\r\n");
    text->size -= skipped;
    if (skipped)
        memmove(bytes, bytes + skipped, text->size + 1);
}

char lines_last_byte(struct lines *lines, struct span span)
{
    const char *at;

    for (off_t offset = span.end - 1; offset >= span.start && (at = view(lines, offset, BUFSIZ));
         offset--)
        if (!isspace((unsigned char)*at))
            return *at;
    return 0;
}

size_t lines_number(struct lines *lines, struct span span)
{
    size_t number = 1;

    for (struct span at = {0}; lines_next(lines, &at) && at.end <= span.start;)
        number++;
    return number;
}
