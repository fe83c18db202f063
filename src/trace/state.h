// What the parts of a replay share.
#pragma once

#include "base/pool.h"
#include "trace/replay.h"

// A moment that another rank may wait for, and when it would have been with instant transfers.
struct arrival {
    struct spot spot;
    int64_t ideal;
};

// Tests and probes in a row that found nothing.
struct polls {
    int64_t first, last;
    int64_t busy; // their own time
    uint32_t site;
};

// A call whose waiting is not settled, since it is under way or its messages are.
struct open_call {
    struct spot entered;
    int64_t left;
    uint32_t site, holders;
    enum wait_pattern pattern;
    struct polls polls;            // that led up to it
    struct spot polled;            // the latest arrival that those were for, if `polls.busy`
    struct spot awaited, receiver; // the latest of each; their times start as that of `entered`
};

struct player {
    uint32_t input;
    enum {
        PLAYER_ENTERS,
        PLAYER_LEAVES,
        PLAYER_IS_BLOCKED,
        PLAYER_HAS_ENDED
    } state;
    int64_t due;           // the time of its next step
    int64_t entered, left; // of its event, after any shift
    int64_t shift, ideal;
    bool has_begun;
    uint32_t credit; // steps that it may still take before their time
    uint32_t sender; // the input that it is blocked by
    struct polls polls;
    uint32_t call;    // in `calls`
    size_t next_item; // of those that it takes as it leaves
    struct replayed_call shown;
    struct event_reader reader; // last, since a checkpoint takes the rest as it is
};

enum step_timing {
    STEP_EARLY, // before its time, so only if that changes nothing
    STEP_ON_TIME,
    STEP_OVERDUE // it has been blocked for long enough
};

enum step_outcome {
    STEP_DONE,
    STEP_PUT_OFF, // until its time, or until what it needs has been played
    STEP_BLOCKED  // by a send that is later; then `due` is the time of that, if it is known
};

// A rank's part in a communicator.
struct membership {
    const struct record_communicator *record;
    uint64_t number;
    uint32_t communicator, place;
    bool partners_side;
};

struct rank_state {
    struct rank_file file;
    size_t first_player, players_left;
    bool has_gaps;              // so far, or in an event that is next
    VECTOR(uint32_t) wildcards; // its posted receives whose channel is not known, in their order
    int64_t resumed;            // at the end of its latest gap
    int64_t began;              // when it left MPI_Init
    struct map known;           // its communicators, by number
    VECTOR(struct membership) memberships;
};

struct communicator_state {
    VECTOR(uint32_t) inputs;
    bool is_in_order; // so that a rank in it is a place in `inputs`
    uint32_t live;    // how many of those have events left
};

// A request between its start and its end.
struct pending {
    enum item_type type;
    uint32_t input;
    uint32_t index;         // of its message or gathering
    uint64_t serial;        // of that message, or of this receive among those posted
    struct spot posted;     // for a send: that of its receive, once they are matched
    uint32_t channel, next; // where it is in the list of a channel's posted receives
    struct item item;
    const struct membership *membership;
    enum call_kind kind;
};

struct replay {
    const struct replay_request *request;
    const struct replay_observer *observer;
    struct replay_result result;
    struct rank_state *ranks;
    VECTOR(struct player) players;
    VECTOR(struct communicator_state) communicators;
    struct map members; // gives the input, by communicator, side and rank
    POOL(struct open_call) calls;
    POOL(struct pending) pendings;
    struct map pending_index; // by input and request
    int64_t now;              // nothing before it is still to be played
    uint64_t looked_ahead;    // events
    struct channels *channels;
    struct gatherings *gatherings;
};

// NULL if its record is lost.
const struct membership *replay_membership(const struct replay *replay, uint32_t input,
                                           uint64_t number);
// The input that a member addresses by that rank; NONE if it has no trace.
uint32_t replay_partner(const struct replay *replay, const struct membership *own, uint64_t rank);
// Notes that the player's call could not end before `arrival`.
void replay_await(struct replay *replay, struct player *player, enum wait_pattern pattern,
                  struct arrival arrival);
// Tells of the call's waits once nothing holds it.
void replay_release(struct replay *replay, uint32_t call);

static inline struct spot player_spot(const struct player *player, int64_t time)
{
    return (struct spot){player->input, player->reader.event.thread, time};
}

static inline struct arrival player_arrival(const struct player *player)
{
    return (struct arrival){player_spot(player, player->entered), player->ideal};
}
