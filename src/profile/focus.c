#include "profile/focus.h"

#include "base/choices.h"
#include "profile/construct_names.h"
#include "profile/naming.h"

// A name that is pasted from a report matches too, though its brackets mean something else.
static bool matches(const struct condition *condition, const char *name)
{
    if (strcmp(name, condition->text) == 0 || regexec(condition->pattern, name, 0, NULL, 0) == 0)
        return true;
    // Where constructs are not seen, a worker's stack has a body but not the function that holds
    // it.
    const char *mark = strstr(name, BODY_MARK);
    SCOPED_FREE char *holder = mark ? string_format("%.*s", (int)(mark - name), name) : NULL;
    return holder && (strcmp(holder, condition->text) == 0 ||
                      regexec(condition->pattern, holder, 0, NULL, 0) == 0);
}

// Further clauses take the bits of the kinds that have no patterns.
static unsigned bit_of(const struct condition *condition)
{
    return 1U << (condition->kind - condition->clause);
}

unsigned focus_judge(const struct filter *filter, const char *name)
{
    unsigned kinds = 0;
    VECTOR_EACH(condition, &filter->conditions)
        if (condition->pattern && matches(condition, name))
            kinds |= 1U << condition->kind;
    return kinds;
}

bool focus_keeps(const struct filter *filter, const char *name, bool has_cost)
{
    unsigned kinds = focus_judge(filter, name);
    return !(kinds >> FILTER_IGNORE & 1) &&
           (kinds || has_cost || !filter_has(filter, FILTER_FOCUS));
}

static void warn_of_no_match(struct profile *profile, const struct condition *condition)
{
    SCOPED(choices) names = {0};
    VECTOR_EACH(function, &profile->functions)
        choices_add(&names, function->name);
    const char *nearest = choices_nearest(&names, condition->text);
    if (nearest)
        profile_warn_of_filter(profile, condition->kind, condition->text, "did you mean '%s'?",
                               nearest);
    else
        profile_warn_of_filter(profile, condition->kind, condition->text,
                               "'sonde report functions' lists the functions that were sampled");
}

// The site as it was recorded, which stands for all the frames of its instruction.
static uint32_t recorded_site(const struct profile *profile, uint32_t index)
{
    const struct site *site = &profile->sites.items[index];
    return index < SPECIAL_SITES ? index
                                 : map_find(&profile->site_index, site->module, site->address);
}

// Sets for each recorded site a bit for each kind of condition that one of its frames meets.
static void judge_sites(struct profile *profile, uint8_t *verdicts)
{
    SCOPED_FREE uint8_t *met = NEW_ARRAY(uint8_t, profile->functions.count);
    VECTOR_EACH(condition, &profile->filter.conditions) {
        if (!condition->pattern)
            continue;
        bool any = false;
        for (size_t i = 0; i < profile->functions.count; i++) {
            if (matches(condition, profile->functions.items[i].name)) {
                met[i] |= bit_of(condition);
                any = true;
            }
        }
        if (!any)
            warn_of_no_match(profile, condition);
    }
    for (uint32_t i = 0; i < profile->sites.count; i++) {
        uint32_t function = profile->sites.items[i].function;
        bool is_frame = i < SPECIAL_SITES || function >= SPECIAL_SITES; // no nameless kernel code
        if (met[function] && is_frame)
            verdicts[recorded_site(profile, i)] |= met[function];
    }
}

// Names the sites with no paths in sight, since naming changes those, and then forgets the names.
static void judge_sites_on_trial(struct profile *profile, unsigned naming, uint8_t *verdicts)
{
    const struct profile before = *profile;
    SCOPED_FREE struct site *sites = NEW_ARRAY(struct site, before.sites.count);
    memcpy(sites, before.sites.items, before.sites.count * sizeof *sites);
    memset(&profile->nodes, 0, sizeof profile->nodes);
    *VECTOR_ADD(&profile->nodes) = before.nodes.items[NODE_ROOT];
    profile->node_index = (struct map){0};
    profile->costs.count = profile->hits.count = 0;
    profile->mpi.instants = (struct instants){0};

    profile_name_sites(profile, naming);
    judge_sites(profile, verdicts);

    VECTOR_FREE(&profile->nodes);
    map_drop(&profile->node_index);
    profile->nodes = before.nodes;
    profile->node_index = before.node_index;
    profile->costs = before.costs;
    profile->hits = before.hits;
    profile->mpi.instants = before.mpi.instants;
    profile->functions.count = before.functions.count;
    profile->sites.count = before.sites.count;
    memcpy(profile->sites.items, sites, before.sites.count * sizeof *sites);
}

static void keep_stacks(struct profile *profile, const uint8_t *verdicts)
{
    SCOPED_FREE uint8_t *met = NEW_ARRAY(uint8_t, profile->nodes.count);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        met[i] = met[node->parent] | verdicts[recorded_site(profile, node->site)];
    }
    unsigned wanted = 0;
    VECTOR_EACH(condition, &profile->filter.conditions)
        wanted |= condition->kind == FILTER_FOCUS ? bit_of(condition) : 0;
    VECTOR_EACH(cost, &profile->costs)
        cost->weight = met[cost->node] == wanted ? cost->weight : 0;
    VECTOR_EACH(hit, &profile->hits)
        hit->samples = met[hit->node] == wanted ? hit->samples : 0;
    SCOPED_FREE uint32_t *places = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        places[i] = met[i] == wanted ? i : NONE;
    instants_renumber(&profile->mpi.instants, places, profile->nodes.count);
}

void focus_name_and_apply(struct profile *profile, unsigned naming)
{
    unsigned needed =
        NAMING_FUNCTIONS | NAMING_INLINED | (profile->kernel.module == NONE ? 0 : NAMING_KERNEL);
    SCOPED_FREE uint8_t *verdicts = NEW_ARRAY(uint8_t, profile->sites.count);
    if ((naming & needed) == needed) {
        profile_name_sites(profile, naming);
        judge_sites(profile, verdicts);
        keep_stacks(profile, verdicts);
    } else {
        judge_sites_on_trial(profile, needed, verdicts);
        keep_stacks(profile, verdicts);
        profile_name_sites(profile, naming);
    }
}
