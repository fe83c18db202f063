#include "blocked/census.h"

#include <dirent.h>

#include "base/sys.h"
#include "external/procfs.h"

enum {
    MAX_PROBES = 512
};

struct census census_open(pid_t first)
{
    return (struct census){sys_open("/proc/loadavg", O_RDONLY), first - 1};
}

bool census_read(pid_t tid, struct newborn *newborn)
{
    char status[SYS_LEAST_PAGE];
    procfs_read(tid, "status", status, sizeof status);
    pid_t own = (pid_t)procfs_status_last(status, "\nNSpid:", 0);
    *newborn = (struct newborn){tid, (pid_t)procfs_status_last(status, "\nTgid:", 0),
                                (pid_t)procfs_status_last(status, "\nPPid:", 0), own ? own : tid};
    return newborn->pid;
}

static bool probe(pid_t tid, census_visitor *visit, void *context)
{
    struct newborn newborn;
    bool exists = census_read(tid, &newborn);
    if (exists)
        visit(context, &newborn);
    return exists;
}

bool census_take_new(struct census *census, census_visitor *visit, void *context)
{
    VECTOR_EACH(tid, &census->late)
        probe(*tid, visit, context);
    census->late.count = 0;
    char line[128] = "";
    sys_read_at(census->load_average, line, sizeof line - 1, 0);
    const char *field = strrchr(line, ' ');
    pid_t first = census->last + 1;
    census->last = field ? (pid_t)strtol(field, NULL, 10) : census->last;
    if (census->last < first - 1 || census->last - first > MAX_PROBES) // they wrap around
        return false;
    for (pid_t tid = first; tid <= census->last; tid++)
        if (!probe(tid, visit, context))
            *VECTOR_ADD(&census->late) = tid;
    return true;
}

void census_take_all(struct census *census, census_visitor *visit, void *context)
{
    SCOPED(map) before = census->listed;
    census->listed = (struct map){0};
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        map_intern(&census->listed, 0, (uint64_t)pid, 0);
        if (pid && map_find(&before, 0, (uint64_t)pid) == NONE)
            probe(pid, visit, context);
    }
    if (all)
        closedir(all);
}

void census_drop(struct census *census)
{
    if (census->load_average >= 0)
        sys_close(census->load_average);
    VECTOR_FREE(&census->late);
    map_drop(&census->listed);
}
