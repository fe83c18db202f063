#include "profile/waits.h"

#include <sys/param.h>

#include "base/sys.h"
#include "profile/mpi_calls.h"
#include "profile/wait_estimates.h"
#include "profile/world_trace.h"

struct finding {
    struct causes *causes;
    const struct world_trace *trace;
    int64_t *ends;        // of each thread's latest call
    uint64_t count, time; // of the waits
};

static void add_period(const struct finding *finding, struct wait wait, uint32_t cause,
                       int64_t from, int64_t to, double share)
{
    wait.time = (uint64_t)((double)(to - from) * share);
    causes_add(finding->causes, wait);
    if (cause != NONE)
        causes_add_samples(finding->causes, wait, cause, from, to);
}

static void add_wait(void *context, const struct replayed_wait *found)
{
    struct finding *finding = context;
    finding->count++;
    finding->time += (uint64_t)(found->cause.time - found->began.time);
    const struct mpi_data *data = &finding->causes->profile->mpi;
    struct wait wait = {world_trace_thread(finding->trace, found->began),
                        world_trace_construct(finding->trace, found->began, found->site),
                        found->pattern,
                        finding->trace->inputs.items[found->cause.input].rank,
                        NONE,
                        .count = 1};
    uint32_t cause = world_trace_thread(finding->trace, found->cause);
    if (wait.thread == NONE || wait.construct == NONE)
        return;
    if (wait.thread >= data->kept_times.count) {
        add_period(finding, wait, cause, found->began.time, found->cause.time, found->share);
        return;
    }
    for (int64_t time = found->began.time > 0 ? found->began.time : 0; time < found->cause.time;) {
        uint64_t until = (uint64_t)found->cause.time;
        if (ranges_hold(&data->kept_times.items[wait.thread], (uint64_t)time, &until)) {
            add_period(finding, wait, cause, time, (int64_t)until, found->share);
            wait.count = 0;
        }
        time = (int64_t)until;
    }
}

static void note_end(void *context, const struct replayed_call *call)
{
    const struct finding *finding = context;
    uint32_t thread = world_trace_thread(finding->trace, call->spot);
    if (thread != NONE)
        finding->ends[thread] = call->spot.time;
}

// A call is traced when it returns, so a hung or killed rank lacks its last one.
static void add_open_calls(const struct finding *finding, uint32_t world)
{
    const struct causes *causes = finding->causes;
    const struct profile *profile = causes->profile;
    VECTOR_EACH(instant, &profile->mpi.instants) {
        uint32_t call = causes->calls[instant->node];
        uint32_t process = profile->threads.items[instant->thread].process;
        if (call == NONE || profile->processes.items[process].world != world ||
            instant->time - (int64_t)instant->weight <= finding->ends[instant->thread])
            continue;
        wait_estimates_add(finding->causes, world, finding->ends);
        return;
    }
}

static void warn_of_clocks(struct profile *profile, const struct finding *finding)
{
    double error = finding->trace->request.clock_error;
    if (error < CLOCK_UNKNOWN_ERROR && error > 20 * NS_PER_US &&
        error * (double)finding->count > (double)finding->time / 10)
        profile_warn(
            profile,
            "the hosts' clocks are known only to %.6f s, and each wait between them may be "
            "off by that; --sync-clocks, on hosts with a processor to spare, does better",
            error / NS_PER_SECOND);
}

static void note_violations(struct profile *profile, const struct world_trace *trace,
                            const struct replay_result *result)
{
    SCOPED(map) inputs = {0};
    for (uint32_t i = 0; i < trace->images.count; i++)
        map_intern(&inputs, 0, trace->images.items[i]->process, i);
    VECTOR_EACH(clock, &profile->mpi.clocks) {
        uint32_t input = map_find(&inputs, 0, clock->process);
        clock->is_replayed |= input != NONE;
        clock->violations += input == NONE ? 0 : result->violations[input];
        if (input != NONE && clock->line.error) // a message has shown it to be that far off
            clock->line.error = MAX(clock->line.error, (double)result->largest_move);
    }
}

static void warn_of_other_calls(struct profile *profile)
{
    enum {
        NOTABLE = 20 // parts of the ranks' time
    };
    const struct sync_data *sync = &profile->sync;
    uint64_t spans = 0, other = 0, most = 0;
    const char *name = NULL;
    VECTOR_EACH(encounter, &sync->encounters) {
        const struct construct_site *site = &sync->sites.items[encounter->construct];
        uint64_t time = encounter->sums[MPI_TALLY_TIME];
        if (site->construct != CONSTRUCT_MPI || site->kind != CALL_OTHER)
            continue;
        *(*site->call ? &other : &spans) += time;
        if (*site->call && time > most) {
            most = time;
            name = site->call;
        }
    }
    if (other > spans / NOTABLE && other > 10 * NS_PER_MS)
        profile_warn(profile,
                     "%.3f s are in calls such as %s, which have no wait pattern and count as "
                     "transfer; see 'sonde report mpi --stats' for how evenly the ranks share them",
                     (double)other / NS_PER_SECOND, name);
}

void waits_find(struct profile *profile)
{
    bool wants_waits = profile->mpi.keeps_instants;
    SCOPED(causes) causes = causes_create(profile);
    SCOPED_FREE int64_t *ends = NEW_ARRAY(int64_t, profile->threads.count);
    for (uint32_t world = 0; world < profile->mpi.worlds.count; world++) {
        SCOPED(world_trace) trace = world_trace_of(profile, world);
        if (!trace.images.count) {
            if (wants_waits)
                wait_estimates_add(&causes, world, NULL);
            continue;
        }
        struct finding finding = {&causes, &trace, ends};
        struct replay_observer observer = {&finding, .leave = note_end, .wait = add_wait};
        SCOPED(replay_result) result =
            replay_run(&trace.request, wants_waits ? &observer : &(struct replay_observer){0});
        add_open_calls(&finding, world);
        warn_of_clocks(profile, &finding);
        profile->mpi.worlds.items[world].ideal = (uint64_t)result.ideal + 1;
        note_violations(profile, &trace, &result);
        world_trace_warn(profile, &trace, &result);
    }
    if (wants_waits || profile->mpi.traces.count)
        warn_of_other_calls(profile);
    profile->mpi.instants.count = 0;
}
