#include "agent/perf_clock.h"

#include <errno.h>
#include <stdatomic.h>

#include "agent/cpu_timer.h"
#include "base/descriptors.h"
#include "base/sys.h"

enum {
    RING_SIZE = SYS_PAGE_SIZE,
    MAPPING_SIZE = SYS_PAGE_SIZE + RING_SIZE,
    CODE_TRAP_PERF = 6, // glibc's headers lack TRAP_PERF and si_perf_data
};

#define SIGNATURE UINT64_C(0x65646e6f53) // "Sonde"

static _Atomic bool uses_async;

struct request {
    struct perf_event_attr event;
    pid_t tid;
    bool enables;
    struct perf_clock clock;
    int error;
};

static int request_signals(int fd, pid_t tid)
{
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = tid};
    uses_async = true;
    long result = SYS(SYS_fcntl, fd, F_SETOWN_EX, &owner);
    if (!result)
        result = SYS(SYS_fcntl, fd, F_SETSIG, cpu_timer_signal);
    if (!result)
        result = SYS(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    return (int)-result;
}

static void open_event(void *argument)
{
    struct request *request = argument;
    int fd =
        (int)SYS(SYS_perf_event_open, &request->event, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) {
        request->error = -fd;
        return;
    }
    struct perf_event_mmap_page *ring =
        sys_map(MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int error = ring ? 0 : ENOMEM;
    if (!error && request->enables && !request->event.sigtrap)
        error = request_signals(fd, request->tid);
    if (!error && request->enables) {
        ring->data_tail = 0; // takes the page fault before the period starts
        error = (int)-SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    sys_close(fd);
    request->clock.ring = ring;
    request->error = error;
}

int perf_clock_open(struct perf_clock *clock, enum sampler_kind kind, bool with_kernel,
                    uint64_t period)
{
    bool sigtrap = kind == SAMPLER_SIGTRAP;
    struct request request = {.event = {.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof request.event,
                                        .config = PERF_COUNT_SW_TASK_CLOCK,
                                        .sample_period = period ? period : NS_PER_SECOND,
                                        .disabled = 1,
                                        .exclude_kernel = !with_kernel,
                                        .exclude_hv = 1,
                                        .remove_on_exec = sigtrap,
                                        .sigtrap = sigtrap,
                                        .sig_data = sigtrap ? SIGNATURE : 0},
                              .tid = sys_gettid(),
                              .enables = period != 0};
    descriptors_isolate(open_event, &request);
    *clock = request.clock;
    if (request.error || !period)
        perf_clock_close(clock);
    return request.error;
}

struct perf_periods perf_clock_drain(struct perf_clock *clock)
{
    struct perf_event_mmap_page *ring = clock->ring;
    const char *data = (const char *)ring + SYS_PAGE_SIZE;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), tail = ring->data_tail;
    struct perf_periods periods = {.overflowed = head - tail >= RING_SIZE - 2 * sizeof head};
    while (tail < head) {
        const struct perf_event_header *record = (const void *)(data + tail % RING_SIZE);
        if (record->type == PERF_RECORD_SAMPLE) {
            bool in_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
            periods.user += in_user;
            periods.kernel += !in_user;
        }
        tail = record->size ? tail + record->size : head;
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return periods;
}

uint64_t perf_clock_waiting(const struct perf_clock *clock)
{
    if (!clock->ring)
        return 0;
    uint64_t head = __atomic_load_n(&clock->ring->data_head, __ATOMIC_RELAXED);
    return (head - clock->ring->data_tail) / sizeof(struct perf_event_header);
}

void perf_clock_close(struct perf_clock *clock)
{
    sys_unmap(clock->ring, MAPPING_SIZE);
    clock->ring = NULL;
}

bool perf_clock_sent(const siginfo_t *info)
{
    if (info->si_signo != SIGTRAP)
        return uses_async && ((info->si_code >= POLL_IN && info->si_code <= POLL_HUP) ||
                              info->si_code == SI_SIGIO);
    unsigned long data; // follows the address
    memcpy(&data, &info->si_addr + 1, sizeof data);
    return info->si_code == CODE_TRAP_PERF && data == SIGNATURE;
}
