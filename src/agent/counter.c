#include "agent/counter.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/perf_clock.h"
#include "agent/trap_event.h"
#include "base/sys.h"

#define RING_SIZE sys_page_size()
#define MAPPING_SIZE (sys_page_size() + RING_SIZE)

enum {
    WORD = sizeof(uint64_t),
};

static int open_mapped(struct counter *counter, struct perf_event_attr *request, pid_t tid,
                       bool rings, bool by_sigtrap)
{
    *counter = (struct counter){0};
    request->disabled = 1;
    union trap_event event = trap_event_from(request, by_sigtrap, PERF_CLOCK_SIGNATURE);
    int fd = (int)SYS(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return -fd;
    counter->page = sys_map(MAPPING_SIZE, PROT_READ | (rings ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    int error = counter->page ? 0 : ENOMEM;
    if (!error && rings && !by_sigtrap)
        error = perf_clock_request_signals(fd, tid);
    if (!error && rings)
        counter->page->data_tail = 0; // takes the page fault before counting starts
    if (!error)
        error = (int)-SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    sys_close(fd);
    if (error)
        counter_close(counter);
    return error;
}

int counter_open(struct counter *counter, const struct event_spec *spec, uint64_t unit,
                 uint64_t period, bool by_sigtrap, pid_t tid)
{
    struct perf_event_attr request = {.sample_period = period,
                                      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ,
                                      .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                     PERF_FORMAT_TOTAL_TIME_RUNNING};
    event_spec_apply(spec, unit, &request);
    return open_mapped(counter, &request, tid, true, by_sigtrap);
}

int counter_open_tally(struct counter *tally, const struct event_spec *spec, pid_t tid)
{
    // With its period in the sample, a tracepoint that counts many at once still writes only one.
    struct perf_event_attr request = {.sample_period = 1,
                                      .sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ,
                                      .watermark = 1,
                                      .wakeup_watermark = RING_SIZE};
    event_spec_apply(spec, 0, &request);
    return open_mapped(tally, &request, tid, false, false);
}

void counter_close(struct counter *counter)
{
    sys_unmap(counter->page, MAPPING_SIZE);
    counter->page = NULL;
}

static uint64_t head_of(const struct counter *counter)
{
    return __atomic_load_n(&counter->page->data_head, __ATOMIC_ACQUIRE);
}

// Records are whole words, and may wrap around the ring's end.
static const uint64_t *word_at(const struct counter *counter, uint64_t position)
{
    return (const void *)((const char *)counter->page + sys_page_size() + position % RING_SIZE);
}

uint64_t counter_read_tally(const struct counter *tally)
{
    for (uint64_t head; (head = head_of(tally));) {
        uint64_t value = __atomic_load_n(word_at(tally, head - WORD), __ATOMIC_ACQUIRE);
        if (head_of(tally) - head < RING_SIZE / 2) // or its thread has overwritten that meanwhile
            return value;
    }
    return 0;
}

void counter_drain(struct counter *counter, uint64_t tick, struct counter_news *news)
{
    if (!counter->page)
        return;
    uint64_t head = head_of(counter);
    bool is_full = head - counter->page->data_tail > RING_SIZE * 3 / 4;
    for (uint64_t at = counter->page->data_tail; at < head;) {
        const struct perf_event_header *record = (const void *)word_at(counter, at);
        uint64_t first = *word_at(counter, at + WORD); // an address or a time
        if (record->type == PERF_RECORD_SAMPLE) {
            bool in_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
            // One event can count for many periods, and leave no room to tell of the throttling.
            news->was_throttled |=
                is_full && counter->sampled.value == *word_at(counter, at + 2 * WORD);
            news->rang = true;
            news->address = in_user ? first : 0;
            counter->sampled = (struct counter_reading){*word_at(counter, at + 2 * WORD),
                                                        *word_at(counter, at + 3 * WORD),
                                                        *word_at(counter, at + 4 * WORD)};
        } else if (record->type == PERF_RECORD_THROTTLE) {
            news->was_throttled = true;
            counter->throttled_at = first;
        } else if (record->type == PERF_RECORD_UNTHROTTLE && counter->throttled_at) {
            counter->throttled_for += MIN(first - counter->throttled_at, tick);
            counter->throttled_at = 0;
        }
        at = record->size ? at + record->size : head;
    }
    __atomic_store_n(&counter->page->data_tail, head, __ATOMIC_RELEASE);
}

bool counter_is_live(const struct counter *counter)
{
    return !counter->page || counter->page->cap_user_rdpmc;
}

// While the event is on a counter, the page holds only what must be added to that register.
static struct counter_reading read_page(const volatile struct perf_event_mmap_page *page,
                                        bool is_own_thread)
{
    struct counter_reading reading;
    uint32_t version;
    do {
        version = page->lock;
        uint32_t index = page->index, unused = 64 - (uint32_t)page->pmc_width;
        reading = (struct counter_reading){(uint64_t)page->offset, page->time_enabled,
                                           page->time_running};
        if (index && is_own_thread && page->cap_user_rdpmc && unused < 64)
            reading.value += (uint64_t)((int64_t)(sys_read_counter(index - 1) << unused) >> unused);
        else if (index)
            reading.value = 0;
    } while (page->lock != version);
    return version % 2 ? (struct counter_reading){0} : reading; // it was being written
}

struct counter_reading counter_read(const struct counter *counter, bool is_own_thread)
{
    if (!counter->page)
        return (struct counter_reading){0};
    struct counter_reading reading = read_page(counter->page, is_own_thread);
    reading.value = MAX(reading.value, counter->sampled.value);
    reading.enabled = MAX(reading.enabled, counter->sampled.enabled);
    reading.running = MAX(reading.running, counter->sampled.running);
    // The kernel goes on with the time of a throttled counter, which counts nothing.
    reading.running -= MIN(counter->throttled_for, reading.running - (reading.running > 0));
    return reading;
}

void counter_join(struct counter_reading *sum, struct counter_reading unit)
{
    sum->value += unit.value;
    sum->enabled = MAX(sum->enabled, unit.enabled);
    sum->running += unit.running;
}

uint64_t counter_time_running(struct counter_reading reading)
{
    enum {
        NEGLIGIBLE_SHARE = 500,
        SKEW = 200 * NS_PER_US // far less than a turn on a counter
    };
    uint64_t gap = MAX(reading.enabled / NEGLIGIBLE_SHARE, SKEW);
    return reading.running && reading.running + gap >= reading.enabled ? reading.enabled
                                                                       : reading.running;
}
