// The routes that the views of `report` answer, as they are or reduced for a chart.
#include "base/choices.h"
#include "cli/baseline.h"
#include "cli/view/routes.h"
#include "profile/ranks.h"
#include "serve/bins.h"
#include "views/split.h"

struct asked {
    const struct view *view;
    struct query query;
    unsigned naming;
};

static struct error *find_view(const char *name, const struct view **view)
{
    if ((*view = view_find(name)))
        return NULL;
    SCOPED(choices) names = {0};
    for (const struct view *const *each = views; *each; each++)
        choices_add(&names, (*each)->name);
    return choices_error(&names, "view", name);
}

static bool is_cleared_flag(const struct parameter *parameter)
{
    for (const struct option *option = command_report.options; option->name; option++)
        if (strcmp(option->name + strlen("--"), parameter->name) == 0)
            return !option->argument && strcmp(parameter->value, "0") == 0;
    return false;
}

// The route has let through only those parameters that are harmless as options.
static struct error *read_query(const struct question *question, bool compares, struct asked *asked)
{
    const char *name = parameters_find(question->parameters, "view");
    TRY(find_view(name ? name : view_functions.name, &asked->view));
    SCOPED(invocation) call = {0};
    command_give(&command_report, &call, "format", "json");
    if (compares)
        command_give(&command_report, &call, "baseline", "");
    VECTOR_EACH(parameter, &question->parameters->each)
        if (*parameter->value && !is_cleared_flag(parameter))
            command_give(&command_report, &call, parameter->name, parameter->value);
    TRY(query_read(&command_report, &call, asked->view, &(enum query_format){0}, &asked->query));
    asked->naming = query_naming(&call, asked->view, &asked->query);
    return baseline_read(&call, asked->view, &asked->query, &(struct threshold){0});
}

static struct error *compare(struct comparison *runs, const struct asked *asked, bool by_change,
                             struct table *table)
{
    struct query query = asked->query;
    query.for_people = by_change; // which sorts as text does
    TRY(comparison_build(runs, asked->view, &query, table));
    TRY(view_finish(&asked->query, table));
    return baseline_explain(runs, asked->query.metric ? asked->query.metric : "cpu", table);
}

static struct error *answer_table(const struct question *question)
{
    bool compares = question_has_flag(question, "compare");
    if (compares && !question->workspace->viewed.baseline)
        return error_usage(
            "there is nothing to compare with; start 'sonde view --baseline EXPERIMENT'");
    struct asked asked;
    TRY(read_query(question, compares, &asked));
    SCOPED(hold) hold = {0};
    const struct profile *profile;
    TRY(workspace_hold_report(question->workspace, question->choice, asked.naming, compares, &hold,
                              &profile));
    SCOPED(table) table = {0};
    TRY(compares ? compare(&hold.load->runs, &asked,
                           asked.view == &view_functions && question_has_flag(question, "largest"),
                           &table)
                 : view_run(asked.view, profile, &asked.query, &table));
    TRY(summary_check(profile));
    reply_add_table(question->reply, "table", &table);
    reply_add_text(question->reply, "title", table.title);
    return NULL;
}

static struct error *answer_matrix(const struct question *question)
{
    SCOPED(hold) hold = {0};
    const struct profile *profile;
    TRY(workspace_hold_report(question->workspace, question->choice, view_messages.naming, false,
                              &hold, &profile));
    SCOPED(table) messages = {0};
    SCOPED(table) matrix = {0};
    uint64_t side;
    TRY(view_run(&view_messages, profile, &(struct query){0}, &messages));
    TRY(bins_of_messages(&messages, &matrix, &side));
    reply_add_table(question->reply, "table", &matrix);
    reply_add_count(question->reply, "side", side);
    return NULL;
}

static struct error *split_once(struct load *load, const struct asked *asked, enum split by)
{
    const struct profile *profile = load->runs.runs.items[0];
    SCOPED_FREE char *key =
        string_format("%s %s", asked->view->name, asked->query.metric ? asked->query.metric : "");
    if (load->split.key && strcmp(load->split.key, key) == 0)
        return NULL;
    load_forget_split(load);
    struct query query = asked->query;
    TRY(view_run(asked->view, profile, &query, &load->split.whole));
    query.by = by;
    TRY(split_check(asked->view, &query));
    TRY(view_run(asked->view, profile, &query, &load->split.parts));
    size_t added = by == SPLIT_RANK ? 1 : 2;
    if (asked->view->splits_itself ||
        load->split.parts.columns.count != load->split.whole.columns.count + added)
        return error_usage("the rows of '%s' cannot be split; choose 'functions', 'mpi' or 'omp'",
                           asked->view->name);
    load->split.key = string_copy(key);
    return summary_check(profile);
}

static struct error *answer_spread(const struct question *question)
{
    struct asked asked;
    uint64_t row = 0;
    TRY(read_query(question, false, &asked));
    TRY(choice_read_number(question->parameters, "row", 0, UINT32_MAX, &row));
    SCOPED(hold) hold = {0};
    const struct profile *profile;
    TRY(workspace_hold_report(question->workspace, question->choice, asked.naming, false, &hold,
                              &profile));
    enum split by = ranks_count(profile) > 1 ? SPLIT_RANK : SPLIT_THREAD;
    TRY(split_once(hold.load, &asked, by));
    SCOPED(table) bars = {0};
    TRY(bins_of_members(profile, by, asked.query.metric ? asked.query.metric : "cpu",
                        &hold.load->split.whole, row, &hold.load->split.parts, &bars));
    reply_add_table(question->reply, "table", &bars);
    return NULL;
}

const struct route route_table = {
    "table",
    " view compare largest metric function sort limit columns by stats "
    "bottom-up no-inline no-kernel blocks syntax asm ",
    answer_table};
const struct route route_matrix = {"matrix", " ", answer_matrix};
const struct route route_spread = {"spread", " view metric row ", answer_spread};
