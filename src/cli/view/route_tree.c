// The routes that the forest answers: a part of the tree, and a flat table.
#include "base/choices.h"
#include "cli/view/routes.h"
#include "serve/branches.h"

enum {
    MOST_WIDTH = 1 << 14
};

static struct error *find_scales(const struct question *question, struct hold *hold,
                                 struct scales *scales)
{
    TRY(workspace_hold_forest(question->workspace, question->choice, hold));
    *scales = (struct scales){hold->load->forest, question->choice->run};
    return profile_find_metric(hold->load->runs.runs.items[0],
                               parameters_find(question->parameters, "metric"), &scales->metric);
}

static struct error *answer_tree(const struct question *question)
{
    const struct parameters *parameters = question->parameters;
    const char *path = parameters_find(parameters, "path"),
               *search = parameters_find(parameters, "search");
    uint64_t width = 0, levels = UINT32_MAX;
    TRY(choice_read_number(parameters, "levels", 1, UINT32_MAX, &levels));
    TRY(choice_read_number(parameters, "width", 1, MOST_WIDTH, &width));
    bool is_inverted = question_has_flag(question, "up");
    struct branch_request request = {.is_inverted = is_inverted,
                                     .has_loops = !is_inverted,
                                     .path = path ? path : "",
                                     .goes_on = question_has_flag(question, "hot"),
                                     .has_siblings = question_has_flag(question, "siblings"),
                                     .levels = width ? levels : 1,
                                     .least = width ? 1 / (double)width : 0};
    SCOPED(hold) hold = {0};
    TRY(find_scales(question, &hold, &request.scales));
    SCOPED(branch_tables) tables = {0};
    TRY(branches_find(&request, &tables));
    reply_add_table(question->reply, "calls", &tables.calls);
    reply_add_table(question->reply, "frames", &tables.frames);
    reply_add_value(
        question->reply, "subject",
        value_number(tables.subject == SIZE_MAX ? VALUE_NULL : VALUE_INTEGER, tables.subject));
    reply_add_count(question->reply, "left_out", tables.left_out);
    const struct scales *scales = &request.scales;
    if (search)
        reply_add_value(question->reply, "found",
                        value_share(forest_search(scales->forest, scales_column(scales), search),
                                    scales->forest->tree.weights.total[scales_column(scales)]));
    return NULL;
}

static struct error *answer_flat(const struct question *question)
{
    static const char *const kinds[] = {"functions", "loops", "modules"};
    const struct parameters *parameters = question->parameters;
    const char *name = parameters_find(parameters, "of");
    size_t kind = GROUP_FUNCTION;
    if (name)
        TRY(choices_pick(kinds, COUNT_OF(kinds), "flat table", name, &kind));
    uint64_t limit = 0;
    TRY(choice_read_number(parameters, "limit", 0, UINT32_MAX, &limit));
    SCOPED(hold) hold = {0};
    struct scales scales;
    TRY(find_scales(question, &hold, &scales));
    SCOPED(table) table = {0};
    TRY(scales_flatten(&scales, (enum grouping_kind)kind, parameters_find(parameters, "search"),
                       &(struct query){.sort = parameters_find(parameters, "sort"), .limit = limit},
                       &table));
    reply_add_table(question->reply, "table", &table);
    return NULL;
}

const struct route route_tree = {"tree", " metric path up hot siblings width levels search ",
                                 answer_tree};
const struct route route_flat = {"flat", " metric of sort limit search ", answer_flat};
