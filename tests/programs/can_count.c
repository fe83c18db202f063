/* Tells whether this user can sample a kind of event here, without any of Sonde's code.
 * Usage: can_count faults|switches|watchpoints|cycles */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long watched;

int main(int argc, char **argv)
{
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .sample_period = 1000000,
                                    .exclude_hv = 1};
    if (argc != 2)
        return 2;
    event.exclude_kernel = strcmp(argv[1], "switches") != 0;
    if (strcmp(argv[1], "cycles") == 0) {
        event.type = PERF_TYPE_HARDWARE;
        event.config = PERF_COUNT_HW_CPU_CYCLES;
    } else if (strcmp(argv[1], "watchpoints") == 0) {
        event.type = PERF_TYPE_BREAKPOINT;
        event.config = 0;
        event.bp_type = HW_BREAKPOINT_W;
        event.bp_addr = (unsigned long)&watched;
        event.bp_len = sizeof watched;
    }
    if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0)
        return 0;
    perror(event.type == PERF_TYPE_HARDWARE ? "there is no counter unit" : "perf_event_open");
    return 1;
}
