#include "profile/conditions.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/choices.h"
#include "base/sys.h"

enum {
    MAX_LISTED_MARKS = 8
};

// The kernel's IDs are the likeliest mistake.
static void warn_of_numbers(struct profile *profile, enum filter_kind kind, struct range range,
                            size_t count)
{
    SCOPED(text) wanted = {0};
    ranges_describe(&wanted, &(struct ranges){{&range, 1}});
    VECTOR_EACH(thread, &profile->threads) {
        if (kind == FILTER_THREAD && thread->tid == range.start) {
            profile_warn_of_filter(profile, kind, wanted.chars,
                                   "that is the tid of --process %" PRIu32 " --thread %" PRIu32,
                                   thread->process, thread->number);
            return;
        }
        if (kind == FILTER_PROCESS &&
            profile->processes.items[thread->process].pid == range.start) {
            profile_warn_of_filter(profile, kind, wanted.chars,
                                   "that is the pid of --process %" PRIu32, thread->process);
            return;
        }
    }
    profile_warn_of_filter(profile, kind, wanted.chars,
                           "the highest number is %zu; 'sonde report %s' lists them", count - 1,
                           kind == FILTER_THREAD ? "threads" : "processes");
}

static void check_lists(struct profile *profile)
{
    size_t counts[] = {[FILTER_THREAD] = 0, [FILTER_PROCESS] = profile->processes.count};
    VECTOR_EACH(thread, &profile->threads)
        counts[FILTER_THREAD] = MAX(counts[FILTER_THREAD], thread->number + (size_t)1);
    for (enum filter_kind kind = FILTER_THREAD; kind <= FILTER_PROCESS; kind++)
        VECTOR_EACH(range, &profile->filter.ranges[kind].each)
            if (range->start >= counts[kind])
                warn_of_numbers(profile, kind, *range, counts[kind]);
}

static void check_ranks(struct profile *profile)
{
    if (!filter_has(&profile->filter, FILTER_RANK))
        return;
    SCOPED(ranges) present = {0};
    VECTOR_EACH(process, &profile->processes)
        if (process->rank != NONE)
            *VECTOR_ADD(&present.each) = (struct range){process->rank, process->rank + 1};
    ranges_join(&present);
    SCOPED(text) listed = {0};
    ranges_describe(&listed, &present);
    VECTOR_EACH(range, &profile->filter.ranges[FILTER_RANK].each) {
        uint64_t until = range->end;
        if (ranges_hold(&present, range->start, &until) || until < range->end)
            continue;
        SCOPED(text) wanted = {0};
        ranges_describe(&wanted, &(struct ranges){{range, 1}});
        profile_warn_of_filter(profile, FILTER_RANK, wanted.chars, "%s%.200s",
                               listed.length ? "the ranks are "
                                             : "the run has no ranks; see --process and --thread",
                               text_string(&listed));
    }
}

static void check_time(struct profile *profile, const struct condition *condition)
{
    uint64_t longest = 0;
    VECTOR_EACH(run, &profile->runs)
        longest = MAX(longest, run->wall);
    if (condition->start >= longest)
        profile_warn_of_filter(profile, FILTER_TIME, condition->text, "the %srun took %.3f s",
                               profile->runs.count > 1 ? "longest " : "",
                               (double)longest / NS_PER_SECOND);
}

static void check_mark(struct profile *profile, const char *wanted)
{
    SCOPED(map) seen = {0};
    SCOPED(choices) names = {0};
    SCOPED(text) listed = {0};
    VECTOR_EACH(mark, &profile->marks) {
        if (strcmp(mark->name, wanted) == 0)
            return;
        uint32_t fresh = (uint32_t)seen.count;
        if (map_intern_string(&seen, mark->name, fresh) != fresh)
            continue;
        choices_add(&names, mark->name);
        if (fresh < MAX_LISTED_MARKS)
            text_format(&listed, "%s'%s'", fresh ? ", " : "", mark->name);
    }
    const char *nearest = choices_nearest(&names, wanted);
    if (nearest)
        profile_warn_of_filter(profile, FILTER_MARK, wanted, "did you mean '%s'?", nearest);
    else if (seen.count)
        profile_warn_of_filter(profile, FILTER_MARK, wanted, "the marks are %s%s", listed.chars,
                               seen.count > MAX_LISTED_MARKS ? ", ..." : "");
    else
        profile_warn_of_filter(profile, FILTER_MARK, wanted,
                               "the program set no marks; call sonde_mark() of sonde.h");
}

void conditions_warn(struct profile *profile)
{
    check_lists(profile);
    check_ranks(profile);
    VECTOR_EACH(condition, &profile->filter.conditions) {
        if (condition->kind == FILTER_TIME)
            check_time(profile, condition);
        else if (condition->kind == FILTER_MARK)
            check_mark(profile, condition->text);
    }
}
