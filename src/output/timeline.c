#include "output/timeline.h"

#include <inttypes.h>
#include <sys/param.h>

#include "output/sorter.h"
#include "profile/mpi_calls.h"
#include "profile/world_trace.h"

struct playing {
    struct profile *profile;
    const struct timeline_reader *reader;
    struct sorter *sorter;
    uint64_t *open_calls; // for each thread, the serial of the one that it is in, or 0
    // Of the current world.
    const struct world_trace *trace;
    VECTOR(uint64_t) is_shown; // a bit for each of its messages
    uint64_t first_message;
    uint32_t first_rank, first_communicator, communicator_end;
    uint64_t next_world; // when a later one may begin
};

static uint32_t first_rank_of(const struct profile *profile, uint32_t world)
{
    uint32_t first = 0;
    while (world--)
        first += profile->mpi.worlds.items[world].size;
    return first;
}

uint32_t timeline_rank_of(const struct profile *profile, const struct process *process)
{
    return process->world == NONE ? NONE : first_rank_of(profile, process->world) + process->rank;
}

void timeline_name_process(struct text *out, const struct profile *profile, uint32_t number)
{
    const struct process *process = &profile->processes.items[number];
    if (process->world != NONE && profile->mpi.worlds.count == 1)
        text_format(out, "rank %" PRIu32, process->rank);
    else if (process->rank != NONE)
        text_format(out, "rank %" PRIu32 " process %" PRIu32, process->rank, number);
    else
        text_format(out, "process %" PRIu32, number);
}

void timeline_name_thread(struct text *out, const struct profile *profile, uint32_t number)
{
    const struct thread *thread = &profile->threads.items[number];
    timeline_name_process(out, profile, thread->process);
    text_format(out, " thread %" PRIu32, thread->number);
}

// Its thread is NONE if the filter leaves it out.
static struct happening happening_at(const struct playing *playing, enum happening_kind kind,
                                     struct spot spot)
{
    const struct profile *profile = playing->profile;
    uint32_t thread = world_trace_thread(playing->trace, spot);
    bool is_kept = thread != NONE &&
                   thread_is_listed(&profile->threads.items[thread], &profile->filter) &&
                   mpi_calls_keeps(profile, thread, spot.time);
    return (struct happening){kind, (uint64_t)MAX(spot.time, 0), is_kept ? thread : NONE};
}

static uint32_t rank_of(const struct playing *playing, uint32_t input)
{
    return input == NONE ? NONE : playing->first_rank + playing->trace->inputs.items[input].rank;
}

static void note_shown(void *context, const struct replayed_message *message, struct spot received)
{
    struct playing *playing = context;
    while (playing->is_shown.count <= message->serial / 64)
        (void)VECTOR_ADD(&playing->is_shown);
    if (happening_at(playing, HAPPENING_SEND, message->sent).thread != NONE &&
        happening_at(playing, HAPPENING_RECEIVE, received).thread != NONE)
        playing->is_shown.items[message->serial / 64] |= UINT64_C(1) << message->serial % 64;
}

static void add_message(struct playing *playing, const struct replayed_message *message,
                        enum happening_kind kind, struct spot spot)
{
    if (message->serial / 64 >= playing->is_shown.count ||
        !(playing->is_shown.items[message->serial / 64] >> message->serial % 64 & 1))
        return;
    struct happening happening = happening_at(playing, kind, spot);
    happening.serial = playing->first_message + message->serial;
    happening.tag = message->tag;
    happening.peer =
        rank_of(playing, kind == HAPPENING_SEND ? message->receiver : message->sent.input);
    happening.communicator = playing->first_communicator + message->communicator;
    happening.bytes = message->bytes;
    if (happening.thread != NONE) // the file may have changed since the first pass
        sorter_add(playing->sorter, happening);
}

static void add_send(void *context, const struct replayed_message *message)
{
    add_message(context, message, HAPPENING_SEND, message->sent);
}

static void add_receive(void *context, const struct replayed_message *message, struct spot received)
{
    add_message(context, message, HAPPENING_RECEIVE, received);
}

static void add_enter(void *context, const struct replayed_call *call)
{
    struct playing *playing = context;
    struct happening happening = happening_at(playing, HAPPENING_BEGIN, call->spot);
    uint32_t construct = world_trace_construct(playing->trace, call->spot, call->site);
    if (happening.thread == NONE || construct == NONE ||
        playing->profile->sync.sites.items[construct].is_left_out)
        return;
    happening.site = &playing->profile->sync.sites.items[construct];
    happening.name = happening.site->call;
    if (call->collective) {
        happening.is_collective = true;
        happening.root = rank_of(playing, call->root);
        happening.communicator = playing->first_communicator + call->communicator;
        happening.bytes = call->collective->bytes;
    }
    playing->open_calls[happening.thread] = sorter_add(playing->sorter, happening);
}

static void add_leave(void *context, const struct replayed_call *call)
{
    struct playing *playing = context;
    uint32_t thread = world_trace_thread(playing->trace, call->spot);
    if (thread == NONE || !playing->open_calls[thread])
        return;
    sorter_add(playing->sorter, (struct happening){HAPPENING_END, (uint64_t)MAX(call->spot.time, 0),
                                                   thread, .serial = playing->open_calls[thread]});
    playing->open_calls[thread] = 0;
}

static void make_progress(void *context, int64_t time)
{
    struct playing *playing = context;
    if (time < INT64_MAX)
        sorter_flush(playing->sorter, MIN((uint64_t)MAX(time, 0), playing->next_world));
}

static void add_member(void *context, uint32_t communicator, uint32_t input)
{
    struct playing *playing = context;
    communicator += playing->first_communicator;
    playing->communicator_end = communicator + 1;
    if (playing->reader->member)
        playing->reader->member(playing->reader->context, communicator, rank_of(playing, input));
}

// Twice, since a send's fate is known only later.
static void play_world(struct playing *playing, uint32_t world)
{
    SCOPED(world_trace) trace = world_trace_of(playing->profile, world);
    if (!trace.images.count)
        return;
    playing->trace = &trace;
    playing->first_rank = first_rank_of(playing->profile, world);
    playing->first_communicator = playing->communicator_end;
    playing->first_message += 64 * playing->is_shown.count;
    playing->is_shown.count = 0;
    playing->next_world = UINT64_MAX - 1;
    VECTOR_EACH(later, &playing->profile->mpi.traces) {
        int64_t began = clock_line_apply(&later->input.clock, later->input.clock.time);
        if (later->world > world)
            playing->next_world = MIN(playing->next_world, (uint64_t)MAX(began, 0));
    }
    __attribute__((unused)) SCOPED(replay_result) first = world_trace_replay(
        playing->profile, &trace, &(struct replay_observer){playing, .receive = note_shown});
    SCOPED(replay_result) second = world_trace_replay(
        playing->profile, &trace,
        &(struct replay_observer){playing, add_enter, add_leave, add_send, add_receive,
                                  .progress = make_progress, .member = add_member});
    world_trace_warn(playing->profile, &trace, &second);
    playing->trace = NULL;
}

uint64_t timeline_play(struct profile *profile, const struct timeline_reader *reader)
{
    SCOPED_FREE uint64_t *open_calls = NEW_ARRAY(uint64_t, profile->threads.count);
    struct playing playing = {profile, reader, sorter_create(profile, reader), open_calls};
    for (uint32_t world = 0; world < profile->mpi.worlds.count; world++)
        play_world(&playing, world);
    VECTOR_FREE(&playing.is_shown);
    if (!(profile->sync.interception & INTERCEPT_TRACE) &&
        (profile->mpi.worlds.count || profile->sync.module != NONE))
        profile_warn(profile, "the export has only sampled stacks; record with --trace for each "
                              "MPI call, message and OpenMP event");
    uint64_t end = sorter_finish(playing.sorter);
    const char *loss = instants_loss(&profile->mpi.instants);
    if (loss)
        profile_warn(profile, "%s", loss);
    return end;
}
