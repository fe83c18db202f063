/* Exits with 0 if this machine gives this user a sampler. Usage: can_sample sigtrap|perf */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct utsname names;
    uname(&names);
    if (argc == 2 && strcmp(argv[1], "sigtrap") == 0 && strverscmp(names.release, "6.1") < 0) {
        fputs("the kernel is older than 6.1", stderr);
        return 1;
    }
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1};
    if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0)
        return 0;
    perror("perf_event_open");
    return 1;
}
