#include "views/derived.h"

#include <math.h>
#include <sys/param.h>

#include "base/choices.h"
#include "base/sys.h"

static const struct {
    const char *name, *dividend, *divisor;
    bool is_share;
} ratios[] = {
    {"ipc", "instructions", "cycles", false},
    {"cpi", "cycles", "instructions", false},
    {"cache_miss_rate", "cache-misses", "cache-references", true},
    {"branch_miss_rate", "branch-misses", "branches", true},
    {"l1d_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads", true},
    {"llc_miss_rate", "LLC-load-misses", "LLC-loads", true},
    {"dtlb_miss_rate", "dTLB-load-misses", "dTLB-loads", true},
};

static bool means(const struct metric *metric, const char *meaning)
{
    return metric->meaning && strcmp(metric->meaning, meaning) == 0;
}

// Of several pairs, the first of those that were counted, and in the same modes.
static bool find_pair(const struct profile *profile, size_t ratio, uint32_t pair[2])
{
    int best = -1;
    VECTOR_EACH(a, &profile->metrics) {
        VECTOR_EACH(b, &profile->metrics) {
            int merit = 2 * (a->is_known && b->is_known) + (a->is_user_only == b->is_user_only);
            if (merit > best && means(a, ratios[ratio].dividend) &&
                means(b, ratios[ratio].divisor)) {
                best = merit;
                pair[0] = (uint32_t)(a - profile->metrics.items);
                pair[1] = (uint32_t)(b - profile->metrics.items);
            }
        }
    }
    return best >= 0;
}

static void add_automatic(struct formulas *formulas, const struct profile *profile)
{
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        uint32_t pair[2];
        if (!find_pair(profile, i, pair))
            continue;
        struct formula *formula = VECTOR_ADD(&formulas->each);
        *formula =
            (struct formula){ratios[i].name, .is_share = ratios[i].is_share, .is_automatic = true};
        for (size_t j = 0; j < COUNT_OF(pair); j++)
            *VECTOR_ADD(&formula->steps) = (struct step){'m', SIDE_EITHER, pair[j]};
        VECTOR_ADD(&formula->steps)->operation = '/';
    }
}

struct error *derived_prepare(struct derived *derived, const struct profile *profile,
                              const char *name, uint32_t *metric)
{
    add_automatic(&derived->formulas, profile);
    VECTOR_EACH(definition, &profile->definitions)
        TRY(formulas_define(&derived->formulas, profile, *definition));
    SCOPED(choices) names = {0};
    VECTOR_EACH(each, &profile->metrics)
        choices_add(&names, each->name);
    VECTOR_EACH(formula, &derived->formulas.each)
        choices_add(&names, formula->name);
    size_t index = profile_default_metric(profile);
    struct error *error =
        name ? choices_pick(names.names.items, names.names.count, "metric", name, &index) : NULL;
    if (error && (strcmp(name, "blocked") == 0 || strcmp(name, "preempted") == 0)) {
        error_destroy(error);
        return error_usage("the metric '%s' was not measured; record with --blocked", name);
    }
    TRY(error);
    *metric = index < profile->metrics.count ? (uint32_t)index : METRIC_CPU;
    VECTOR_EACH(formula, &derived->formulas.each) {
        if (index != profile->metrics.count + (size_t)(formula - derived->formulas.each.items))
            continue;
        derived->chosen = formula;
        for (size_t i = formula->steps.count; i--;)
            if (formula->steps.items[i].operation == 'm')
                *metric = formula->steps.items[i].metric;
    }
    return NULL;
}

static double number_of(const struct value *value)
{
    return value->type == VALUE_NULL   ? NAN
           : value->type == VALUE_TIME ? (double)value->integer / NS_PER_SECOND
                                       : (double)value->integer;
}

// `cells` has [2 * metric + side], and `scratch` as many numbers. Where the cells are sums of
// runs, an input that more runs measured than another is cut down to as many.
static struct value compute(const struct formula *formula, const struct profile *profile,
                            const struct value *cells, bool are_sums, double *scratch,
                            enum side side)
{
    const struct metric *metrics = profile->metrics.items;
    uint32_t fewest = UINT32_MAX;
    VECTOR_EACH(step, &formula->steps)
        fewest = step->operation == 'm' ? MIN(fewest, metrics[step->metric].runs) : fewest;
    for (size_t i = 0; i < 2 * profile->metrics.count; i++) {
        uint32_t runs = metrics[i / 2].runs;
        scratch[i] = number_of(&cells[i]) * (are_sums && runs > fewest ? (double)fewest / runs : 1);
    }
    double result = formula_evaluate(formula, scratch, side);
    return isnan(result)
               ? value_text(NULL)
               : (struct value){formula->is_share ? VALUE_SHARE : VALUE_FIGURE, .share = result};
}

struct value derived_total(const struct formula *formula, const struct profile *profile)
{
    size_t count = 2 * profile->metrics.count;
    SCOPED_FREE struct value *cells = NEW_ARRAY(struct value, count);
    SCOPED_FREE double *scratch = NEW_ARRAY(double, count);
    for (uint32_t i = 0; i < count; i += 2)
        cells[i] = cells[i + 1] =
            view_metric_value(&profile->metrics.items[i / 2], profile_total(profile, i / 2));
    return compute(formula, profile, cells, true, scratch, SIDE_TOTAL);
}

// Text shows what the user asked for as it shows the chosen metric, at `lead`. Of the others it
// shows one side if there is room, and not CPI, which says the same as IPC.
static void add_headings(const struct derived *derived, struct table *table, size_t lead)
{
    const struct column *columns = table->columns.items;
    const struct column models[] = {columns[lead], columns[lead + 1]};
    enum side main = models[SIDE_SELF].optional || table->weight_column == lead + 1 ||
                             table->heat.column == lead + 1
                         ? SIDE_TOTAL
                         : SIDE_SELF;
    VECTOR_EACH(formula, &derived->formulas.each) {
        bool is_wanted = formula == derived->chosen || !formula->is_automatic;
        for (enum side side = SIDE_SELF; side <= SIDE_TOTAL; side++) {
            struct column *column = table_add_column(
                table, arena_format(&table->arena, "%s.%s", formula->name, side ? "total" : "self"),
                COLUMN_DERIVED);
            column->optional = is_wanted ? models[side].optional
                                         : side != main || strcmp(formula->name, "cpi") == 0;
            column->expendable = !is_wanted || side != main;
            column->worth = WORTH_SOME; // more than its inputs
        }
    }
}

static void sort_by_chosen(const struct view_context *context, size_t lead, size_t chosen)
{
    struct table *table = context->table;
    size_t side = table->sorted_column - lead;
    if (side > SIDE_TOTAL)
        return;
    table_sort(table, chosen + side);
    // The most extreme ratios are those of a sample or two, which would fill the screen.
    if (context->query->for_people && table->weight_column == NO_COLUMN)
        table->weight_column = lead + side;
}

void derived_add_columns(const struct derived *derived, const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    size_t first = table_column(table, "cpu.self");
    if (!derived->formulas.each.count || first == NO_COLUMN)
        return;
    size_t width = table->columns.count, rows = table_rows(table);
    size_t lead = first + 2 * (size_t)context->metric;
    bool are_sums = table_column(table, "process") == NO_COLUMN; // a process is in one run
    SCOPED_FREE struct value *cells = table->cells.items;
    SCOPED_FREE double *scratch = NEW_ARRAY(double, 2 * profile->metrics.count);
    memset(&table->cells, 0, sizeof table->cells);
    add_headings(derived, table, lead);
    VECTOR_RESERVE(&table->cells, rows * table->columns.count);
    for (const struct value *row = cells; rows--; row += width) {
        for (size_t i = 0; i < width; i++)
            table_add(table, row[i]);
        VECTOR_EACH(formula, &derived->formulas.each)
            for (enum side side = SIDE_SELF; side <= SIDE_TOTAL; side++)
                table_add(table, compute(formula, profile, row + first, are_sums, scratch, side));
    }
    if (derived->chosen)
        sort_by_chosen(context, lead,
                       width + 2 * (size_t)(derived->chosen - derived->formulas.each.items));
}

void derived_drop(struct derived *derived)
{
    formulas_drop(&derived->formulas);
}
