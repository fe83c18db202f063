#include "profile/constructs.h"
#include "views/view.h"

static struct error *build(const struct view_context *context)
{
    static const char *const parts[] = {"call", "body", "join", NULL};
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    table_add_column(table, "time", COLUMN_COUNT);
    table_add_column(table, "duration", COLUMN_COUNT);
    table_add_column(table, "process", COLUMN_RIGID)->optional = profile->processes.count == 1;
    table_add_column(table, "thread", COLUMN_RIGID);
    table_add_column(table, "construct", COLUMN_RIGID);
    table_add_column(table, "part", COLUMN_RIGID);
    table_add_column(table, "call", COLUMN_PLAIN)->optional = true;
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    view_add_source_columns(table, false);
    table_add_column(table, "rank", COLUMN_RIGID)->sparse = true;
    size_t limit = context->query->sort ? 0 : context->query->limit;
    VECTOR_EACH(call, &profile->sync.calls) {
        if (limit && table_rows(table) == limit) {
            table->rows_left_out = profile->sync.calls.count - limit;
            break;
        }
        const struct construct_site *site = &profile->sync.sites.items[call->construct];
        const struct thread *thread = &profile->threads.items[call->thread];
        table_add(table, value_number(VALUE_TIME, call->time));
        table_add(table, value_number(VALUE_TIME, call->duration));
        table_add(table, value_integer(thread->process));
        table_add(table, value_integer(thread->number));
        table_add(table, value_text(construct_names[site->construct]));
        table_add(table, value_text(site->closes ? "end" : parts[call->role]));
        table_add(table, value_text(*site->call ? site->call : NULL));
        view_add_labelled_cells(context, site->function, site->label);
        view_add_source_cells(table, site->source);
        table_add(table, view_rank_value(thread->rank));
    }
    if (!(profile->sync.interception & INTERCEPT_TRACE))
        table_warn(table, "no events were kept; record with --trace");
    else if (!table_rows(table) && profile->mpi.traces.count)
        table_warn(table, "this view lists only OpenMP's events; MPI's are in 'sonde export "
                          "--format chrome', 'paje' and 'otf2'");
    else if (!table_rows(table))
        view_explain_missing_constructs(context);
    return NULL;
}

const struct view view_trace = {"trace", "each OpenMP event in order of time, after --trace",
                                NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED | NAMING_CALLS,
                                build, .splits_itself = true};
