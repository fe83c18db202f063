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
    struct finding *finding = context;
    const struct profile *profile = finding->causes->profile;
    const struct mpi_data *data = &profile->mpi;
    struct wait wait = {world_trace_thread(finding->trace, found->began),
                        world_trace_construct(finding->trace, found->began, found->site),
                        found->pattern,
                        finding->trace->inputs.items[found->cause.input].rank,
                        NONE,
                        .count = 1};
    uint32_t cause = world_trace_thread(finding->trace, found->cause);
    if (wait.thread == NONE || wait.construct == NONE ||
        (profile->filter.kinds &&
         !thread_is_listed(&profile->threads.items[wait.thread], &profile->filter)))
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

static bool has_sample_in_call(const struct causes *causes, uint32_t thread, int64_t since)
{
    const struct instants *instants = &causes->profile->mpi.instants;
    for (uint64_t i = instants_count(instants, thread); i--;) {
        struct instant instant = instants_at(instants, thread, i);
        if (instant.time <= since)
            break;
        if (causes->calls[instant.node] != NONE && instant.time - (int64_t)instant.weight > since)
            return true;
    }
    return false;
}

// A call is traced when it returns, so a hung or killed rank lacks its last one.
static void add_open_calls(const struct finding *finding, const struct replay_result *result,
                           uint32_t world)
{
    const struct profile *profile = finding->causes->profile;
    SCOPED_FREE int64_t *ends = NEW_ARRAY(int64_t, profile->threads.count);
    VECTOR_EACH(end, &result->ends) {
        uint32_t thread = world_trace_thread(finding->trace, *end);
        if (thread != NONE)
            ends[thread] = MAX(ends[thread], end->time);
    }
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        if (profile->processes.items[profile->threads.items[i].process].world == world &&
            has_sample_in_call(finding->causes, i, ends[i])) {
            wait_estimates_add(finding->causes, world, ends);
            return;
        }
    }
}

static void warn_of_clocks(struct profile *profile, const struct world_trace *trace,
                           const struct replay_result *result)
{
    double error = trace->request.clock_error;
    if (error < CLOCK_UNKNOWN_ERROR && error > 20 * NS_PER_US &&
        error * (double)result->waits > (double)result->waited / 10)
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
        clock->violations += input == NONE ? 0 : result->violations.items[input];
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
                wait_estimates_add(&causes, world, NULL);
            continue;
        }
        struct finding finding = {&causes, &trace};
        struct replay_observer observer = {&finding, .wait = add_wait, .takes_any_order = true};
        SCOPED(replay_result) result =
            world_trace_replay(profile, &trace, wants_waits ? &observer : NULL);
        add_open_calls(&finding, &result, world);
        if (wants_waits)
            warn_of_clocks(profile, &trace, &result);
        profile->mpi.worlds.items[world].ideal = (uint64_t)result.ideal + 1;
        note_violations(profile, &trace, &result);
        world_trace_warn(profile, &trace, &result);
    }
    if (wants_waits || profile->mpi.traces.count)
        warn_of_other_calls(profile);
    const char *loss = instants_loss(&profile->mpi.instants);
    if (loss)
        profile_warn(profile, "%s", loss);
    instants_drop(&profile->mpi.instants);
}
