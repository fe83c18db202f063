#include "summary/summary.h"

#include <errno.h>
#include <unistd.h>

#include "profile/load.h"
#include "profile/runs.h"
#include "summary/analysis.h"
#include "summary/trace_store.h"

// From either of these on, a report would take longer than people like to wait.
enum {
    LARGE_SIZE = 32 << 20,
    MANY_FILES = 1000
};

static bool is_large(const struct inventory *inventory)
{
    return inventory->bytes >= LARGE_SIZE || inventory->stamps.count >= MANY_FILES;
}

// The rest needs each sample or event.
static bool can_serve(const struct profile *profile)
{
    const struct filter *filter = &profile->filter;
    return !profile->tape && !profile->sync.keeps_calls &&
           (!profile->mpi.keeps_instants || profile->mpi.prefers_summary) &&
           !profile->mpi.has_clock_file && !filter_has(filter, FILTER_CPU) &&
           !filter_has(filter, FILTER_TIME) && !filter_has(filter, FILTER_MARK);
}

// Gives the profile all that the digest has, and keeps what was set before loading.
static void adopt(struct profile *profile, struct digest *digest, const char *experiment)
{
    struct profile asked = *profile, *loaded = digest->profile;
    *profile = *loaded;
    *loaded = asked;
    arena_adopt(&profile->arena, &loaded->arena);
#define TAKE(field) (profile->field = asked.field, memset(&loaded->field, 0, sizeof asked.field))
    TAKE(sources);
    TAKE(filter);
    TAKE(definitions);
    TAKE(cache);
    TAKE(cache_was_chosen);
    TAKE(cache_places);
    TAKE(mpi.replays);
#undef TAKE
    profile->details = NEW(struct details);
    memcpy(profile->details, &digest->details, sizeof digest->details);
    memset(&digest->details, 0, sizeof digest->details);
    if (!profile->filter.kinds)
        profile->hits.count = 0;
    *VECTOR_ADD(&profile->experiments) = arena_string(&profile->arena, experiment);
    runs_add_only(profile, experiment);
    load_finish(profile);
}

enum outcome {
    NO_SUMMARY,
    IT_CANNOT_SERVE,
    IT_SERVES
};

// `profile` may be NULL, only to ask.
static enum outcome try_shelf(struct profile *profile, const char *experiment,
                              const struct shelf *shelf, const struct inventory *inventory)
{
    SCOPED(profile) *loaded = profile_create();
    SCOPED(digest) digest = {loaded};
    if (!shelf_read(shelf, experiment, inventory, &digest))
        return NO_SUMMARY;
    if (profile && profile->mpi.prefers_summary)
        profile->mpi.replays = false;
    if (!profile || (profile->mpi.replays && digest.has_traces))
        return IT_CANNOT_SERVE;
    adopt(profile, &digest, experiment);
    return IT_SERVES;
}

// Leaves the outcome as it is if the shelf cannot be written.
static struct error *make_and_try(struct profile *profile, const char *experiment,
                                  struct shelf *shelf, struct inventory *inventory,
                                  const struct summary_hooks *hooks, enum outcome *outcome)
{
    if ((*outcome = try_shelf(profile, experiment, shelf, inventory))) // a rival's
        return NULL;
    int write_error;
    struct error *error =
        analysis_run(&(struct analysis_request){experiment, &(struct team){.size = 1},
                                                hooks->show_progress, shelf, inventory},
                     &write_error);
    if (!error)
        *outcome = try_shelf(profile, experiment, shelf, NULL);
    if (!write_error)
        return error;
    error_destroy(error);
    return NULL;
}

static struct error *try_summary(struct profile *profile, const char *experiment,
                                 const struct summary_hooks *hooks, enum outcome *outcome)
{
    SCOPED(inventory) inventory = {0};
    TRY(inventory_take(&inventory, experiment));
    SCOPED(shelf) shelf = shelf_of(experiment);
    *outcome = try_shelf(profile, experiment, &shelf, &inventory);
    if (*outcome || !is_large(&inventory))
        return NULL;
    if (!shelf_prepare(&shelf, hooks->tell_of_rival))
        TRY(make_and_try(profile, experiment, &shelf, &inventory, hooks, outcome));
    SCOPED(shelf) temporary = {.lock = -1};
    if (!*outcome && !shelf_prepare_temporary(&temporary))
        TRY(make_and_try(profile, experiment, &temporary, &inventory, hooks, outcome));
    return NULL;
}

static bool wants_part_of_trace(const struct profile *profile)
{
    const struct filter *filter = &profile->filter;
    return filter_has(filter, FILTER_TIME) || filter_has(filter, FILTER_MARK) ||
           (profile->mpi.reading == READING_LISTED_IMAGES &&
            (filter_has(filter, FILTER_RANK) || filter_has(filter, FILTER_PROCESS)));
}

// Making one costs about as much as the replay that it then saves.
static struct error *try_index(struct profile *profile, const char *experiment,
                               const struct summary_hooks *hooks)
{
    SCOPED(inventory) inventory = {0};
    TRY(inventory_take(&inventory, experiment));
    if (trace_store_read(profile, experiment, &inventory) || !is_large(&inventory) ||
        !wants_part_of_trace(profile))
        return NULL;
    error_destroy(trace_store_make(experiment, hooks));
    trace_store_read(profile, experiment, &inventory);
    return NULL;
}

struct error *summary_load(struct profile *profile, char *const *experiments, size_t count,
                           const struct summary_hooks *hooks)
{
    enum outcome outcome = NO_SUMMARY;
    if (count == 1 && can_serve(profile))
        TRY(try_summary(profile, experiments[0], hooks, &outcome));
    if (count == 1 && outcome != IT_SERVES && profile->mpi.replays && !profile->mpi.has_clock_file)
        TRY(try_index(profile, experiments[0], hooks));
    return outcome == IT_SERVES ? NULL : profile_load(profile, experiments, count);
}

struct error *summary_check(const struct profile *profile)
{
    const struct details *details = profile->details;
    if (!details || !details->is_damaged)
        return NULL;
    bool is_gone = !details->index || unlink(details->index) == 0 || errno == ENOENT;
    return error_failure("the summary of %s is damaged; %s", profile->experiments.items[0],
                         is_gone ? "it has been removed, so run this again"
                                 : "ask its owner to remove its directory 'summary'");
}

static struct error *prepare(const char *experiment, const struct summary_hooks *hooks,
                             struct shelf *shelf, struct inventory *inventory, bool *was_fresh)
{
    TRY(experiment_check(experiment));
    int error = shelf_prepare(shelf, hooks->tell_of_rival);
    TRY(inventory_take(inventory, experiment));
    *was_fresh = try_shelf(NULL, experiment, shelf, inventory) != NO_SUMMARY;
    if (*was_fresh || !error)
        return NULL;
    return error_failure("cannot write the summary into %s: %s; 'sonde report' works without one, "
                         "or analyze a copy that you may write to",
                         shelf->directory, strerror(error));
}

struct error *summary_make(const char *experiment, const struct team *team,
                           const struct summary_hooks *hooks, bool *was_fresh)
{
    SCOPED(shelf) shelf = shelf_of(experiment);
    SCOPED(inventory) inventory = {0};
    *was_fresh = false;
    struct error *error =
        team->rank ? NULL : prepare(experiment, hooks, &shelf, &inventory, was_fresh);
    SCOPED(text) order = {0};
    text_add(&order, error || *was_fresh ? "" : "go");
    team_broadcast(team, &order);
    if (!order.length)
        return error;
    return analysis_run(&(struct analysis_request){experiment, team, hooks->show_progress,
                                                   team->rank ? NULL : &shelf, &inventory},
                        &(int){0});
}
