// The routes of the timeline: its samples, and its trace.
#include <sys/param.h>

#include "cli/view/routes.h"

enum {
    MOST_WIDTH = 4096,
    MOST_ROWS = 1024,
    MOST_LEVELS = 256,
    USUAL_WIDTH = 1000,
    USUAL_ROWS = 100
};

static struct error *read_window(const struct question *question, struct range *window,
                                 size_t *width)
{
    uint64_t cells = USUAL_WIDTH;
    TRY(choice_read_number(question->parameters, "width", 1, MOST_WIDTH, &cells));
    *width = cells;
    const struct filter *filter = &question->choice->filter;
    if (!filter_has(filter, FILTER_TIME) || filter->ranges[FILTER_TIME].each.items->end > INT64_MAX)
        return error_usage("the timeline needs a start and an end; give time=A:B");
    *window = *filter->ranges[FILTER_TIME].each.items;
    return NULL;
}

static struct error *answer_timeline(const struct question *question)
{
    const struct parameters *parameters = question->parameters;
    const struct filter *filter = &question->choice->filter;
    struct lane_request request = {filter, .subject = parameters_find(parameters, "lane")};
    uint64_t rows = USUAL_ROWS, levels = 0;
    TRY(read_window(question, &request.window, &request.width));
    TRY(choice_read_number(parameters, "rows", 1, MOST_ROWS, &rows));
    TRY(choice_read_number(parameters, "levels", 0, MOST_LEVELS, &levels));
    TRY(choice_read_number(parameters, "depth", 0, UINT32_MAX, &request.depth));
    request.rows = rows;
    request.levels = levels;
    SCOPED(hold) hold = {0};
    const struct lanes *lanes;
    TRY(workspace_hold_lanes(question->workspace, question->choice, &hold, &lanes));
    SCOPED(lane_tables) tables = {0};
    SCOPED(table) marks = {0};
    TRY(lanes_find(lanes, &request, &tables));
    TRY(lanes_find_marks(lanes->profile, filter, request.window, request.width, &marks));
    size_t unread = 0;
    VECTOR_EACH(thread, &lanes->profile->threads)
        unread += thread->is_left_out && thread_is_listed(thread, filter);
    tables.lanes.rows_left_out = tables.listed - table_rows(&tables.lanes) + unread;
    reply_add_table(question->reply, "lanes", &tables.lanes);
    reply_add_table(question->reply, "stacks", &tables.stacks);
    reply_add_table(question->reply, "palette", &tables.palette);
    reply_add_table(question->reply, "marks", &marks);
    reply_add_count(question->reply, "subject", tables.subject);
    return NULL;
}

static struct error *answer_trace(const struct question *question)
{
    struct traced_request request = {parameters_find(question->parameters, "lanes")};
    size_t count = 0;
    for (const char *at = request.lanes; at; at = strchr(at + 1, ','))
        count++;
    if (!count || count > MOST_ROWS)
        return error_usage("the trace needs from 1 to %d lanes; give lanes=0.0,1.0", MOST_ROWS);
    TRY(read_window(question, &request.window, &request.width));
    SCOPED(hold) hold = {0};
    const struct traced *traced;
    TRY(workspace_hold_trace(question->workspace, question->choice, &hold, &traced));
    if (!traced)
        return error_failure(
            "there is no trace; record with --trace, and view that one experiment");
    SCOPED(traced_tables) tables = {0};
    TRY(traced_find(traced, &request, &tables));
    reply_add_table(question->reply, "lanes", &tables.lanes);
    reply_add_table(question->reply, "palette", &tables.palette);
    reply_add_table(question->reply, "arrows", &tables.arrows);
    return NULL;
}

const struct route route_timeline = {"timeline", " width rows depth lane levels ", answer_timeline};
const struct route route_trace = {"trace", " width lanes ", answer_trace};
