#include <math.h>

#include "views/view.h"

static const char *const source_names[CLOCK_SOURCES] = {"shared", "namespace", "exchanges",
                                                        "file",   "messages",  "real_time"};

static void add_row(struct table *table, const struct profile *profile,
                    const struct rank_clock *clock)
{
    const struct process *process = &profile->processes.items[clock->process];
    bool is_known = clock->line.error < CLOCK_UNKNOWN_ERROR;
    table_add(table, value_integer(process->rank));
    table_add(table, value_text(process->host));
    table_add(table, value_number(VALUE_PRECISE_TIME, (uint64_t)clock->line.offset));
    table_add(table, is_known ? (struct value){VALUE_FIGURE, .share = clock->line.drift}
                              : value_text(NULL));
    table_add(table, is_known ? value_number(VALUE_PRECISE_TIME, (uint64_t)ceil(clock->line.error))
                              : value_text(NULL));
    table_add(table,
              value_number(clock->is_replayed ? VALUE_INTEGER : VALUE_NULL, clock->violations));
    table_add(table, value_text(source_names[clock->source]));
}

static struct error *build(const struct view_context *context)
{
    static const char *const names[] = {"rank",  "host",       "offset", "drift",
                                        "error", "violations", "source"};
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        table_add_column(table, names[i], i == 1 ? COLUMN_PLAIN : COLUMN_RIGID);
    SCOPED_FREE bool *is_kept = NEW_ARRAY(bool, profile->processes.count);
    VECTOR_EACH(thread, &profile->threads)
        is_kept[thread->process] |= !thread->is_left_out;
    bool is_doubtful = false;
    VECTOR_EACH(clock, &profile->mpi.clocks) {
        if (!is_kept[clock->process])
            continue;
        add_row(table, profile, clock);
        is_doubtful |= clock->line.error >= CLOCK_UNKNOWN_ERROR;
    }
    if (!profile->mpi.clocks.count)
        view_explain_missing_ranks(context);
    if (is_doubtful && !profile->mpi.traces.count)
        table_warn(table, "an offset from the real-time clocks is as good as the hosts keep those; "
                          "record with --sync-clocks for one with a known error");
    table->legend = "A clock is ahead of the first rank's by the offset, and gains the drift each "
                    "second. Violations are receives that had to be moved after their sends.";
    table_sort(table, 0);
    return NULL;
}

const struct view view_clocks = {"clocks", "how each rank's clock stands to the first one's",
                                 NAMING_REPLAY, build, .splits_itself = true};
