#include "agent/gauge.h"

#include <errno.h>

static int open_units(struct gauge *gauge, const struct event_spec *spec, uint64_t period,
                      bool by_sigtrap, pid_t tid)
{
    int error = 0;
    if (spec->traits & TRAIT_TALLIED && !gauge->tally.page)
        error = counter_open_tally(&gauge->tally, spec, tid);
    for (uint64_t unit = 0; !error && unit < spec->unit_count; unit++)
        error = counter_open(&gauge->units[unit], spec, unit, period, by_sigtrap, tid);
    for (uint64_t unit = 0; error && unit < spec->unit_count; unit++)
        counter_close(&gauge->units[unit]);
    return error;
}

int gauge_open(struct gauge *gauge, const struct event_spec *spec, uint64_t period,
               bool may_use_sigtrap, pid_t tid)
{
    int error = ENOTSUP;
    if (may_use_sigtrap)
        error = open_units(gauge, spec, period, true, tid);
    else if (!(spec->traits & (TRAIT_IN_KERNEL | TRAIT_INSIDE_CALLS)))
        return open_units(gauge, spec, period, false, tid);
    // This process may have less privilege than `sonde record`, or a debugger.
    if ((error != ENOTSUP && error != EACCES && error != EPERM) ||
        spec->traits & TRAIT_INSIDE_CALLS || !(spec->traits & TRAIT_IN_USER))
        return error;
    struct event_spec lesser = *spec;
    lesser.traits &= ~(uint64_t)TRAIT_IN_KERNEL;
    return open_units(gauge, &lesser, period, may_use_sigtrap, tid);
}

struct counter_reading gauge_read(const struct gauge *gauge, bool is_own_thread)
{
    struct counter_reading now = {0};
    if (gauge->tally.page)
        now.value = counter_read_tally(&gauge->tally);
    for (int unit = 0; !gauge->tally.page && unit < EVENT_MAX_UNITS; unit++)
        counter_join(&now, counter_read(&gauge->units[unit], is_own_thread));
    return (struct counter_reading){gauge->earlier.value + now.value,
                                    gauge->earlier.enabled + now.enabled,
                                    gauge->earlier.running + counter_time_running(now)};
}

void gauge_silence(struct gauge *gauge, bool is_own_thread)
{
    if (!gauge->tally.page)
        gauge->earlier = gauge_read(gauge, is_own_thread);
    for (int unit = 0; unit < EVENT_MAX_UNITS; unit++)
        counter_close(&gauge->units[unit]);
}

void gauge_close(struct gauge *gauge, bool is_own_thread)
{
    gauge_silence(gauge, is_own_thread);
    gauge->earlier = gauge_read(gauge, is_own_thread);
    counter_close(&gauge->tally);
}

struct counter_news gauge_drain(struct gauge *gauge, uint64_t tick)
{
    struct counter_news news = {0};
    for (int unit = 0; unit < EVENT_MAX_UNITS; unit++)
        counter_drain(&gauge->units[unit], tick, &news);
    return news;
}

bool gauge_is_live(const struct gauge *gauge)
{
    return gauge->tally.page || counter_is_live(&gauge->units[0]);
}
