// More busy threads than the processors that they may use.
#include <sys/param.h>

#include "base/sys.h"
#include "findings/inquiry.h"
#include "profile/thread_costs.h"

// The threads of one host that may use the same processors.
struct crowd {
    const char *host;
    double processors, busy, cpu, longest_life;
};

static void judge(struct inquiry *inquiry, const struct crowd *crowd)
{
    // Otherwise they ran one after another, or mostly slept.
    if (crowd->busy <= crowd->processors ||
        crowd->cpu < crowd->processors * crowd->longest_life / 2)
        return;
    bool is_pinned = crowd->processors == 1;
    inquiry_add(inquiry,
                (struct finding){
                    is_pinned ? "pinning" : "oversubscription",
                    {0},
                    crowd->longest_life * (1 - crowd->processors / crowd->busy),
                    SAY(inquiry,
                        "%.0f busy threads on %s may use only %.0f processor%s; each ran for "
                        "%.0f%% of its life.",
                        crowd->busy, crowd->host ? crowd->host : "one host", crowd->processors,
                        is_pinned ? "" : "s", 100 * crowd->cpu / crowd->busy / crowd->longest_life),
                    is_pinned ? "Give each its own processor: check taskset, OMP_PLACES, and the "
                                "binding of mpirun or srun."
                              : "Ask for a processor for each thread, or start fewer threads.",
                    "report threads"});
}

void rules_of_placement(struct inquiry *inquiry)
{
    enum {
        BUSY_PARTS = 16 // a thread that runs for less of its life is a helper
    };
    const struct profile *profile = inquiry->profile;
    if (profile->filter.kinds || profile->runs.count > 1)
        return;
    SCOPED_FREE uint64_t *totals = thread_costs_totals(profile);
    SCOPED(map) index = {0};
    SCOPED_FREE struct crowd *crowds = NEW_ARRAY(struct crowd, profile->threads.count + 1);
    uint32_t count = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (!thread->allowed_processors || thread->ended <= thread->began)
            continue;
        double life = (double)(thread->ended - thread->began) / NS_PER_SECOND;
        double cpu = (double)totals[i * profile->metrics.count + METRIC_CPU] / NS_PER_SECOND;
        if (life < inquiry->wall / 2 || cpu < life / BUSY_PARTS)
            continue;
        const char *host = profile->processes.items[thread->process].host;
        uint64_t key = function_key(host ? host : "", thread->allowed_set);
        struct crowd *crowd = &crowds[map_intern(&index, 0, key, count)];
        count += crowd == crowds + count;
        *crowd = (struct crowd){host, thread->allowed_processors, crowd->busy + 1, crowd->cpu + cpu,
                                MAX(crowd->longest_life, life)};
    }
    for (uint32_t i = 0; i < count; i++)
        judge(inquiry, &crowds[i]);
}
