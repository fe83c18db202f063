#include "agent/mpi/interception.h"

#include <errno.h>

#include "agent/mpi/binding.h"
#include "agent/mpi/sums.h"
#include "agent/mpi/world.h"
#include "agent/recording.h"
#include "agent/sync/sites.h"
#include "base/gate.h"

_Static_assert((int)MPI_FIRST_SITE >= (int)SITES_MAX, "their numbers must not meet");

_Atomic bool interception_is_on;
bool interception_traces;

void interception_configure(const struct settings *settings, bool is_recorded)
{
    interception_traces = settings->interception & INTERCEPT_TRACE;
    interception_is_on = settings->interception & INTERCEPT_MPI &&
                         (is_recorded || settings->interception & INTERCEPT_SYNC_CLOCKS);
    interception_note_load();
}

void interception_note_load(void)
{
    int saved_errno = errno;
    if (interception_is_on && !gate_is_closed())
        binding_update();
    errno = saved_errno;
}

bool interception_has_calls(void)
{
    return lanes != NULL;
}

// One that is forked before any call may yet become the rank.
void interception_after_fork(void)
{
    if (!lanes)
        return;
    interception_is_on = world_is_open = false;
    lanes = lane_current = NULL;
}

void interception_end_thread(void)
{
    if (!lane_current)
        return;
    lane_current->place = NULL;
    lane_current->running = NULL;
    sums_flush(recording_now());
    lane_current = NULL;
}

void interception_flush(uint64_t time)
{
    if (lanes && recording_is_mine())
        sums_flush(time);
}

void interception_keep_up(uint64_t time, bool is_paused)
{
    if (lanes)
        sums_keep_up(time, is_paused);
}

static bool is_ours(uint64_t frame, struct module_memo *memo)
{
    const struct code_module *agent = modules_find(memo, (uintptr_t)interception_fold);
    return agent && frame_space(frame) == agent->space;
}

bool interception_fold(struct stack *stack)
{
    struct lane *lane = lane_current;
    const struct place *place = lane ? lane->place : NULL;
    if (lane && stack->count > 2 && is_ours(stack->frames[0], &stack->modules))
        return stack_replace(stack, 1, stack->count - 1, NULL, 0); // so the time is Sonde's
    if (!place)
        return true;
    // What the library calls back in the caller's module stays, as a reduction's operation does.
    size_t caller = 0, kept = 0;
    for (; caller < stack->count && stack->frames[caller] != place->caller_frame; caller++)
        if (frame_space(stack->frames[caller]) == frame_space(place->caller_frame))
            kept = caller + 1;
    if (caller == stack->count) {
        if (stack_end_is_complete(frame_address(stack->frames[caller - 1]))) {
            lane->running = NULL; // the call was left by a jump or an exception
            return true;
        }
        stack->count = caller = kept = 0;
        if (!stack_continue(stack, stack, &lane->caller))
            return false;
    }
    uint64_t marks[] = {site_marker(MPI_FIRST_SITE + place->number, CONSTRUCT_INSIDE),
                        place->frame};
    return stack_replace(stack, kept, caller, marks, place->frame == place->caller_frame ? 1 : 2);
}
