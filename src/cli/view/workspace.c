#include "cli/view/workspace.h"

#include <sys/param.h>

#include "base/sys.h"
#include "cli/values.h"
#include "format/experiment.h"
#include "summary/inventory.h"
#include "views/derived.h"

enum {
    RESIDENT_BYTES = 256 << 20, // of data, which take about four times that in memory
    MOST_PROCESSES = 1024,      // in the timeline of a larger run
    LEAST_PAUSE = 1,            // seconds between loads of a running experiment
    MOST_PAUSE = 16,
    PAUSE_FOR_LOAD = 4, // so that loading takes a fifth of the time at most
};

#define LIMIT_VARIABLE "SONDE_VIEW_DATA"

static struct error *add_size(const char *experiment, uint64_t *bytes)
{
    TRY(experiment_check(experiment));
    SCOPED(inventory) inventory = {0};
    TRY(inventory_take(&inventory, experiment));
    *bytes += inventory.bytes;
    return NULL;
}

static struct error *load_whole(const struct workspace *workspace, uint64_t *bytes,
                                struct load **load)
{
    const struct viewed *viewed = &workspace->viewed;
    for (size_t i = 0; i < viewed->experiment_count; i++)
        TRY(add_size(viewed->experiments[i], &bytes[0]));
    if (viewed->baseline)
        TRY(add_size(viewed->baseline, &bytes[1]));
    bool fits = bytes[0] + bytes[1] <= workspace->most_bytes;
    return load_create(viewed,
                       &(struct order){FOREST_NAMING | (fits ? NAMING_TAPE | NAMING_INSTANTS : 0),
                                       0, workspace_runs(workspace), .has_forest = true,
                                       .has_lanes = fits},
                       load);
}

struct error *workspace_open(struct workspace *workspace)
{
    for (size_t i = 0; i < RACKS; i++)
        workspace->racks[i] = (struct rack){PTHREAD_MUTEX_INITIALIZER, workspace_runs(workspace)};
    pthread_mutex_init(&workspace->refreshing, NULL);
    workspace->most_bytes = RESIDENT_BYTES;
    const char *limit = getenv(LIMIT_VARIABLE);
    TRY(values_parse_bytes(LIMIT_VARIABLE, limit && *limit ? limit : NULL, &workspace->most_bytes));
    TRY(load_whole(workspace, workspace->bytes, &workspace->racks[RACK_WHOLE].loads[0]));
    SCOPED(derived) derived = {0}; // a wrong --derive would spoil every answer
    TRY(derived_prepare(&derived, workspace->racks[RACK_WHOLE].loads[0]->runs.runs.items[0], NULL,
                        &(uint32_t){0}));
    workspace->racks[RACK_TREE].capacity = 1;
    workspace->racks[RACK_TRACE].capacity *= 2; // the whole, and a period
    workspace->racks[RACK_TABLES].capacity =
        workspace->bytes[0] < workspace->most_bytes / 4 ? RACK_PLACES : RACK_PLACES / 2;
    return NULL;
}

bool workspace_is_running(const struct load *whole)
{
    VECTOR_EACH(run, &whole->runs.runs)
        if (!(*run)->facts.ended)
            return true;
    return false;
}

// 0 once it has ended.
static uint64_t progress_of(const struct load *whole)
{
    uint64_t hash = 1;
    VECTOR_EACH(run, &whole->runs.runs)
        for (uint32_t metric = 0; metric < (*run)->metrics.count; metric++)
            hash = hash_pair(hash, profile_total(*run, metric) + (*run)->marks.count);
    return workspace_is_running(whole) ? hash | 1 : 0;
}

static void reload(struct workspace *workspace)
{
    struct hold hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    uint64_t before = progress_of(hold.load), began = sys_clock(CLOCK_MONOTONIC);
    hold_drop(&hold);
    if (!before)
        return;
    uint64_t bytes[FOREST_RUNS] = {0};
    struct load *load = NULL;
    error_destroy(load_whole(workspace, bytes, &load));
    bool has_grown = load && progress_of(load) != before;
    if (has_grown) {
        hold = rack_hold(&workspace->racks[RACK_WHOLE]);
        hold.rack->loads[0] = load;
        load = hold.load;
        memcpy(workspace->bytes, bytes, sizeof bytes);
        workspace->generation++;
        hold_drop(&hold);
    }
    load_destroy(load);
    workspace->pause = has_grown ? LEAST_PAUSE : MIN(workspace->pause + 1, MOST_PAUSE);
    uint64_t now = sys_clock(CLOCK_MONOTONIC);
    workspace->next_refresh =
        now + MAX(workspace->pause * NS_PER_SECOND, PAUSE_FOR_LOAD * (now - began));
}

void workspace_refresh(struct workspace *workspace)
{
    if (pthread_mutex_trylock(&workspace->refreshing))
        return;
    if (sys_clock(CLOCK_MONOTONIC) >= workspace->next_refresh)
        reload(workspace);
    pthread_mutex_unlock(&workspace->refreshing);
}

// Gives up the hold that the caller has.
static struct error *take(struct workspace *workspace, enum rack_kind kind,
                          const struct order *order, struct hold *hold)
{
    hold_drop(hold);
    return rack_take(&workspace->racks[kind], workspace->generation, &workspace->viewed, order,
                     hold);
}

struct error *workspace_hold_forest(struct workspace *workspace, const struct choice *choice,
                                    struct hold *hold)
{
    *hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    if (!hold->load->lanes[0] && choice->filter.kinds)
        return take(workspace, RACK_TREE,
                    &(struct order){FOREST_NAMING, 0, workspace_runs(workspace), &choice->options,
                                    .has_forest = true},
                    hold);
    forest_weigh(hold->load->forest, &choice->filter);
    return NULL;
}

// Adds a list of as many of the choice's processes as fit, evenly taken.
static void choose_processes(const struct workspace *workspace, const struct load *whole,
                             const struct choice *choice, struct text *list)
{
    const struct profile *profile = whole->runs.runs.items[choice->run];
    SCOPED(ranges) listed = {0};
    VECTOR_EACH(thread, &profile->threads)
        if (thread_is_listed(thread, &choice->filter) &&
            (!listed.each.count ||
             listed.each.items[listed.each.count - 1].start != thread->process))
            *VECTOR_ADD(&listed.each) = (struct range){thread->process, thread->process + 1};
    uint64_t each = workspace->bytes[choice->run] / MAX(profile->processes.count, 1) + 1;
    size_t all = listed.each.count,
           count = MIN(all, MIN(MAX(workspace->most_bytes / each, 1), MOST_PROCESSES));
    for (size_t i = 0; i < count; i++)
        listed.each.items[i] = listed.each.items[i * all / count];
    listed.each.count = count;
    if (!count) // one that is not there
        *VECTOR_ADD(&listed.each) =
            (struct range){profile->processes.count, profile->processes.count + 1};
    ranges_join(&listed);
    ranges_describe(list, &listed);
}

struct error *workspace_hold_lanes(struct workspace *workspace, const struct choice *choice,
                                   struct hold *hold, const struct lanes **lanes)
{
    *hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    if ((*lanes = hold->load->lanes[choice->run]))
        return NULL;
    SCOPED(text) processes = {0};
    choose_processes(workspace, hold->load, choice, &processes);
    SCOPED(parameters) filters = {0};
    parameters_add(&filters, "process", processes.chars);
    TRY(take(workspace, RACK_LANES,
             &(struct order){FOREST_NAMING | NAMING_TIMELINE, choice->run, 1, &filters,
                             .has_forest = true, .has_lanes = true},
             hold));
    *lanes = hold->load->lanes[0];
    return NULL;
}

struct error *workspace_hold_trace(struct workspace *workspace, const struct choice *choice,
                                   struct hold *hold, const struct traced **traced)
{
    *traced = NULL;
    *hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    const struct profile *whole = hold->load->runs.runs.items[choice->run];
    if (!(whole->sync.interception & INTERCEPT_TRACE) || whole->runs.count > 1)
        return NULL;
    SCOPED(text) processes = {0};
    SCOPED(parameters) filters = {0};
    if (!hold->load->lanes[0]) {
        choose_processes(workspace, hold->load, choice, &processes);
        parameters_add(&filters, "process", processes.chars);
    }
    struct order order = {NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED | NAMING_CALLS |
                              NAMING_TIMELINE,
                          choice->run, 1, &filters, .has_trace = true};
    TRY(take(workspace, RACK_TRACE, &order, hold));
    const char *time = parameters_find(&choice->options, "time");
    if (time && (hold->load->traced->step || hold->load->traced->stride > 1)) {
        parameters_add(&filters, "time", time);
        TRY(take(workspace, RACK_TRACE, &order, hold));
    }
    *traced = hold->load->traced;
    return NULL;
}

struct error *workspace_hold_report(struct workspace *workspace, const struct choice *choice,
                                    unsigned naming, bool compares, struct hold *hold,
                                    const struct profile **profile)
{
    bool names_code = naming & ~(unsigned)NAMING_KERNEL;
    // A comparison has given its runs each other's metrics.
    if (!names_code && !choice->filter.kinds && workspace_runs(workspace) == 1)
        *hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    else
        TRY(take(workspace, RACK_TABLES,
                 compares ? &(struct order){naming | (names_code ? NAMING_LINES : 0), 0, 2,
                                            &choice->options}
                          : &(struct order){naming, choice->run, 1, &choice->options},
                 hold));
    *profile = hold->load->runs.runs.items[0];
    return NULL;
}

void workspace_drop(struct workspace *workspace)
{
    for (size_t i = 0; i < RACKS; i++)
        rack_empty(&workspace->racks[i]);
    parameters_drop(&workspace->viewed.options);
}
