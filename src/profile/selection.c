#include "profile/selection.h"

void selection_apply(struct profile *profile)
{
    const struct filter *filter = &profile->filter;
    if (!filter->kinds)
        return;
    VECTOR_EACH(thread, &profile->threads)
        thread->is_left_out = !filter_admits(filter, FILTER_THREAD, thread->number) ||
                              !filter_admits(filter, FILTER_PROCESS, thread->process);
    size_t kept = 0;
    VECTOR_EACH(cost, &profile->costs)
        if (!profile->threads.items[cost->thread].is_left_out)
            profile->costs.items[kept++] = *cost;
    profile->costs.count = kept;
}
