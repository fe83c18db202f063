#include "agent/pauses.h"

#include <sonde.h>

#include "agent/recording.h"
#include "agent/schedule.h"
#include "agent/signals.h"
#include "agent/thread.h"

static struct schedule schedule;
static _Atomic bool own_state;
static char *inherited[2];

void pauses_configure(const struct settings *settings, char *text, char *text_in_environment)
{
    schedule_init(&schedule, settings);
    own_state = settings->paused;
    inherited[0] = text;
    inherited[1] = text_in_environment;
}

bool pauses_apply(uint64_t time)
{
    return schedule_is_paused(&schedule, atomic_load_explicit(&own_state, memory_order_relaxed),
                              time);
}

bool pauses_are_final(uint64_t time)
{
    return time >= schedule.end;
}

void pauses_toggle(void)
{
    schedule_flip(&schedule);
}

static void set_paused(bool paused)
{
    bool state = paused != schedule_is_inverted(&schedule, recording_now());
    own_state = state;
    settings_set_paused(inherited[0], state);
    settings_set_paused(inherited[1], state);
}

static void write_mark(const char *name)
{
    uint64_t mask = signals_block_all();
    struct thread *thread = thread_current;
    struct record_mark mark = {.thread = thread ? thread->number : 0,
                               .time = recording_now(),
                               .name = {name, strnlen(name, SONDE_MARK_MAX)}};
    if (thread) {
        stream_write(&thread->samples, RECORD_MARK, &mark, mark.time);
    } else {
        recording_write(RECORD_MARK, &mark);
    }
    signals_set_mask(mask);
}

void pauses_take_request(unsigned long request, const char *text)
{
    if (inherited[0] && (request == SONDE_PAUSE_ || request == SONDE_RESUME_))
        set_paused(request == SONDE_PAUSE_);
    else if (request == SONDE_MARK_ && recording_is_mine())
        write_mark(text);
}
