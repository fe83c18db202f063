#include "profile/clocks.h"

#include <sys/param.h>

#include "base/sys.h"
#include "clock/causality.h"

// Clocks that are known this well are not worth a pass through the trace.
#define GOOD_ENOUGH (5.0 * NS_PER_US)

struct listening {
    struct causality causality;
    const struct trace_index *index;
    VECTOR(uint32_t) clocks; // of each input
};

static struct clock clock_of(const struct image_file *file)
{
    const struct record_image *start = &file->start;
    struct record_image outside = *start; // any time namespace
    outside.time_offset = 0;
    const uint64_t limit = UINT64_C(1) << 60;
    return (struct clock){.key = survey_clock_key(start),
                          .boot = survey_clock_key(&outside),
                          .time_offset = (int64_t)start->time_offset,
                          .from = (int64_t)MIN(MAX(start->time, file->world.time), limit),
                          .to = (int64_t)MIN(MAX(start->time, file->last_tick_time), limit),
                          .real_offset = (int64_t)(start->real_time - start->time)};
}

// For each world that a rank was in, or else the last image of its first process.
static void choose_speakers(struct survey *survey)
{
    SCOPED(map) spoken = {0};
    VECTOR_EACH(file, &survey->images)
        if ((file->speaks_for_rank = file->world.size != 0))
            map_intern(&spoken, 0, file->rank, 0);
    VECTOR_EACH(file, &survey->images) {
        if (file->rank == NONE || map_find(&spoken, 0, file->rank) != NONE ||
            (file + 1 < survey->images.items + survey->images.count &&
             image_file_continues(file, file + 1)))
            continue;
        file->speaks_for_rank = true;
        map_intern(&spoken, 0, file->rank, 0);
    }
}

static const struct image_file *find_first_rank(const struct survey *survey)
{
    const struct image_file *first = NULL;
    VECTOR_EACH(file, &survey->images)
        if (file->speaks_for_rank && (!first || file->rank < first->rank))
            first = file;
    return first;
}

static void add_order(void *context, struct spot earlier, struct spot later)
{
    struct listening *listening = context;
    const struct clock *clocks = listening->causality.network->clocks.items;
    uint32_t from = listening->clocks.items[earlier.input],
             to = listening->clocks.items[later.input];
    causality_add(&listening->causality, from, clock_line_undo(&clocks[from].line, earlier.time),
                  to, clock_line_undo(&clocks[to].line, later.time));
}

static void add_message(void *context, const struct replayed_message *message, struct spot received)
{
    add_order(context, message->sent, received);
}

static void listen_to_world(struct listening *listening, const struct survey *survey,
                            uint32_t world)
{
    const struct clock_network *network = listening->causality.network;
    VECTOR(struct trace_input) inputs = {0};
    listening->clocks.count = 0;
    VECTOR_EACH(file, &survey->images) {
        if (!file->has_events || !file->world.size || file->world_index != world)
            continue;
        uint32_t clock = map_find(&network->index, 0, clock_of(file).key);
        *VECTOR_ADD(&listening->clocks) = clock;
        *VECTOR_ADD(&inputs) =
            (struct trace_input){file->path, file->rank, network->clocks.items[clock].line,
                                 trace_index_outline(listening->index, file->path)};
    }
    __attribute__((unused)) SCOPED(replay_result) result =
        replay_run(&(struct replay_request){inputs.items, inputs.count, CLOCK_UNKNOWN_ERROR, true},
                   &(struct replay_observer){listening, .receive = add_message, .order = add_order,
                                             .takes_any_order = true});
    VECTOR_FREE(&inputs);
}

static void listen_to_messages(struct clock_network *network, const struct survey *survey,
                               const struct profile *profile)
{
    struct listening listening = {{network}, profile->mpi.index};
    for (uint32_t world = 0; world < profile->mpi.worlds.count; world++)
        listen_to_world(&listening, survey, world);
    causality_conclude(&listening.causality);
    causality_drop(&listening.causality);
    VECTOR_FREE(&listening.clocks);
}

static void consult_messages(struct clock_network *network, const struct survey *survey,
                             const struct profile *profile)
{
    bool is_needed = false;
    VECTOR_EACH(file, &survey->images) {
        uint32_t clock = file->has_events ? map_find(&network->index, 0, clock_of(file).key) : NONE;
        is_needed |= clock != NONE && network->clocks.items[clock].line.error > GOOD_ENOUGH &&
                     network->clocks.items[clock].source != CLOCK_BY_FILE;
    }
    if (!is_needed)
        return;
    struct trace_index *index = profile->mpi.index;
    if (index && index->is_complete) {
        VECTOR_EACH(comparison, &index->comparisons)
            *VECTOR_ADD(&network->comparisons) = *comparison;
    } else {
        size_t known = network->comparisons.count;
        listen_to_messages(network, survey, profile);
        for (size_t i = known; index && i < network->comparisons.count; i++)
            *VECTOR_ADD(&index->comparisons) = network->comparisons.items[i];
    }
    clock_network_solve(network);
}

static void compare(struct clock_network *network, const struct survey *survey,
                    struct profile *profile)
{
    const struct mpi_data *data = &profile->mpi;
    if (clock_network_compare(network, &data->clock_file, CLOCK_BY_FILE))
        return;
    if (data->has_clock_file && (data->clock_file.each.count || network->clocks.count > 1))
        profile_warn(
            profile,
            "the file of --clock-file compares no two clocks of this run, and is not used; "
            "run 'sonde clock' on the same hosts, with no reboot in between");
    clock_network_compare(network, &survey->exchanges, CLOCK_BY_EXCHANGES);
}

// The run began by the real time of its own host, so that is the one that all images get.
static int64_t find_real_offset(const struct clock_network *network, const struct survey *survey)
{
    VECTOR_EACH(file, &survey->images) {
        if (!file->speaks_for_rank || !survey->run.time ||
            strcmp(file->start.host.chars, survey->run.host.chars) != 0)
            continue;
        const struct clock *clock =
            &network->clocks.items[map_find(&network->index, 0, clock_of(file).key)];
        return (int64_t)(file->start.real_time -
                         (uint64_t)clock_line_apply(&clock->line, (int64_t)file->start.time));
    }
    return network->clocks.items[0].real_offset;
}

void clocks_align(struct survey *survey, struct profile *profile)
{
    choose_speakers(survey);
    const struct image_file *first = find_first_rank(survey);
    if (!first)
        return;
    SCOPED(clock_network) network = {0};
    clock_network_add(&network, clock_of(first));
    VECTOR_EACH(file, &survey->images)
        if (file->speaks_for_rank)
            clock_network_add(&network, clock_of(file));
    compare(&network, survey, profile);
    clock_network_solve(&network);
    if (profile->mpi.replays)
        consult_messages(&network, survey, profile);
    uint64_t real_offset = (uint64_t)find_real_offset(&network, survey);
    VECTOR_EACH(file, &survey->images) {
        uint32_t index = map_find(&network.index, 0, clock_of(file).key);
        if (index == NONE || !file->start.real_time)
            continue;
        file->clock_line = network.clocks.items[index].line;
        file->clock_source = network.clocks.items[index].source;
        file->start.real_time =
            real_offset + (uint64_t)clock_line_apply(&file->clock_line, (int64_t)file->start.time);
    }
}
