#include "views/view.h"

static int by_time(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    int order = a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->thread, b->thread);
    return order ? order : strcmp(a->name, b->name);
}

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    table_add_column(table, "time", COLUMN_COUNT);
    table_add_column(table, "process", COLUMN_PLAIN);
    table_add_column(table, "thread", COLUMN_PLAIN);
    table_add_column(table, "name", COLUMN_PLAIN);
    table_add_column(table, "rank", COLUMN_PLAIN)->sparse = true;
    VECTOR(struct mark) marks = {0};
    VECTOR_EACH(mark, &profile->marks)
        *VECTOR_ADD(&marks) = *mark;
    VECTOR_SORT(&marks, by_time);
    VECTOR_EACH(mark, &marks) {
        const struct thread *thread = &profile->threads.items[mark->thread];
        table_add(table, value_number(VALUE_TIME, mark->time));
        table_add(table, value_integer(thread->process));
        table_add(table, value_integer(thread->number));
        table_add(table, value_text(mark->name));
        table_add(table, view_rank_value(thread->rank));
    }
    VECTOR_FREE(&marks);
    if (!profile->marks.count && profile->facts.unfiltered_marks)
        *VECTOR_ADD(&table->warnings) = "the filter matches none of the program's marks";
    else if (!profile->marks.count && !filter_has(&profile->filter, FILTER_MARK))
        *VECTOR_ADD(&table->warnings) = "the program set no marks; call sonde_mark() of sonde.h";
    return NULL;
}

const struct view view_marks = {"marks", "the moments that the program named with sonde_mark()",
                                NAMING_NONE, build, .splits_itself = true};
