#include "agent/kernel.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/fixed_text.h"
#include "base/sys.h"

static bool is_at_least(uint64_t major, uint64_t minor)
{
    struct utsname names = {0};
    SYS(SYS_uname, &names);
    const char *at = names.release;
    uint64_t running_major = fixed_text_parse(&at, 10);
    at += *at == '.';
    return running_major > major || (running_major == major && fixed_text_parse(&at, 10) >= minor);
}

bool kernel_has_safe_sigtrap(void)
{
    return is_at_least(6, 1);
}

bool kernel_defers_sigtrap(void)
{
    return is_at_least(6, 11);
}

bool kernel_samples_inherited_counts(void)
{
    return is_at_least(6, 12);
}

bool kernel_has_safe_cpu_timers(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return is_at_least(5, 10);
#else
    struct utsname names = {0};
    SYS(SYS_uname, &names);
    return strcmp(names.machine, "aarch64") == 0 && is_at_least(5, 16);
#endif
}

uint64_t kernel_status_number(const char *name)
{
    char status[SYS_LEAST_PAGE] = "";
    sys_read_text("/proc/self/status", status, sizeof status);
    size_t length = strlen(name);
    for (const char *at = status; (at = strchr(at, '\n'));) {
        if (strncmp(++at, name, length) == 0 && at[length] == ':') {
            at += length + 1 + strspn(at + length + 1, " \t");
            return fixed_text_parse(&at, 10);
        }
    }
    return 0;
}

uint64_t kernel_tick(void)
{
    struct timespec resolution = {0};
    SYS(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &resolution);
    return (uint64_t)resolution.tv_nsec;
}

size_t kernel_read_task_file(pid_t tid, const char *name, char *text, size_t size)
{
    char buffer[64];
    struct fixed_text path = fixed_text_in(buffer, sizeof buffer);
    fixed_text_add(&path, "/proc/self/task/");
    fixed_text_add_number(&path, (uint64_t)tid);
    fixed_text_add(&path, name);
    return sys_read_text(buffer, text, size);
}

uint64_t kernel_run_delay(pid_t tid)
{
    char text[96];
    kernel_read_task_file(tid, "/schedstat", text, sizeof text);
    const char *at = text + strcspn(text, " ");
    at += *at == ' ';
    return fixed_text_parse(&at, 10);
}
