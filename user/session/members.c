#include "session/members.h"

static int find_in_cgroup(const char *path, bool at_start, struct members *members)
{
    auto_free char *directory = process_cgroup_directory(path);
    struct stat status;

    if (directory && stat(directory, &status) == 0)
        members->cgroup_id = status.st_ino;
    if (!members->cgroup_id && !at_start)
        return 0;
    return process_find_in_cgroup(path, &members->pids);
}

int members_find(const struct session_options *options, const pid_list *ancestors, bool at_start,
                 struct members *members)
{
    *members = (struct members){0};
    if (options->name)
        return process_find_by_name(options->name, &members->pids);
    if (options->cgroup)
        return find_in_cgroup(options->cgroup, at_start, members);
    for (size_t i = 0; !options->no_follow && i < ancestors->count; i++)
        process_find_descendants(ancestors->items[i], &members->pids);
    return 0;
}

bool pids_hold(const pid_list *pids, pid_t pid)
{
    vec_each (item, pids) {
        if (*item == pid)
            return true;
    }
    return false;
}
