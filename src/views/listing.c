#include "views/listing.h"

#include "base/choices.h"
#include "views/subject.h"

// The compiled functions that the subject is, or was inlined into.
static void find_holders(const struct profile *profile, const bool *chosen, bool *is_holder)
{
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        const struct site *site = &profile->sites.items[node->site];
        if (!chosen[site->function] || profile_module_is_named(profile, site->module))
            continue;
        while (profile->sites.items[node->site].kind != SITE_CALL)
            node = &profile->nodes.items[node->parent];
        is_holder[node->site] = profile->sites.items[node->site].module != NONE;
    }
}

static struct weights weigh_operations(const struct profile *profile, uint32_t module,
                                       const struct flow *flow)
{
    uint32_t elsewhere = (uint32_t)flow->operations.count;
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        bool is_here = site->module == module && flow_block_at(flow, site->address) != NONE;
        keys[i] = is_here ? (uint32_t)VECTOR_RANK(&flow->operations, address, site->address) - 1
                          : elsewhere;
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    return calltree_sum(&tree, NULL, elsewhere + (size_t)1);
}

void listing_each_of(const struct view_context *context, const bool *chosen, listing_visitor *visit,
                     void *argument)
{
    const struct profile *profile = context->profile;
    SCOPED_FREE bool *is_holder = NEW_ARRAY(bool, profile->sites.count);
    find_holders(profile, chosen, is_holder);
    SCOPED(open_modules) own = {0};
    struct open_modules *open = context->series ? &context->series->open : &own;
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        struct structure *structure = NULL;
        SCOPED(map) listed = {0};
        for (uint32_t i = SPECIAL_SITES; i < profile->sites.count; i++) {
            const struct site *site = &profile->sites.items[i];
            if (!is_holder[i] || site->module != module)
                continue;
            structure = open_modules_get(open, profile, module);
            const struct flow *flow = structure_flow(structure, site->address);
            if (map_intern(&listed, 0, structure->entry, i) != i)
                continue;
            SCOPED(weights) weights = weigh_operations(profile, module, flow);
            visit(context, &(struct listing){site->function, structure, flow, weights}, argument);
        }
        if (structure)
            table_warn(context->table, binary_any_problem(structure->binary));
    }
    arena_adopt(&context->table->arena, &own.arena);
}

struct error *listing_each(const struct view_context *context, listing_visitor *visit,
                           void *argument)
{
    SCOPED_FREE bool *chosen = NEW_ARRAY(bool, context->profile->functions.count);
    TRY(subject_find(context, chosen));
    listing_each_of(context, chosen, visit, argument);
    return NULL;
}

struct weights listing_sum(const struct listing *listing, size_t first, size_t count)
{
    size_t width = listing->weights.metric_count;
    struct weights sum = weights_create(width, 1);
    for (size_t i = first * width; i < (first + count) * width; i++) {
        sum.self[i % width] += listing->weights.self[i];
        sum.total[i % width] += listing->weights.total[i];
    }
    return sum;
}

bool listing_skips(const struct view_context *context, const struct listing *listing, size_t first,
                   size_t count)
{
    for (size_t i = first; view_is_part(context) && i < first + count; i++)
        if (weights_any(&listing->weights, i))
            return false;
    return view_is_part(context);
}

bool listing_has_notes(const struct view_context *context)
{
    return context->query->for_people && !context->query->sort && !context->query->columns &&
           !view_is_part(context);
}

void listing_add_heading(const struct view_context *context, uint32_t function, const char *place)
{
    struct note *note = table_add_note(context->table, NOTE_HEADING);
    note->function = context->profile->functions.items[function].name;
    note->place = place;
}

struct metric_columns listing_add_last_columns(const struct view_context *context)
{
    struct table *table = context->table;
    table_add_column(table, "text", COLUMN_CODE);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 2].optional = true;
    table->columns.items[table->columns.count - 1].optional = true;
    if (table->has_architectures) // the headings say it
        table->columns.items[table->columns.count - 3].optional = listing_has_notes(context);
    struct metric_columns metric = view_add_metric_columns(context);
    table->heat.column = metric.total;
    return metric;
}

const char *const syntax_names[SYNTAX_INTEL + 1] = {"att", "intel"};

struct error *listing_pick_syntax(const struct view_context *context, enum syntax *syntax)
{
    size_t chosen = SYNTAX_ATT;
    if (context->query->syntax)
        TRY(choices_pick(syntax_names, COUNT_OF(syntax_names), "syntax", context->query->syntax,
                         &chosen));
    *syntax = (enum syntax)chosen;
    return NULL;
}
