#include "profile/quality.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"

enum {
    USUAL_RATE = 1000
};

static void warn_of_few_samples(struct profile *profile, uint64_t cpu, uint64_t unsampled)
{
    const struct run_facts *facts = &profile->facts;
    uint64_t tick_rate = facts->tick ? NS_PER_SECOND / facts->tick : UINT64_MAX;
    bool is_capped = facts->samplers & 1 << SAMPLER_TIMER && facts->requested_rate > tick_rate;
    if (is_capped && (facts->requested_rate > USUAL_RATE || facts->samples < FEW_SAMPLES))
        profile_warn(profile,
                     "the timer sampler takes at most %" PRIu64
                     " samples a second; 'sonde doctor' tells how to get a faster one",
                     tick_rate);
    if (facts->samples >= FEW_SAMPLES)
        return;
    if (!facts->samples && facts->paused > cpu) {
        profile_warn(profile, "the recording was paused while the program ran; check --delay, "
                              "--paused, --toggle and the calls of sonde_resume()");
        return;
    }
    for (uint32_t i = METRIC_KERNEL + 1; i < profile->metrics.count; i++)
        if (profile->metrics.items[i].is_time &&
            profile_total(profile, i) > MAX(10 * cpu, NOTABLE_CPU))
            return; // its time went elsewhere, and was measured
    // Otherwise there are few for another reason, which has a warning of its own.
    bool is_short = facts->skipped < FEW_SAMPLES && !facts->unmeasured &&
                    unsampled < NOTABLE_CPU + 2 * NS_PER_SECOND / MAX(facts->requested_rate, 1);
    const char *remedy =
        is_capped ? "give the program more work" : "give the program more work, or raise -F";
    if (is_short && !facts->samples)
        profile_warn(profile, "the run was too short for a sample (%.1f ms of CPU time); %s",
                     (double)cpu / NS_PER_MS, remedy);
    else if (facts->samples)
        profile_warn(profile, "only %" PRIu64 " sample%s, so shares are rough%s%s", facts->samples,
                     string_plural(facts->samples), is_short ? ": the run was too short; " : "",
                     is_short ? remedy : "");
}

static void warn_of_partial_stacks(struct profile *profile)
{
    static const char *const places[STACK_ENDS] = {
        [STACK_UNKNOWN_CODE] = "in generated code that keeps no frame pointer",
        [STACK_NO_RULE] = "in code with no usable unwind tables, such as a coroutine's first frame",
        [STACK_BAD_MEMORY] = "where the unwind tables are wrong",
        [STACK_NO_PROGRESS] = "in a loop of frames",
        [STACK_OTHER_STACK] = "at the top of a stack that is not the thread's own",
        [STACK_TOO_DEEP] = "at the limit of depth",
        [STACK_BEYOND_COPY] = "past the part of the stack that the external sampler gets",
        [STACK_JAVA_UNWALKED] = "in the JVM's code, where a frame <java unwalked> says why"};
    const struct run_facts *facts = &profile->facts;
    uint64_t partial = facts->samples - facts->complete;
    int commonest = STACK_COMPLETE + 1;
    for (int end = commonest; end < STACK_ENDS; end++)
        if (!stack_end_is_complete((uint64_t)end) &&
            facts->stack_ends[end] > facts->stack_ends[commonest])
            commonest = end;
    if (partial > facts->samples / 20 + 1)
        profile_warn(profile,
                     "%.0f%% of the stacks are partial, so callers' totals lack what is under "
                     "<partial>; most stop %s",
                     100.0 * (double)partial / (double)facts->samples,
                     facts->stack_ends[commonest] ? places[commonest]
                                                  : "where the data is damaged");
}

static void warn_of_unsampled_time(struct profile *profile, double percent)
{
    const struct run_facts *facts = &profile->facts;
    bool used_perf = facts->samplers & (1 << SAMPLER_SIGTRAP | 1 << SAMPLER_PERF);
    if (facts->samplers == 1 << SAMPLER_EXTERNAL)
        profile_warn(
            profile,
            "%.0f%% of the CPU time is <unsampled>: context switches, time that a hypervisor took, "
            "and the end of each thread, which is up to a period long; raise -F if threads or "
            "processes are short",
            percent);
    else if (used_perf && !facts->samples && !facts->lost)
        profile_warn(profile,
                     "%.0f%% of the CPU time is <unsampled>: perf events opened but never fired; "
                     "record with --sampler timer, or with a higher -F if the threads are short",
                     percent);
    else
        profile_warn(
            profile,
            "%.0f%% of the CPU time is <unsampled>: context switches, the start and end of "
            "processes and threads, or "
            "threads that libc started by itself or that kept Sonde's signal blocked%s",
            percent,
            used_perf ? "; or perf events were throttled or stopped, which --sampler timer avoids"
                      : "");
}

void quality_warn(struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    uint64_t cpu = profile_total(profile, METRIC_CPU),
             unsampled = profile_special_total(profile, SITE_UNSAMPLED);
    if (facts->imported && !facts->requested_rate) { // the remedies below are for recordings
        if (!facts->lacks_samples && facts->samples < FEW_SAMPLES)
            profile_warn(profile, "only %" PRIu64 " sample%s, so shares are rough", facts->samples,
                         string_plural(facts->samples));
        return;
    }
    warn_of_partial_stacks(profile);
    if (facts->ran_out)
        return;
    warn_of_few_samples(profile, cpu, unsampled);
    if (facts->lost > facts->samples / 100 + 1)
        profile_warn(profile, "%" PRIu64 " samples were lost, since %s; their time is <unsampled>",
                     facts->lost,
                     facts->samplers & 1 << SAMPLER_EXTERNAL
                         ? "the external sampler fell behind (lower -F, or raise 'ulimit -l')"
                         : "they could not be written or Sonde's signal was blocked");
    if (facts->skipped > MAX(facts->samples / 10, FEW_SAMPLES))
        profile_warn(profile,
                     "%" PRIu64 " samples were skipped to keep Sonde under a tenth of a thread's "
                     "time; totals are right, but rest on fewer samples",
                     facts->skipped);
    if (facts->unseen_kernel > MAX(cpu / 20, NOTABLE_CPU))
        profile_warn(
            profile,
            "%.0f%% of the CPU time was spent in the kernel and is <unsampled>; for its "
            "callers the external sampler needs kernel.perf_event_paranoid=1, and the agent "
            "a dynamically linked glibc build",
            100.0 * (double)facts->unseen_kernel / (double)cpu);
    if (unsampled - facts->unseen_kernel > MAX(cpu / 10, NOTABLE_CPU))
        warn_of_unsampled_time(profile, 100.0 * (double)unsampled / (double)cpu);
}
