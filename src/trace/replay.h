// Goes through the events of one world's ranks in order of time, matches its messages and finds who
// waited for whom. It holds only what is under way, so its memory does not grow with the trace.
// A receive that seems to end before its send began is moved, with what follows it in its thread.
#pragma once

#include "trace/rank_file.h"

enum wait_pattern {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_AT_BARRIER,
    WAIT_AT_NXN,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_AT_CREATE,
    WAIT_AT_FENCE,
    WAIT_AT_FINALIZE,
    WAIT_PATTERNS
};

// What a call of that kind most often waits for.
static inline enum wait_pattern wait_pattern_of(enum call_kind kind)
{
    static const enum wait_pattern patterns[CALL_KINDS] = {
        [CALL_SEND] = WAIT_LATE_RECEIVER,      [CALL_RECEIVE] = WAIT_LATE_SENDER,
        [CALL_COMPLETION] = WAIT_LATE_SENDER,  [CALL_BARRIER] = WAIT_AT_BARRIER,
        [CALL_ALL_TO_ALL] = WAIT_AT_NXN,       [CALL_ONE_TO_ALL] = WAIT_LATE_BROADCAST,
        [CALL_ALL_TO_ONE] = WAIT_EARLY_REDUCE, [CALL_CREATE] = WAIT_AT_CREATE,
        [CALL_FENCE] = WAIT_AT_FENCE,          [CALL_FINALIZE] = WAIT_AT_FINALIZE};
    return patterns[kind];
}

// A thread at a moment.
struct spot {
    uint32_t input, thread;
    int64_t time;
};

struct replayed_call {
    struct spot spot; // when it was entered, or left
    uint32_t site;
    const struct item *collective; // if it is a blocking one
    uint32_t communicator;         // of that
    uint32_t root;                 // its input, or NONE
};

struct replayed_message {
    uint64_t serial; // counts the sends, the same in each replay
    struct spot sent;
    uint32_t receiver, communicator; // an input, and a number among the replay's
    uint64_t tag, bytes;
};

struct replayed_wait {
    enum wait_pattern pattern;
    struct spot began;
    uint32_t site;
    struct spot cause; // its time is when the wait ended
    double share;      // of that period: below 1 for polls with other code between them
};

// Any of the functions may be NULL.
struct replay_observer {
    void *context;
    void (*enter)(void *context, const struct replayed_call *call);
    void (*leave)(void *context, const struct replayed_call *call);
    void (*send)(void *context, const struct replayed_message *message);
    void (*receive)(void *context, const struct replayed_message *message, struct spot received);
    void (*wait)(void *context, const struct replayed_wait *wait);
    // Two moments of a collective call that must have been in this order.
    void (*order)(void *context, struct spot earlier, struct spot later);
    // Nothing earlier is still to come, but waits.
    void (*progress)(void *context, int64_t time);
    // At the end, for each rank of each communicator.
    void (*member)(void *context, uint32_t communicator, uint32_t input);
    // Now and then, bytes from which a replay can go on that wants nothing up to `reached`.
    void (*checkpoint)(void *context, int64_t reached, const struct text *state);
    // Neither the order in which it is told nor the messages' serials matter, which is faster.
    bool takes_any_order;
};

struct replay_request {
    const struct trace_input *inputs;
    size_t input_count;
    double clock_error; // the largest of any input's
    bool keeps_times;   // even where they cannot be right
    // With any of these it leaves out what it can, and its result means nothing.
    struct cursor checkpoint;
    bool stops;
    int64_t stop;          // then, from which time on nothing is wanted
    const bool *is_wanted; // for each input; NULL for all
};

struct replay_result {
    uint64_t events, messages;
    uint64_t lone_sends, lone_receives, partial_collectives;
    size_t torn_inputs;
    int64_t ideal;        // the run's time, if calls took only as long as they waited for others
    int64_t largest_move; // of any receive
    uint64_t waits, waited;
    VECTOR(uint64_t) violations; // for each input, the receives that were moved
    VECTOR(struct spot) ends;    // of each thread's last call
};

struct replay_result replay_run(const struct replay_request *request,
                                const struct replay_observer *observer);
void replay_result_code(struct codec *codec, struct replay_result *result);
void replay_result_drop(struct replay_result *result);
