#include "blocked/sighting.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fixed_text.h"
#include "base/sys.h"

enum {
    SPARE_DESCRIPTORS = 64,
    LINE_SIZE = 256
};

static int open_file(const struct thread_view *view, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", view->pid, view->tid, name);
    return sys_open(path, O_RDONLY);
}

static int open_to_keep(const struct thread_view *view, const char *name)
{
    int fd = open_file(view, name);
    if (fd < 0 || (uint64_t)fd + SPARE_DESCRIPTORS < sys_limit(RLIMIT_NOFILE))
        return fd;
    sys_close(fd);
    return -1;
}

struct thread_view thread_view_open(pid_t pid, pid_t tid)
{
    struct thread_view view = {pid, tid};
    view.counts = open_to_keep(&view, "schedstat");
    view.place = open_to_keep(&view, "syscall");
    return view;
}

// Returns 0 or an error number.
static int read_line(const struct thread_view *view, int kept, const char *name, char *line)
{
    int fd = kept >= 0 ? kept : open_file(view, name);
    long size = fd < 0 ? fd : sys_read_at(fd, line, LINE_SIZE - 1, 0);
    if (fd >= 0 && fd != kept)
        sys_close(fd);
    line[size > 0 ? size : 0] = '\0';
    return size > 0 ? 0 : size ? (int)-size : ESRCH;
}

static bool read_counts(const struct thread_view *view, struct sighting *sighting)
{
    char line[LINE_SIZE];
    if (read_line(view, view->counts, "schedstat", line))
        return false;
    uint64_t *fields[] = {&sighting->cpu, &sighting->run_delay, &sighting->turns};
    const char *at = line;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++, at += *at == ' ')
        *fields[i] = fixed_text_parse(&at, 10);
    return true;
}

// "running", or the call's number, its arguments if there is one, and then sp and pc.
static void parse_place(char *line, struct sighting *sighting)
{
    char *pc = strrchr(line, ' ');
    if (!pc)
        return;
    *pc = '\0';
    const char *sp = strrchr(line, ' ');
    sighting->system_call = strtol(line, NULL, 10);
    sighting->pc = strtoull(pc + 1, NULL, 16);
    sighting->sp = sp ? strtoull(sp + 1, NULL, 16) : 0;
    sighting->state = sighting->sp ? SIGHTED_ASLEEP : SIGHTED_DEAD;
}

// Anyone may read this much.
static enum sighted_state read_state(const struct thread_view *view)
{
    char line[LINE_SIZE];
    read_line(view, -1, "stat", line);
    const char *name_end = strrchr(line, ')');
    return !name_end || !name_end[1] || strchr("ZX", name_end[2]) ? SIGHTED_DEAD
           : name_end[2] == 'R'                                   ? SIGHTED_RUNNABLE
                                                                  : SIGHTED_ASLEEP;
}

bool thread_view_look(const struct thread_view *view, struct sighting *sighting)
{
    char line[LINE_SIZE];
    *sighting = (struct sighting){.denial = read_line(view, view->place, "syscall", line)};
    if (sighting->denial)
        sighting->state = read_state(view);
    else
        parse_place(line, sighting);
    sighting->time = sys_clock(CLOCK_MONOTONIC);
    return read_counts(view, sighting);
}

void thread_view_drop(struct thread_view *view)
{
    if (view->counts >= 0)
        sys_close(view->counts);
    if (view->place >= 0)
        sys_close(view->place);
}
