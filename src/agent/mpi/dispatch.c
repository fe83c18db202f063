// What is done for every call: finding its site, timing it, counting it and tracing it.
#include "agent/mpi/binding.h"
#include "agent/mpi/communicators.h"
#include "agent/mpi/completions.h"
#include "agent/mpi/entries.h"
#include "agent/mpi/events.h"
#include "agent/mpi/heap.h"
#include "agent/mpi/interception.h"
#include "agent/mpi/sums.h"
#include "agent/mpi/transfers.h"
#include "agent/mpi/volume.h"
#include "agent/mpi/world.h"
#include "agent/recording.h"

int call_pass_on_many(const struct mpi_call *call)
{
    word a[1 + FORM_MAX_ARGUMENTS];
    for (unsigned i = 1; i <= FORM_MAX_ARGUMENTS; i++)
        a[i] = call->arguments[i <= call->form->arity ? form_place(i) : 0];
    return ((int (*)(word, word, word, word, word, word, word, word, word, word, word, word,
                     word))call->form->real)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                             a[10], a[11], a[12], a[13]);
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
    if (shape == AS_FINALIZE && call->lane && world_is_open)
        transfers_note_finalize(call);
    if (shape == AS_FINALIZE)
        world_close();
    if (call->lane)
        call_begin_timing(call);
    if (shape == AS_ABORT) // the launcher may be quicker than the next sample
        thread_work_apart(flush, NULL);
    int result = call_pass_on(call);
    if (shape == AS_INIT && !result && interception_is_on)
        world_open();
    if (call->lane)
        call_end_timing(call);
    return result;
}

static int make(struct mpi_call *call)
{
    int result;
    if (call->form->shape == AS_POINT) // the most hurried, and a table's jump may be mispredicted
        return transfers_point(call);
    switch ((enum call_shape)call->form->shape) {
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
        return transfers_derive(call);
    case AS_FENCE:
        return transfers_fence(call);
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
    lane->caller.pc = caller.pc;
    lane->caller.sp = caller.sp;
    lane->caller.fp = caller.fp;
    atomic_store_explicit(&lane->place, place, memory_order_release);
    struct foresight foresight;
    if (__builtin_expect(heap_is_shared, false) && world_is_open)
        transfers_foresee(call, &foresight);
    int result = make(call);
    call->foreseen = NULL;
    if (call->is_counted && call->bytes)
        thread_count(&lane->sites[call->site].sum->values[SUM_BYTES], call->bytes);
    if (call->is_traced)
        events_write(lane, call->site, call->entered, call->left);
    else // an origin then tells when the gap ended
        lane->last_tick = call->left;
    // It may have taken a message all the same, as one that was too long.
    if (__builtin_expect(result, false) &&
        (call->form->kind == CALL_RECEIVE || call->form->kind == CALL_COMPLETION))
        lane->has_gap = true;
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

// A call that was left by a jump or an exception is not around this one, and its return address is
// gone from the stack.
__attribute__((cold)) static bool is_nested(const struct lane *lane, uint64_t sp)
{
    const struct stack *stack = &lane->thread->stack;
    const uint64_t *outer = (const uint64_t *)lane->caller.sp - 1 - ARCH_SPILLED_WORDS;
    bool is_readable = (uintptr_t)outer >= stack->low && lane->caller.sp <= stack->high;
    return sp < lane->caller.sp && (!is_readable || *outer == lane->caller.pc);
}

__attribute__((used)) int mpi_dispatch(struct caught *caught, uint32_t form_number)
{
    const struct form *form = &forms[form_number];
    struct mpi_call call = {form, .arguments = &caught->zero};
    struct caller caller = {caught->return_address, (uintptr_t)(caught->rest + ARCH_SPILLED_WORDS),
                            caught->fp};
    uint64_t noted = mpi_fortran_call.number;
    bool is_fortran = noted && mpi_fortran_forms[noted - 1]->name == form->name;
    if (is_fortran) {
        caller = mpi_fortran_call.caller;
        mpi_fortran_call.number = 0;
    }
    struct lane *lane = lane_current ? lane_current : find_lane();
    if (!lane ||
        (atomic_load_explicit(&lane->place, memory_order_relaxed) && is_nested(lane, caller.sp)))
        return make_with_upkeep(&call);
    const struct place *place = places_find(form, caller.pc);
    if (__builtin_expect(!place, false))
        place = places_add(form, caller.pc,
                           is_fortran ? mpi_fortran_entry(noted - 1) : mpi_entry_of(form));
    return place->is_internal ? make_with_upkeep(&call) : measure(&call, lane, place, caller);
}
