#include "serve/forest.h"

#include "profile/focus.h"
#include "profile/kernel.h"

struct planting {
    struct forest *forest;
    struct map frames, functions, modules, ids, calls;
};

static uint64_t hash_string(const char *string, uint64_t seed)
{
    return string ? XXH3_64bits_withSeed(string, strlen(string), seed) : seed;
}

static void give_id(struct planting *planting, struct frame *frame, uint32_t number)
{
    const struct function *function = frame_function(frame);
    uint64_t hash = hash_string(function->name, frame->site->kind);
    hash = hash_string(profile_module_name(frame->profile, function->module), hash);
    hash = hash_string(function->qualifier, hash);
    if (frame->is_loop)
        hash = hash_pair(hash, frame->profile->loops.items[frame->site->loop].address);
    const unsigned bits = 5;
    hash >>= 64 - bits * FRAME_ID_LENGTH;
    while (map_intern(&planting->ids, 0, hash, number) != number)
        hash++;
    for (size_t i = 0; i < FRAME_ID_LENGTH; i++, hash >>= bits)
        frame->id[i] = "0123456789abcdefghijklmnopqrstuv"[hash % (1U << bits)];
}

static uint32_t find_frame(struct planting *planting, size_t run, const struct site *site)
{
    struct forest *forest = planting->forest;
    const struct profile *profile = forest->runs->runs.items[run];
    const struct counterpart_run *shared =
        forest->runs->runs.count > 1 ? &forest->runs->counterparts.runs[run] : NULL;
    bool is_loop = site->kind == SITE_LOOP;
    uint32_t function = shared ? shared->functions[site->function] : site->function,
             key = !is_loop ? function
                   : shared ? shared->loops[site->loop]
                            : site->loop,
             fresh = (uint32_t)forest->frames.count,
             number = map_intern(&planting->frames, site->kind, key, fresh);
    if (number != fresh)
        return number;
    uint32_t module = profile->functions.items[site->function].module;
    // What is in no module stands for itself.
    uint32_t owner = module == NONE ? function : shared ? shared->modules[module] : module;
    struct frame *frame = VECTOR_ADD(&forest->frames);
    *frame = (struct frame){profile,
                            site,
                            is_loop,
                            site->kind == SITE_INLINE || kernel_has_site(profile, site),
                            map_intern(&planting->functions, 0, function, fresh),
                            map_intern(&planting->modules, module == NONE, owner, fresh)};
    give_id(planting, frame, fresh);
    return fresh;
}

static void plant(struct planting *planting, size_t run)
{
    struct forest *forest = planting->forest;
    const struct profile *profile = forest->runs->runs.items[run];
    SCOPED(calltree) own = calltree_by_frame(profile, false);
    SCOPED_FREE uint32_t *joined = NEW_ARRAY(uint32_t, own.calls.count);
    SCOPED_FREE uint32_t *frames = NEW_ARRAY(uint32_t, profile->sites.count); // plus 1
    for (size_t i = 1; i < own.calls.count; i++) {
        const struct call *call = &own.calls.items[i];
        if (!frames[call->key])
            frames[call->key] = find_frame(planting, run, &profile->sites.items[call->key]) + 1;
        joined[i] = calltree_child(&forest->tree, &planting->calls, joined[call->parent],
                                   frames[call->key] - 1);
    }
    forest->call_of[run] = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (size_t node = 0; node < profile->nodes.count; node++)
        forest->call_of[run][node] = joined[own.call_of[node]];
    forest->payer_of[run] = NEW_ARRAY(uint32_t, profile->costs.count);
    for (size_t i = 0; i < profile->costs.count; i++)
        forest->payer_of[run][i] = forest->call_of[run][profile->costs.items[i].node];
}

struct forest *forest_create(const struct comparison *runs)
{
    struct forest *forest = NEW(struct forest);
    *forest = (struct forest){runs, runs->runs.items[0]->metrics.count, .tree = calltree_create()};
    struct planting planting = {forest};
    for (size_t run = 0; run < runs->runs.count; run++)
        plant(&planting, run);
    map_drop(&planting.frames);
    map_drop(&planting.functions);
    map_drop(&planting.modules);
    map_drop(&planting.ids);
    map_drop(&planting.calls);
    forest->tree.weights =
        weights_create(runs->runs.count * forest->metric_count, forest->tree.calls.count);
    forest_weigh(forest, &(struct filter){0});
    if (runs->runs.items[0]->tape) { // or the first selection would wait for the pages
        size_t width = forest->tree.weights.metric_count, count = forest->tree.calls.count;
        forest->resting = weights_create(width, count);
        explicit_bzero(forest->resting.self, width * count * sizeof(uint64_t));
        explicit_bzero(forest->resting.total, width * count * sizeof(uint64_t));
    }
    return forest;
}

static bool *find_focus(const struct forest *forest, const struct filter *filter)
{
    SCOPED_FREE uint8_t *verdicts = NEW_ARRAY(uint8_t, forest->frames.count);
    for (size_t i = 0; i < forest->frames.count; i++) {
        const struct frame *frame = &forest->frames.items[i];
        verdicts[i] = frame->function < i
                          ? verdicts[frame->function]
                          : (uint8_t)focus_judge(filter, frame_function(frame)->name);
    }
    const struct call *calls = forest->tree.calls.items;
    SCOPED_FREE uint8_t *met = NEW_ARRAY(uint8_t, forest->tree.calls.count);
    bool *is_in_focus = NEW_ARRAY(bool, forest->tree.calls.count);
    for (size_t i = 1; i < forest->tree.calls.count; i++) {
        met[i] = met[calls[i].parent] | verdicts[calls[i].key];
        is_in_focus[i] = met[i] == (filter->kinds & 1U << FILTER_FOCUS);
    }
    return is_in_focus;
}

const bool *forest_focus(struct forest *forest, const struct filter *filter)
{
    SCOPED(text) patterns = {0};
    VECTOR_EACH(condition, &filter->conditions)
        if (condition->pattern)
            text_format(&patterns, "%d %zu %s", condition->kind, strlen(condition->text),
                        condition->text);
    if (!patterns.length)
        return NULL;
    if (!forest->patterns || strcmp(forest->patterns, patterns.chars) != 0) {
        free(forest->patterns);
        free(forest->is_in_focus);
        forest->patterns = text_take(&patterns);
        forest->is_in_focus = find_focus(forest, filter);
    }
    return forest->is_in_focus;
}

static void weigh_run(struct forest *forest, size_t run, const struct filter *filter)
{
    const struct profile *profile = forest->runs->runs.items[run];
    SCOPED_FREE uint64_t *kept =
        filter_has(filter, FILTER_TIME)
            ? tape_play(profile->tape, *filter->ranges[FILTER_TIME].each.items)
            : NULL;
    SCOPED_FREE bool *is_listed = NEW_ARRAY(bool, profile->threads.count);
    for (size_t i = 0; i < profile->threads.count; i++)
        is_listed[i] = thread_is_listed(&profile->threads.items[i], filter);
    const bool *is_in_focus = forest_focus(forest, filter);
    size_t width = forest->tree.weights.metric_count;
    uint64_t *self = forest->tree.weights.self + run * forest->metric_count;
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct cost *cost = &profile->costs.items[i];
        if (filter->kinds && !is_listed[cost->thread])
            continue;
        uint64_t weight = kept ? tape_cut(profile->tape, kept, i, cost->weight) : cost->weight;
        uint32_t call = forest->payer_of[run][i];
        if (weight && (!is_in_focus || is_in_focus[call]))
            self[call * width + cost->metric] += weight;
    }
}

void forest_weigh(struct forest *forest, const struct filter *filter)
{
    SCOPED(text) selection = {0};
    filter_describe(&selection, filter);
    if (forest->selection && strcmp(forest->selection, text_string(&selection)) == 0)
        return;
    bool was_whole = forest->selection && !*forest->selection,
         is_whole_again = forest->selection && !selection.length;
    free(forest->selection);
    forest->selection = string_copy(text_string(&selection));
    struct weights *weights = &forest->tree.weights, last = *weights;
    if (was_whole || is_whole_again) {
        *weights = forest->resting.self
                       ? forest->resting
                       : weights_create(last.metric_count, forest->tree.calls.count);
        forest->resting = last;
    }
    if (is_whole_again)
        return;
    memset(weights->self, 0,
           forest->tree.calls.count * weights->metric_count * sizeof *weights->self);
    for (size_t run = 0; run < forest->runs->runs.count; run++)
        weigh_run(forest, run, filter);
    calltree_add_up(&forest->tree);
}

static uint32_t *find_groups(const struct forest *forest, enum grouping_kind kind)
{
    uint32_t *groups = NEW_ARRAY(uint32_t, forest->tree.calls.count);
    groups[0] = NONE;
    for (size_t i = 1; i < forest->tree.calls.count; i++) {
        const struct call *call = &forest->tree.calls.items[i];
        const struct frame *frame = &forest->frames.items[call->key];
        groups[i] = kind == GROUP_FUNCTION ? frame->function
                    : kind == GROUP_MODULE ? frame->module
                    : frame->is_loop       ? call->key
                    : frame->is_inner      ? groups[call->parent]
                                           : NONE;
    }
    return groups;
}

struct weights forest_sum(struct forest *forest, enum grouping_kind kind)
{
    if (!forest->groups[kind]) {
        forest->groups[kind] = find_groups(forest, kind);
        forest->is_outermost[kind] =
            calltree_find_outermost(&forest->tree, forest->groups[kind], forest->frames.count);
    }
    return calltree_sum_known(&forest->tree, forest->groups[kind], forest->frames.count,
                              forest->is_outermost[kind]);
}

uint64_t forest_search(const struct forest *forest, size_t column, const char *text)
{
    SCOPED_FREE bool *matches = NEW_ARRAY(bool, forest->frames.count);
    for (size_t i = 0; i < forest->frames.count; i++)
        matches[i] = strcasestr(frame_function(&forest->frames.items[i])->name, text) != NULL;
    const struct calltree *tree = &forest->tree;
    SCOPED_FREE bool *is_under = NEW_ARRAY(bool, tree->calls.count);
    uint64_t sum = 0;
    for (size_t i = 1; i < tree->calls.count; i++) {
        is_under[i] = is_under[tree->calls.items[i].parent] || matches[tree->calls.items[i].key];
        sum += is_under[i] ? tree->weights.self[i * tree->weights.metric_count + column] : 0;
    }
    return sum;
}

void forest_destroy(struct forest *forest)
{
    if (!forest)
        return;
    VECTOR_FREE(&forest->frames);
    calltree_drop(&forest->tree);
    weights_drop(&forest->resting);
    for (size_t run = 0; run < FOREST_RUNS; run++) {
        free(forest->call_of[run]);
        free(forest->payer_of[run]);
    }
    for (size_t kind = 0; kind < GROUP_KINDS; kind++) {
        free(forest->groups[kind]);
        free(forest->is_outermost[kind]);
    }
    free(forest->is_in_focus);
    free(forest->patterns);
    free(forest->selection);
    free(forest);
}

void frame_add_function_columns(struct table *table)
{
    view_add_function_columns(table);
    view_add_qualifier_column(table);
}

void frame_add_function_cells(struct table *table, const struct frame *frame)
{
    struct view_context context = {frame->profile, .table = table};
    view_add_function_cells(&context, frame->site->function);
    view_add_qualifier_cell(&context, frame->site->function);
}

void frame_add_columns(struct table *table)
{
    table_add_column(table, "frame", COLUMN_PLAIN);
    table_add_column(table, "kind", COLUMN_PLAIN);
    frame_add_function_columns(table);
    view_add_source_columns(table, false);
    table_add_column(table, "address", COLUMN_PLAIN);
    table_add_column(table, "vector_bits", COLUMN_PLAIN);
}

void frame_add_cells(struct table *table, const struct frame *frame)
{
    const struct profile *profile = frame->profile;
    const struct code_loop *loop = frame->is_loop ? &profile->loops.items[frame->site->loop] : NULL;
    table_add(table, value_text(frame->id));
    table_add(table, value_text(view_kind_of(profile, frame->site)));
    frame_add_function_cells(table, frame);
    view_add_source_cells(table, loop ? loop->source : frame_function(frame)->source);
    if (loop)
        view_add_address_cell(table, loop->address);
    else
        table_add(table, value_text(NULL));
    table_add(table, loop && (loop->arithmetic.vector_bits || arithmetic_flops(&loop->arithmetic))
                         ? value_number(VALUE_WIDTH, loop->arithmetic.vector_bits)
                         : value_text(NULL));
}
