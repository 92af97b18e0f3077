#include "cli/top/held_output.h"

#include "util/base.h"
#include "util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int held_output_begin(struct held_output *held)
{
    auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing < 0 || !(held->file = tmpfile()))
        return fail(-EIO, "cannot make a file in /tmp for the command's output: %m");
    fcntl(fileno(held->file), F_SETFL, O_APPEND);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        held->terminals[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
        if (held->terminals[fd] >= 0)
            dup2(fd == STDIN_FILENO ? nothing : fileno(held->file), fd);
    }
    return 0;
}

void held_output_end(struct held_output *held)
{
    for (int fd = STDIN_FILENO; held->file && fd <= STDERR_FILENO; fd++) {
        if (held->terminals[fd] >= 0)
            dup2(held->terminals[fd], fd);
        cleanup_close(&held->terminals[fd]);
    }
}

void held_output_show(struct held_output *held)
{
    char bytes[BUFSIZ];
    size_t size;

    if (!held->file)
        return;
    rewind(held->file);
    while ((size = fread(bytes, 1, sizeof(bytes), held->file)) && fwrite(bytes, size, 1, stdout))
        ;
    (void)fclose(held->file);
}
