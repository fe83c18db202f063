#include "agent/pauses.h"

#include <sonde.h>

#include "agent/agent.h"
#include "agent/recording.h"
#include "agent/schedule.h"
#include "agent/signals.h"
#include "agent/sync/sync.h"
#include "agent/thread.h"

static struct schedule schedule;
static _Atomic bool own_state;
static THREAD_LOCAL uint64_t toggle_held_since;

void pauses_configure(const struct settings *settings)
{
    schedule_init(&schedule, settings);
    own_state = settings->paused;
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
    schedule_flip(&schedule, toggle_held_since);
    toggle_held_since = 0;
}

void pauses_note_held_toggle(uint64_t since)
{
    toggle_held_since = since;
}

void pauses_write_own_state(void)
{
    recording_write(RECORD_PAUSE,
                    &(struct record_pause){recording_now(), PAUSE_BY_PROGRAM, own_state});
}

static void set_paused(bool paused)
{
    bool state = paused != schedule_is_inverted(&schedule, recording_now());
    if (agent_settings()->event_count && thread_current && state != own_state) {
        uint64_t mask = signals_block_all();
        if (recording_is_mine())
            counting_mark_edge(thread_current);
        signals_set_mask(mask);
    }
    if (atomic_exchange(&own_state, state) != state)
        sync_note_pause();
    agent_pass_on_pause(state);
    if (!agent_settings()->blocked)
        return;
    uint64_t mask = signals_block_all();
    if (recording_is_mine())
        pauses_write_own_state();
    signals_set_mask(mask);
}

static void write_mark(const char *name)
{
    uint64_t mask = signals_block_all();
    struct thread *thread = thread_current;
    struct record_mark mark = {.thread = thread ? thread->number : 0,
                               .time = sync_flush(), // so that phases have exact counts
                               .name = {name, strnlen(name, SONDE_MARK_MAX)}};
    bool is_recorded = recording_is_mine();
    if (is_recorded && thread)
        stream_write(&thread->samples, RECORD_MARK, &mark, mark.time);
    else if (is_recorded)
        recording_write(RECORD_MARK, &mark);
    signals_set_mask(mask);
}

void pauses_take_request(unsigned long request, const char *text)
{
    if (request == SONDE_PAUSE_ || request == SONDE_RESUME_)
        set_paused(request == SONDE_PAUSE_);
    else if (request == SONDE_MARK_)
        write_mark(text);
}
