// What is done for every call: finding its site, timing it, counting it and tracing it.
#include "agent/mpi/binding.h"
#include "agent/mpi/communicators.h"
#include "agent/mpi/completions.h"
#include "agent/mpi/entries.h"
#include "agent/mpi/events.h"
#include "agent/mpi/interception.h"
#include "agent/mpi/sums.h"
#include "agent/mpi/transfers.h"
#include "agent/mpi/volume.h"
#include "agent/mpi/world.h"
#include "agent/recording.h"

static void begin_timing(struct mpi_call *call)
{
    struct lane *lane = call->lane;
    struct live_sum *sum = call->is_counted ? sums_of_site(lane, call->site) : NULL;
    if (sum) // first, since the call may never return
        thread_count(&sum->values[SUM_COUNT], 1);
    call->entered = ticks_now();
    atomic_store_explicit(&lane->entered, call->entered, memory_order_relaxed);
    atomic_store_explicit(&lane->running, sum, memory_order_release);
}

static void end_timing(struct mpi_call *call)
{
    struct lane *lane = call->lane;
    call->left = ticks_now();
    // A coroutine may have moved to another thread, and a callback may have forked.
    if (__builtin_expect(lane != lane_current, false))
        call->is_counted = call->is_traced = false;
    atomic_store_explicit(&lane->running, NULL, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    if (call->is_counted)
        thread_count(&lane->sites[call->site].sum->values[SUM_TIME],
                     ticks_between(call->entered, call->left));
}

inline bool call_make(struct mpi_call *call, int *result)
{
    begin_timing(call);
    *result = call_pass_on(call);
    end_timing(call);
    return !*result && call->lane == lane_current &&
           atomic_load_explicit(&world_is_open, memory_order_relaxed);
}

static void flush(void *unused)
{
    (void)unused;
    interception_flush(recording_now());
}

static void seal(void *lane)
{
    flush(NULL);
    if (recording_is_mine())
        stream_seal(&((struct lane *)lane)->events);
}

// Also for a call that is not measured, whose lane is NULL.
static int make_with_upkeep(struct mpi_call *call)
{
    enum call_shape shape = call->form->shape;
    word freed = shape == AS_FREE ? call_word(call, ROLE_NEW_COMM) : 0;
    if (freed && world_is_open)
        communicators_forget(handle_at(freed, 0, mpi.abi.comm_size));
    if (shape == AS_FINALIZE)
        world_close();
    if (call->lane)
        begin_timing(call);
    if (shape == AS_ABORT) // the launcher may be quicker than the next sample
        thread_work_apart(flush, NULL);
    int result = call_pass_on(call);
    if (shape == AS_INIT && !result && interception_is_on)
        world_open();
    if (call->lane)
        end_timing(call);
    return result;
}

static int make(struct mpi_call *call)
{
    int result;
    switch ((enum call_shape)call->form->shape) {
    case AS_POINT:
        return transfers_point(call);
    case AS_COMPLETION:
        return completions_wait(call);
    case AS_COLLECTIVE:
        return transfers_collective(call);
    case AS_PERSISTENT:
        return transfers_persistent(call);
    case AS_PROBE:
        return transfers_probe(call);
    case AS_MATCHED:
        return transfers_matched(call);
    case AS_START:
        return transfers_start(call);
    case AS_RELEASE:
        return completions_release(call);
    case AS_PLAIN:
        call->bytes = call_make(call, &result) ? volume_of_call(call) : 0;
        return result;
    case AS_DUPLICATE:
    case AS_DERIVE:
    case AS_JOIN:
        if (call_make(call, &result))
            communicators_note_new(call);
        return result;
    default:
        return make_with_upkeep(call);
    }
}

static int measure(struct mpi_call *call, struct lane *lane, const struct place *place,
                   struct caller caller)
{
    call->lane = lane;
    call->site = place->number;
    call->is_counted = !atomic_load_explicit(&sums_are_paused, memory_order_relaxed);
    call->is_traced = call->is_counted && interception_traces;
    lane->has_gap |= !call->is_counted;
    lane->caller = caller;
    atomic_store_explicit(&lane->place, place, memory_order_release);
    int result = make(call);
    if (call->is_counted && call->bytes)
        thread_count(&lane->sites[call->site].sum->values[SUM_BYTES], call->bytes);
    if (call->is_traced)
        events_write(lane, call->site, call->entered, call->left);
    if (call->form->shape == AS_FINALIZE)
        thread_work_apart(seal, lane);
    atomic_store_explicit(&lane->place, NULL, memory_order_release);
    return result;
}

__attribute__((cold)) static struct lane *find_lane(void)
{
    static _Atomic bool has_adapted;
    if (interception_is_on && !atomic_exchange(&has_adapted, true) && !binding_adapt())
        interception_is_on = false;
    return interception_is_on ? lane_enrol() : NULL;
}

__attribute__((used)) int mpi_dispatch(const struct caught *caught, uint32_t form_number)
{
    struct mpi_call call; // zeroing all of it would take as long as the rest
    const struct form *form = call.form = &forms[form_number];
    call.lane = NULL;
    call.bytes = call.arguments[0] = 0;
    for (size_t i = 0; i < FORM_MAX_ARGUMENTS; i++)
        call.arguments[i + 1] = i < REGISTER_ARGUMENTS ? caught->registers[i]
                                : i < form->arity      ? caught->rest[i - REGISTER_ARGUMENTS]
                                                       : 0;
    struct caller caller = {caught->return_address, (uintptr_t)caught->rest, caught->fp};
    uint64_t noted = mpi_fortran_call.number;
    bool is_fortran = noted && mpi_fortran_forms[noted - 1]->name == form->name;
    if (is_fortran) {
        caller = mpi_fortran_call.caller;
        mpi_fortran_call.number = 0;
    }
    struct lane *lane = lane_current ? lane_current : find_lane();
    // A call that was left by a jump or an exception is not around this one.
    if (!lane ||
        (atomic_load_explicit(&lane->place, memory_order_relaxed) && caller.sp < lane->caller.sp))
        return make_with_upkeep(&call);
    const struct place *place = places_find(form, caller.pc);
    if (__builtin_expect(!place, false))
        place = places_add(form, caller.pc,
                           is_fortran ? mpi_fortran_entry(noted - 1) : mpi_entry_of(form));
    return place->is_internal ? make_with_upkeep(&call) : measure(&call, lane, place, caller);
}
