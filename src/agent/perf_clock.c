#include "agent/perf_clock.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "agent/cpu_timer.h"
#include "agent/trap_event.h"
#include "base/descriptors.h"
#include "base/sys.h"

enum {
    LONG_RING_SIZE = 64 << 10,
    CODE_TRAP_PERF = 6, // glibc's headers lack TRAP_PERF and si_perf_data
};

static _Atomic bool uses_async;

struct request {
    struct perf_event_attr event;
    pid_t tid;
    bool enables, traps;
    struct perf_clock clock;
    int error;
};

int perf_clock_request_signals(int fd, pid_t tid)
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

static struct perf_event_mmap_page *map_ring(int fd, uint64_t size)
{
    return sys_map(sys_page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void open_event(void *argument)
{
    struct request *request = argument;
    union trap_event event = trap_event_from(&request->event, request->traps, PERF_CLOCK_SIGNATURE);
    int fd = (int)SYS(SYS_perf_event_open, &event, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) {
        request->error = -fd;
        return;
    }
    struct perf_event_mmap_page *ring = map_ring(fd, request->clock.size);
    if (!ring && request->clock.size > sys_page_size())
        ring = map_ring(fd, request->clock.size = sys_page_size());
    int error = ring ? 0 : ENOMEM;
    if (!error && request->enables && !request->traps)
        error = perf_clock_request_signals(fd, request->tid);
    if (!error && request->enables) {
        ring->data_tail = 0; // takes the page fault before the period starts
        error = (int)-SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    sys_close(fd);
    request->clock.ring = ring;
    request->error = error;
}

int perf_clock_open(struct perf_clock *clock, enum sampler_kind kind, enum perf_reach reach,
                    uint64_t period)
{
    bool with_kernel = reach != PERF_USER_ONLY;
    struct request request = {.event = {.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof request.event,
                                        .config = PERF_COUNT_SW_TASK_CLOCK,
                                        .sample_period = period ? period : NS_PER_SECOND,
                                        .sample_type = with_kernel ? PERF_SAMPLE_CALLCHAIN : 0,
                                        .disabled = 1,
                                        .exclude_kernel = !with_kernel,
                                        .exclude_hv = 1,
                                        .exclude_callchain_user = with_kernel},
                              .traps = kind == SAMPLER_SIGTRAP,
                              .tid = sys_gettid(),
                              .enables = period != 0,
                              .clock.size = reach == PERF_KERNEL_LONG
                                                ? MAX(LONG_RING_SIZE, sys_page_size())
                                                : sys_page_size()};
    descriptors_isolate(open_event, &request);
    *clock = request.clock;
    if (request.error || !period)
        perf_clock_close(clock);
    return request.error;
}

// Records are whole words, and may wrap around the ring's end.
static const void *word_at(const struct perf_clock *clock, uint64_t position)
{
    return (const char *)clock->ring + sys_page_size() + (position & (clock->size - 1));
}

static bool is_in_user(const struct perf_event_header *record)
{
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

static struct perf_periods count_until(const struct perf_clock *clock, uint64_t head)
{
    struct perf_periods periods = {0};
    uint64_t largest = 0;
    for (uint64_t at = clock->drained; at < head;) {
        const struct perf_event_header *record = word_at(clock, at);
        if (record->type == PERF_RECORD_SAMPLE) {
            periods.user += is_in_user(record);
            periods.kernel += !is_in_user(record);
        }
        largest = MAX(largest, record->size);
        at = record->size ? at + record->size : head;
    }
    periods.overflowed = head - clock->given + 2 * largest >= clock->size;
    return periods;
}

static uint64_t head_of(const struct perf_clock *clock)
{
    return __atomic_load_n(&clock->ring->data_head, __ATOMIC_ACQUIRE);
}

struct perf_periods perf_clock_drain(struct perf_clock *clock)
{
    uint64_t head = head_of(clock);
    struct perf_periods periods = count_until(clock, head);
    clock->drained = head;
    return periods;
}

bool perf_clock_next_chain(struct perf_clock *clock, struct kernel_chain *chain)
{
    while (clock->ring && clock->given < clock->drained) {
        const struct perf_event_header *record = word_at(clock, clock->given);
        uint64_t at = clock->given + 2 * sizeof at; // past the header and the number of frames
        clock->given = record->size ? clock->given + record->size : clock->drained;
        if (record->type != PERF_RECORD_SAMPLE || is_in_user(record))
            continue;
        for (chain->count = 0; at < clock->given; at += sizeof at)
            kernel_chain_add(chain, *(const uint64_t *)word_at(clock, at));
        return true;
    }
    return false;
}

void perf_clock_release(struct perf_clock *clock)
{
    clock->given = clock->drained;
    if (clock->ring)
        __atomic_store_n(&clock->ring->data_tail, clock->drained, __ATOMIC_RELEASE);
}

uint64_t perf_clock_waiting(const struct perf_clock *clock)
{
    if (!clock->ring)
        return 0;
    struct perf_periods periods = count_until(clock, head_of(clock));
    return periods.user + periods.kernel;
}

void perf_clock_close(struct perf_clock *clock)
{
    sys_unmap(clock->ring, sys_page_size() + clock->size);
    clock->ring = NULL;
}

bool perf_clock_sent(const siginfo_t *info)
{
    if (info->si_signo != SIGTRAP)
        return uses_async && ((info->si_code >= POLL_IN && info->si_code <= POLL_HUP) ||
                              info->si_code == SI_SIGIO);
    unsigned long data; // follows the address
    memcpy(&data, &info->si_addr + 1, sizeof data);
    return info->si_code == CODE_TRAP_PERF && data == (unsigned long)PERF_CLOCK_SIGNATURE;
}
