// Code that one thread runs between OpenMP's regions.
#include <sys/param.h>

#include "findings/inquiry.h"

// Bits, of a function.
enum {
    OPENS_REGIONS = 1, // itself, or through those that it calls
    RUNS_IN_REGIONS = 2
};

static uint8_t *classify_functions(const struct charges *charges)
{
    const struct profile *profile = charges->profile;
    uint8_t *traits = NEW_ARRAY(uint8_t, profile->functions.count + 1);
    SCOPED_FREE bool *leads_to_team = NEW_ARRAY(bool, profile->nodes.count + 1);
    for (size_t i = profile->nodes.count; i-- > NODE_ROOT + 1;) {
        const struct node *node = &profile->nodes.items[i];
        bool is_inside = charges->settings[i].activities & (IN_REGION | IN_OPENMP);
        leads_to_team[node->parent] |= leads_to_team[i] || is_inside;
        traits[charges_function(charges, node->site)] |= is_inside          ? RUNS_IN_REGIONS
                                                         : leads_to_team[i] ? OPENS_REGIONS
                                                                            : 0;
    }
    return traits;
}

// By node, the site that stands for its serial step: the outermost function that has nothing to do
// with regions, since that is what to make parallel. Failing that, the line that leads to it.
static uint32_t *find_steps(const struct charges *charges)
{
    const struct profile *profile = charges->profile;
    SCOPED_FREE uint8_t *traits = classify_functions(charges);
    uint32_t *steps = NEW_ARRAY(uint32_t, profile->nodes.count + 1);
    steps[NODE_ROOT] = NONE;
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        uint32_t around = steps[i] = steps[node->parent];
        if (charges->settings[i].own != node->site)
            continue;
        unsigned own = traits[charges_function(charges, node->site)];
        bool is_open = around != NONE && traits[charges_function(charges, around)] & OPENS_REGIONS;
        if (own & OPENS_REGIONS || (is_open && !own))
            steps[i] = node->site;
    }
    return steps;
}

static uint32_t choose_step(const struct charges *charges, uint32_t node, const void *steps)
{
    return charges->settings[node].activities & (IN_REGION | IN_OPENMP | IN_MPI)
               ? NONE
               : charges_function(charges, ((const uint32_t *)steps)[node]);
}

void rules_of_serial_code(struct inquiry *inquiry)
{
    if (inquiry->team_size <= 1)
        return;
    const struct team_times *teams = &inquiry->use.teams;
    double serial_wall = inquiry->wall * (1 - teams->in_teams / teams->wall);
    SCOPED_FREE uint32_t *steps = find_steps(&inquiry->charges);
    SCOPED(charge_list) serial = charges_sum(&inquiry->charges, METRIC_CPU, choose_step, steps);
    VECTOR_EACH(charge, &serial.each) {
        double wall = MIN(MAX(charge->sum / inquiry->ranks, charge->in_one_thread), serial_wall);
        struct place place = inquiry_place_of(inquiry, steps[charge->node]);
        const char *hottest =
            inquiry_place_of(inquiry, inquiry->charges.settings[charge->node].call).function;
        bool is_below = hottest != place.function &&
                        inquiry->profile->sites.items[steps[charge->node]].kind == SITE_CALL;
        inquiry_add(
            inquiry,
            (struct finding){
                "serial", place, wall * (1 - 1 / inquiry->team_size),
                SAY(inquiry,
                    "It ran for %.3f s outside any region%s%s, %.0f%% of the run, while a team has "
                    "%.0f threads.",
                    wall, is_below ? ", as in " : "", is_below ? hottest : "",
                    100 * wall / inquiry->wall, inquiry->team_size),
                "Run it in parallel too, or beside other work.",
                inquiry_command(inquiry, "source", place)});
    }
}
