#include "profile/waits.h"

#include <sys/param.h>

#include "base/sys.h"
#include "profile/mpi_calls.h"
#include "profile/wait_estimates.h"
#include "profile/world_trace.h"

struct finding {
    struct causes *causes;
    const struct world_trace *trace;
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
    const struct finding *finding = context;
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
    for (uint32_t world = 0; world < profile->mpi.worlds.count; world++) {
        SCOPED(world_trace) trace = world_trace_of(profile, world);
        if (!trace.images.count) {
            if (wants_waits)
                wait_estimates_add(&causes, world);
            continue;
        }
        SCOPED(replay_result) result = replay_run(
            &trace.request, &(struct replay_observer){&(struct finding){&causes, &trace},
                                                      .wait = wants_waits ? add_wait : NULL});
        profile->mpi.worlds.items[world].ideal = (uint64_t)result.ideal + 1;
        note_violations(profile, &trace, &result);
        world_trace_warn(profile, &trace, &result);
    }
    if (wants_waits || profile->mpi.traces.count)
        warn_of_other_calls(profile);
    profile->mpi.instants.count = 0;
}
