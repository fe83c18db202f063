#include "trace/replay.h"

#include <sys/param.h>

#include "base/sys.h"
#include "trace/agenda.h"
#include "trace/channels.h"
#include "trace/checkpoint.h"
#include "trace/gatherings.h"
#include "trace/steps.h"

enum {
    LEAST_PATIENCE = 20 * NS_PER_US, // for a send that should have come already
    CATCHING_UP = 10,                // a thread that was moved gains this part of each pause back
    MOST_EARLY = 512,                // steps of a player that are played before their time
    BYTES_FOR_STEP = 3,              // in a typical trace
    LEAST_STRIDE = 1 << 14,          // events between two checkpoints
    ROOM_FOR_RANK = 32,              // in the maps of what is under way
    MOST_ROOM = 1 << 13,
    EVENTS_FOR_BYTE = 4, // of a checkpoint, which keeps those to a twentieth of the trace
};

// The players, by the time of their next steps.
struct schedule {
    struct replay replay;
    struct agenda agenda;
    VECTOR(struct player *) blocked;
    VECTOR(struct player *) ready; // those that were put off, and may be able to go on
    int64_t patience;
    int64_t horizon;    // how long before its time a step may be played
    int64_t reached;    // by the latest step of any
    uint64_t next_look; // in events, for a checkpoint or the end
};

// A send at the very moment of its receive's end must come first.
static void settle(struct schedule *schedule, const struct player *player)
{
    agenda_set(&schedule->agenda,
               agenda_key_of(player->due, player->state,
                             (uint32_t)(player - schedule->replay.players.items)));
}

static void enrol(struct replay *replay, uint32_t input, struct map *ids)
{
    struct rank_state *rank = &replay->ranks[input];
    VECTOR_EACH(record, &rank->file.outline.communicators) {
        uint32_t index = map_intern(ids, 0, record->id, (uint32_t)replay->communicators.count);
        struct communicator_state *state = index < replay->communicators.count
                                               ? &replay->communicators.items[index]
                                               : VECTOR_ADD(&replay->communicators);
        if (!state->inputs.count || state->inputs.items[state->inputs.count - 1] != input) {
            *VECTOR_ADD(&state->inputs) = input;
            state->live++;
        }
        uint64_t seat = record->rank << 1 | (record->side != 0);
        map_intern(&replay->members, index, seat, input);
        state->is_in_order = (state->is_in_order || state->inputs.count == 1) &&
                             seat == 2 * (state->inputs.count - 1) &&
                             state->inputs.items[state->inputs.count - 1] == input;
        map_intern(&rank->known, 0, record->number, (uint32_t)rank->memberships.count);
        *VECTOR_ADD(&rank->memberships) =
            (struct membership){record, record->number, index, (uint32_t)state->inputs.count - 1,
                                (record->side != 0) != (record->remote_size != 0)};
    }
}

static void end_rank(struct replay *replay, const struct rank_state *rank)
{
    SCOPED(map) seen = {0};
    for (uint32_t i = 0; i < rank->memberships.count; i++) {
        uint32_t communicator = rank->memberships.items[i].communicator;
        if (communicator < replay->communicators.count &&
            map_intern(&seen, 0, communicator, i) == i)
            replay->communicators.items[communicator].live--;
    }
}

static void end_player(struct replay *replay, struct player *player)
{
    struct rank_state *rank = &replay->ranks[player->input];
    player->state = PLAYER_HAS_ENDED;
    player->due = INT64_MAX;
    if (!--rank->players_left)
        end_rank(replay, rank);
}

// Moves to the player's next event.
static void advance(struct replay *replay, struct player *player)
{
    struct rank_state *rank = &replay->ranks[player->input];
    const struct trace_event *event = &player->reader.event;
    int64_t last_left = event->left;
    struct spot end = player_spot(player, player->left);
    bool goes_on = rank_file_next(&rank->file, &player->reader);
    if (player->has_begun && (!goes_on || event->thread != end.thread))
        *VECTOR_ADD(&replay->result.ends) = end;
    if (!goes_on) {
        end_player(replay, player);
        return;
    }
    replay->result.events++;
    int64_t pause = player->has_begun ? MAX(event->entered - last_left, 0) : 0;
    player->shift -= MIN(player->shift, pause / CATCHING_UP);
    player->ideal = MIN(player->ideal + (event->follows_gap ? 0 : pause), INT64_MAX / 4);
    player->entered = MAX(event->entered + player->shift, player->left);
    player->left = MAX(event->left + player->shift, player->entered);
    player->due = player->entered;
    player->state = PLAYER_ENTERS;
}

static void open_ranks(struct schedule *schedule)
{
    struct replay *replay = &schedule->replay;
    SCOPED(map) ids = {0};
    for (uint32_t input = 0; input < replay->request->input_count; input++) {
        struct rank_state *rank = &replay->ranks[input];
        rank_file_open(&rank->file, &replay->request->inputs[input]);
        rank->first_player = replay->players.count;
        rank->players_left = rank->file.outline.streams.count;
        rank->resumed = rank->began = INT64_MIN;
        enrol(replay, input, &ids);
        if (!rank->players_left)
            end_rank(replay, rank);
        VECTOR_EACH(stream, &rank->file.outline.streams)
            *VECTOR_ADD(&replay->players) =
                (struct player){input, .left = INT64_MIN, .reader.stream = stream};
        (void)VECTOR_ADD(&replay->result.violations);
    }
}

static void start_players(struct schedule *schedule)
{
    struct replay *replay = &schedule->replay;
    const struct replay_request *request = replay->request;
    schedule->agenda = agenda_create(replay->players.count);
    bool resumes = cursor_left(&request->checkpoint);
    if (resumes)
        checkpoint_code(&(struct codec){&(struct arena){0}, request->checkpoint}, replay);
    VECTOR_EACH(player, &replay->players) {
        if (player->state == PLAYER_HAS_ENDED)
            continue;
        if (request->is_wanted && !request->is_wanted[player->input])
            end_player(replay, player);
        else if (resumes)
            event_reader_resume(&replay->ranks[player->input].file, &player->reader);
        else
            advance(replay, player);
        if (player->state == PLAYER_IS_BLOCKED && replay->observer->progress)
            *VECTOR_ADD(&schedule->blocked) = player;
        settle(schedule, player);
    }
}

static void wake(struct replay *replay, struct player *player, int64_t time)
{
    struct schedule *schedule = (struct schedule *)replay;
    if (player->state == PLAYER_IS_BLOCKED) {
        player->due = MIN(player->due, time);
        settle(schedule, player);
    } else if (player->state == PLAYER_LEAVES && player->credit) {
        *VECTOR_ADD(&schedule->ready) = player;
    }
}

static void enter(struct schedule *schedule, struct player *player)
{
    struct replay *replay = &schedule->replay;
    struct rank_state *rank = &replay->ranks[player->input];
    if (player->reader.event.follows_gap)
        rank->resumed = MIN(player->reader.event.gap_ended + player->shift, player->entered);
    if (rank->began == INT64_MIN)
        rank->began = player->left;
    else if (!player->has_begun) // a further thread
        player->ideal = MAX(player->entered - rank->began, 0);
    player->has_begun = true;
    schedule->reached = MAX(schedule->reached, player->entered);
    replay->result.ideal = MAX(replay->result.ideal, player->ideal);
    steps_enter(replay, player, wake);
    player->state = PLAYER_LEAVES;
    player->due = player->left;
}

// A send that should have come by now is lost if the clocks are exact, or events are. Otherwise a
// clock is further off than it was thought to be, and giving up would shift all later matches.
static int64_t find_deadline(const struct schedule *schedule, const struct player *blocked)
{
    const struct rank_state *own = &schedule->replay.ranks[blocked->input],
                            *sender = &schedule->replay.ranks[blocked->sender];
    const struct clock_line *a = &own->file.input->clock, *b = &sender->file.input->clock;
    bool share_clock = a->error == b->error && (!a->error || a->offset == b->offset);
    return share_clock || sender->has_gaps || sender->file.is_torn
               ? blocked->left + schedule->patience
               : INT64_MAX - 1;
}

static void note_gaps(struct schedule *schedule, uint32_t input)
{
    schedule->replay.ranks[input].has_gaps = true;
    VECTOR_EACH(player, &schedule->replay.players)
        if (player->state == PLAYER_IS_BLOCKED && player->sender == input)
            wake(&schedule->replay, player, find_deadline(schedule, player));
}

// False if it cannot yet.
static bool leave(struct schedule *schedule, struct player *player, enum step_timing timing)
{
    if (player->state == PLAYER_IS_BLOCKED) {
        VECTOR_REMOVE(&schedule->blocked, player);
        timing = STEP_OVERDUE;
    }
    enum step_outcome outcome = steps_leave(&schedule->replay, player, timing);
    if (outcome == STEP_DONE) {
        schedule->reached = MAX(schedule->reached, player->left);
        advance(&schedule->replay, player);
    } else if (outcome == STEP_BLOCKED) {
        player->state = PLAYER_IS_BLOCKED;
        player->due = MIN(player->due, find_deadline(schedule, player));
        if (schedule->replay.observer->progress) // which alone needs the list
            *VECTOR_ADD(&schedule->blocked) = player;
    }
    return outcome == STEP_DONE;
}

static bool step(struct schedule *schedule, struct player *player, enum step_timing timing)
{
    if (player->state != PLAYER_ENTERS)
        return leave(schedule, player, timing);
    enter(schedule, player);
    return true;
}

// With many ranks, strict order of time would miss the processor's caches at every step.
static void run_ahead(struct schedule *schedule, struct player *player)
{
    int64_t limit = MIN(schedule->replay.now, INT64_MAX / 2) + schedule->horizon;
    while (player->credit && player->state < PLAYER_IS_BLOCKED && player->due <= limit &&
           !player->reader.event.follows_gap && step(schedule, player, STEP_EARLY))
        player->credit--;
    settle(schedule, player);
    if (player->reader.event.follows_gap && !schedule->replay.ranks[player->input].has_gaps)
        note_gaps(schedule, player->input);
}

static void tell_progress(const struct schedule *schedule)
{
    const struct replay_observer *observer = schedule->replay.observer;
    int64_t time = agenda_time(&schedule->agenda);
    VECTOR_EACH(player, &schedule->blocked)
        time = MIN(time, (*player)->left);
    observer->progress(observer->context, time);
}

static bool began_before(const struct polls *polls, int64_t entered, int64_t time)
{
    return (polls->busy ? polls->first : entered) < time;
}

// A call's waits are known only once its messages have been received.
static bool has_passed(const struct replay *replay, int64_t time)
{
    VECTOR_EACH(player, &replay->players)
        if (player->state != PLAYER_HAS_ENDED &&
            began_before(&player->polls, player->entered, time))
            return false;
    VECTOR_EACH(call, &replay->calls.all)
        if (replay->observer->wait && call->holders &&
            began_before(&call->polls, call->entered.time, time))
            return false;
    return true;
}

// False if the replay may stop.
static bool look_up(struct schedule *schedule)
{
    struct replay *replay = &schedule->replay;
    const struct replay_observer *observer = replay->observer;
    SCOPED(codec) state = {0};
    if (observer->checkpoint) {
        checkpoint_code(&state, replay);
        observer->checkpoint(observer->context, schedule->reached, &state.out);
    }
    schedule->next_look = replay->result.events + LEAST_STRIDE + replay->players.count +
                          EVENTS_FOR_BYTE * state.out.length;
    return !replay->request->stops || !has_passed(replay, replay->request->stop);
}

// About as long as a player takes for the steps that it may take early. Checkpoints would be of no
// use if one with few events ran to its end.
static int64_t find_horizon(const struct replay *replay)
{
    if (!replay->observer->takes_any_order)
        return 0;
    double time = 0, bytes = 1;
    VECTOR_EACH(player, &replay->players) {
        const struct outline *outline = &replay->ranks[player->input].file.outline;
        if (outline->ticks.count)
            time += (double)(outline->ticks.items[outline->ticks.count - 1].time -
                             outline->ticks.items->time);
        VECTOR_EACH(chunk, &player->reader.stream->chunks)
            bytes += chunk->size;
    }
    return (int64_t)MIN(time / bytes * BYTES_FOR_STEP * MOST_EARLY, 0x1p60);
}

static void play(struct schedule *schedule)
{
    struct replay *replay = &schedule->replay;
    schedule->next_look = replay->result.events + LEAST_STRIDE;
    schedule->horizon = find_horizon(replay);
    while (agenda_time(&schedule->agenda) < INT64_MAX &&
           (replay->result.events < schedule->next_look || look_up(schedule))) {
        struct player *player = &replay->players.items[agenda_player(&schedule->agenda)];
        replay->now = player->due;
        bool is_alone = replay->ranks[player->input].file.outline.streams.count == 1;
        player->credit =
            step(schedule, player, STEP_ON_TIME) && schedule->horizon && is_alone ? MOST_EARLY : 0;
        run_ahead(schedule, player);
        while (schedule->ready.count)
            run_ahead(schedule, schedule->ready.items[--schedule->ready.count]);
        if (replay->observer->progress)
            tell_progress(schedule);
    }
}

static void close_ranks(struct replay *replay)
{
    const struct replay_observer *observer = replay->observer;
    for (uint32_t i = 0; i < replay->communicators.count; i++) {
        VECTOR_EACH(input, &replay->communicators.items[i].inputs)
            if (observer->member)
                observer->member(observer->context, i, *input);
        VECTOR_FREE(&replay->communicators.items[i].inputs);
    }
    for (struct rank_state *rank = replay->ranks;
         rank < replay->ranks + replay->request->input_count; rank++) {
        replay->result.torn_inputs += rank->file.is_torn;
        rank_file_drop(&rank->file);
        map_drop(&rank->known);
        VECTOR_FREE(&rank->memberships);
        VECTOR_FREE(&rank->wildcards);
    }
    free(replay->ranks);
    VECTOR_EACH(player, &replay->players)
        event_reader_drop(&player->reader);
    VECTOR_FREE(&replay->players);
    VECTOR_FREE(&replay->communicators);
    map_drop(&replay->members);
}

struct replay_result replay_run(const struct replay_request *request,
                                const struct replay_observer *observer)
{
    size_t room = MIN(ROOM_FOR_RANK * request->input_count, MOST_ROOM);
    struct schedule schedule = {
        {request, observer, .ranks = NEW_ARRAY(struct rank_state, request->input_count),
         .channels = channels_create(room), .gatherings = gatherings_create()},
        .patience = LEAST_PATIENCE + (int64_t)MIN(2 * request->clock_error, 0x1p60),
        .reached = INT64_MIN};
    struct replay *replay = &schedule.replay;
    map_reserve(&replay->pending_index, room);
    open_ranks(&schedule);
    start_players(&schedule);
    play(&schedule);
    // Those whose messages were never received.
    for (uint32_t i = 0; i < replay->calls.all.count; i++)
        while (POOL_AT(&replay->calls, i)->holders)
            replay_release(replay, i);
    channels_destroy(replay->channels, &replay->result);
    gatherings_destroy(replay->gatherings, &replay->result);
    close_ranks(replay);
    POOL_FREE(&replay->calls);
    POOL_FREE(&replay->pendings);
    map_drop(&replay->pending_index);
    agenda_drop(&schedule.agenda);
    VECTOR_FREE(&schedule.blocked);
    VECTOR_FREE(&schedule.ready);
    return replay->result;
}

void replay_result_code(struct codec *codec, struct replay_result *result)
{
    codec_bytes(codec, result, offsetof(struct replay_result, violations));
    CODE_PLAIN(codec, &result->violations);
    CODE_PLAIN(codec, &result->ends);
}

void replay_result_drop(struct replay_result *result)
{
    VECTOR_FREE(&result->violations);
    VECTOR_FREE(&result->ends);
}
