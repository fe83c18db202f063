// More busy threads than the processors that they may use.
#include <sys/param.h>

#include "base/sys.h"
#include "findings/inquiry.h"
#include "profile/thread_costs.h"

// Times are seconds.
struct worker {
    const struct thread *thread;
    const char *host;
    uint64_t crowd; // the same for the threads of one host that may use the same processors
    double began, ended, cpu;
};

// Sums over the periods in which any busy thread of one crowd lived.
struct crowd {
    double span, lives, cpu;
    double longest; // the CPU time of each period's busiest
};

static double share_of(const struct worker *worker)
{
    return worker->cpu / (worker->ended - worker->began);
}

static struct crowd gather(const struct worker *first, const struct worker *end)
{
    enum {
        BUSY_PARTS = 8 // a thread that runs for much less of its life than the rest is a helper
    };
    double cpu = 0, weighted = 0, ended = 0, longest = 0;
    for (const struct worker *worker = first; worker < end; worker++) {
        cpu += worker->cpu;
        weighted += worker->cpu * share_of(worker);
    }
    struct crowd crowd = {0};
    for (const struct worker *worker = first; worker < end; worker++) {
        if (share_of(worker) < weighted / cpu / BUSY_PARTS)
            continue;
        longest = worker->began < ended ? longest : 0;
        crowd.span += MAX(worker->ended - MAX(worker->began, ended), 0);
        crowd.lives += worker->ended - worker->began;
        crowd.cpu += worker->cpu;
        crowd.longest += MAX(worker->cpu - longest, 0);
        longest = MAX(longest, worker->cpu);
        ended = MAX(ended, worker->ended);
    }
    return crowd;
}

static void judge(struct inquiry *inquiry, const struct worker *first, const struct worker *end)
{
    struct crowd crowd = gather(first, end);
    double processors = first->thread->allowed_processors, busy = crowd.lives / crowd.span;
    double span = inquiry->mpi_wall > 0 ? MIN(crowd.span, inquiry->mpi_wall) : crowd.span;
    // Otherwise they ran one after another, or mostly slept.
    if (busy < processors + 0.5 || crowd.cpu < processors * span / 2)
        return;
    bool is_pinned = processors == 1;
    inquiry_offer(inquiry,
                  (struct finding){
                      is_pinned ? "pinning" : "oversubscription",
                      {0},
                      MIN(span * (1 - processors / busy), span - crowd.longest),
                      SAY(inquiry,
                          "%.0f busy threads on %s may use only %.0f processor%s; each ran for "
                          "%.0f%% of its life.",
                          busy, first->host ? first->host : "one host", processors,
                          is_pinned ? "" : "s", 100 * crowd.cpu / crowd.lives),
                      is_pinned ? "Give each its own processor: check taskset, OMP_PLACES, and the "
                                  "binding of mpirun or srun."
                                : "Ask for a processor for each thread, or start fewer threads.",
                      "report threads"});
}

static int by_crowd_and_start(const void *left, const void *right)
{
    const struct worker *a = left, *b = right;
    return a->crowd != b->crowd   ? COMPARE(a->crowd, b->crowd)
           : a->began != b->began ? COMPARE(a->began, b->began)
                                  : COMPARE(a->thread, b->thread);
}

void rules_of_placement(struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->profile;
    if (profile->filter.kinds || profile->runs.count > 1)
        return;
    SCOPED_FREE uint64_t *totals = thread_costs_totals(profile);
    VECTOR(struct worker) workers = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        const char *host = profile->processes.items[thread->process].host;
        uint64_t cpu = totals[i * profile->metrics.count + METRIC_CPU];
        if (thread->allowed_processors && thread->ended > thread->began && cpu)
            *VECTOR_ADD(&workers) =
                (struct worker){thread,
                                host,
                                function_key(host ? host : "", thread->allowed_set),
                                (double)thread->began / NS_PER_SECOND,
                                (double)thread->ended / NS_PER_SECOND,
                                (double)cpu / NS_PER_SECOND};
    }
    VECTOR_SORT(&workers, by_crowd_and_start);
    for (size_t first = 0, end = 0; first < workers.count; first = end) {
        while (end < workers.count && workers.items[end].crowd == workers.items[first].crowd)
            end++;
        judge(inquiry, workers.items + first, workers.items + end);
    }
    VECTOR_FREE(&workers);
}
