// Threads that wait for each other, or for work.
#include <sys/param.h>

#include "base/text.h"
#include "findings/inquiry.h"
#include "profile/construct_names.h"
#include "profile/utilisation.h"

// Starting and joining a team, or passing a task, costs about a tenth of this.
static const double BRIEF = 10e-6;
enum {
    MANY = 1000
};

// By node: whether its path passes a function, or one of that function's bodies.
static bool *find_paths_through(const struct profile *profile, const char *name)
{
    bool *passes = NEW_ARRAY(bool, profile->nodes.count + 1);
    for (size_t i = NODE_ROOT + 1; name && i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        const char *own = profile->functions.items[profile->sites.items[node->site].function].name;
        passes[i] =
            passes[node->parent] || strcmp(own, name) == 0 ||
            (string_starts_with(own, name) && string_starts_with(own + strlen(name), BODY_MARK));
    }
    return passes;
}

static uint32_t choose_work(const struct charges *charges, uint32_t node, const void *passes)
{
    unsigned activities = charges->settings[node].activities;
    return ((const bool *)passes)[node] && activities & IN_REGION && !(activities & IN_OPENMP)
               ? charges_caller(charges, node)
               : NONE;
}

static uint32_t choose_runtime(const struct charges *charges, uint32_t node, const void *passes)
{
    return ((const bool *)passes)[node] && charges->settings[node].activities & IN_OPENMP ? 0
                                                                                          : NONE;
}

// What the others ran while threads waited at a construct; or else that construct.
static struct place find_culprit(const struct inquiry *inquiry, struct place construct)
{
    SCOPED_FREE bool *passes = find_paths_through(inquiry->profile, construct.function);
    const struct charges *charges = &inquiry->charges;
    SCOPED(charge_list) blamed =
        charges_sum(charges, charges_metric(charges, "idle"), choose_work, passes);
    return blamed.each.count ? inquiry_place_of(inquiry, charges->settings[blamed.all.node].call)
                             : construct;
}

static const char *locate(const struct inquiry *inquiry, struct place place)
{
    return place.source.file
               ? SAY(inquiry, "at %s:%u", string_base_name(place.source.file), place.source.line)
               : SAY(inquiry, "in %s", place.function ? place.function : "unknown code");
}

static void find_smallness(struct inquiry *inquiry, const struct table *omp, size_t row,
                           double each)
{
    struct place place = row_place(inquiry, omp, row);
    bool is_task = strcmp(row_text(omp, row, "construct"), "task") == 0;
    SCOPED_FREE bool *passes = find_paths_through(inquiry->profile, place.function);
    SCOPED(charge_list) runtime =
        charges_sum(&inquiry->charges, METRIC_CPU, choose_runtime, passes);
    inquiry_add(
        inquiry,
        (struct finding){
            is_task ? "small_tasks" : "small_regions", place, inquiry_wall_of(inquiry, runtime.all),
            SAY(inquiry,
                "%.0f %s of %.1f microseconds each cost %.3f s of CPU time in OpenMP's runtime.",
                row_number(omp, row, "count"), is_task ? "tasks" : "regions", each * 1e6,
                runtime.all.sum),
            is_task ? "Give each task more work, with a cutoff or a larger grain."
                    : "Open one region around the enclosing loop, or run this one serially.",
            "report omp"});
}

static void find_waiting(struct inquiry *inquiry, const struct table *omp, size_t row, bool is_lock)
{
    double wait = row_number(omp, row, "wait"), gain = wait / inquiry->team_size / inquiry->ranks;
    if (is_lock) // an unfair one lets a thread finish first, which then waits elsewhere
        gain = MAX(gain, MIN(wait, row_number(omp, row, "exec") * (1 - 1 / inquiry->team_size)) /
                             inquiry->ranks);
    if (gain < inquiry->least_gain)
        return;
    struct place construct = row_place(inquiry, omp, row);
    const char *name = row_text(omp, row, "construct");
    struct finding finding = {is_lock ? "contention" : "imbalance",
                              find_culprit(inquiry, construct), gain,
                              .command = "report tree --metric idle"};
    if (is_lock) {
        finding.evidence = SAY(inquiry,
                               "Threads waited %.3f s for the %s %s, in %.0f of %.0f entries, "
                               "mostly while its holder ran this.",
                               wait, strcmp(name, "critical") ? name : "critical section",
                               locate(inquiry, construct), row_number(omp, row, "contended"),
                               row_number(omp, row, "count"));
        finding.advice =
            "Move work out of it, or give each thread its own data and combine them afterwards.";
    } else {
        finding.evidence =
            SAY(inquiry, "Threads waited %.3f s at the %s %s, mostly while another ran this.", wait,
                strcmp(name, "parallel") ? name : "end of the region", locate(inquiry, construct));
        finding.advice = "Share the work evenly, as with schedule(dynamic).";
    }
    inquiry_add(inquiry, finding);
}

static void judge_constructs(struct inquiry *inquiry)
{
    SCOPED(table) omp = inquiry_table(inquiry, &view_omp);
    for (size_t row = 0; row < table_rows(&omp); row++) {
        const char *name = row_text(&omp, row, "construct");
        double count = MAX(row_number(&omp, row, "count"), 1);
        bool is_region = strcmp(name, "parallel") == 0;
        double each = row_number(&omp, row, "exec") / count / (is_region ? inquiry->team_size : 1);
        if ((is_region || strcmp(name, "task") == 0) && count >= MANY && each < BRIEF)
            find_smallness(inquiry, &omp, row, each);
        else if (strcmp(name, "critical") == 0 || strcmp(name, "atomic") == 0 ||
                 strcmp(name, "ordered") == 0 || string_ends_with(name, "lock"))
            find_waiting(inquiry, &omp, row, true);
        else if ((is_region || strcmp(name, "barrier") == 0) &&
                 row_number(&omp, row, "wait") / count > BRIEF)
            find_waiting(inquiry, &omp, row, false);
    }
}

static uint32_t choose_serial(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return charges->settings[node].activities & (IN_REGION | IN_OPENMP | IN_MPI)
               ? NONE
               : charges_caller(charges, node);
}

static void find_serial_code(struct inquiry *inquiry, double serial_wall)
{
    SCOPED(charge_list) serial = charges_sum(&inquiry->charges, METRIC_CPU, choose_serial, NULL);
    VECTOR_EACH(charge, &serial.each) {
        double wall = MIN(charge->sum / inquiry->ranks, serial_wall);
        struct place place =
            inquiry_place_of(inquiry, inquiry->charges.settings[charge->node].call);
        inquiry_add(inquiry,
                    (struct finding){"serial", place, wall * (1 - 1 / inquiry->team_size),
                                     SAY(inquiry,
                                         "It ran for %.3f s outside any region, %.0f%% of the run, "
                                         "while a team has %.0f threads.",
                                         wall, 100 * wall / inquiry->wall, inquiry->team_size),
                                     "Run it in parallel too, or beside other work.",
                                     inquiry_command(inquiry, "source", place)});
    }
}

static const char LOCK_ADVICE[] = "Hold the lock for less, or give each thread its own data.";

static void find_timed_locks(struct inquiry *inquiry)
{
    SCOPED(table) locks = inquiry_table(inquiry, &view_locks);
    double threads = MAX((double)inquiry->profile->threads.count, 1);
    for (size_t row = 0; row < table_rows(&locks); row++) {
        const char *call = row_text(&locks, row, "call");
        double wait = row_number(&locks, row, "wait");
        bool is_barrier = strstr(call, "barrier");
        inquiry_add(
            inquiry,
            (struct finding){
                is_barrier ? "imbalance" : "contention", row_place(inquiry, &locks, row),
                wait / threads,
                SAY(inquiry, "Threads waited %.3f s in %s, in %.0f of %.0f calls.", wait, call,
                    row_number(&locks, row, "contended"), row_number(&locks, row, "count")),
                is_barrier ? "Share the work before it evenly." : LOCK_ADVICE, "report locks"});
    }
}

// An uncontended lock makes no system call.
static void find_sampled_locks(struct inquiry *inquiry)
{
    SCOPED(charge_list) all = charges_sum_activity(&inquiry->charges, METRIC_CPU, IN_LOCK);
    SCOPED(charge_list) kernel = charges_sum_activity(&inquiry->charges, METRIC_KERNEL, IN_LOCK);
    VECTOR_EACH(charge, &all.each) {
        double in_kernel = charge_list_find(&kernel, charge->key);
        if (in_kernel < charge->sum / 10)
            continue;
        struct place place = inquiry_place_of(inquiry, inquiry->charges.settings[charge->node].own);
        inquiry_add(inquiry,
                    (struct finding){"contention", place, inquiry_wall_of(inquiry, *charge),
                                     SAY(inquiry,
                                         "Its locks took %.3f s of CPU time, %.3f s of that to "
                                         "sleep and wake; 'record --locks' times the waits.",
                                         charge->sum, in_kernel),
                                     LOCK_ADVICE, inquiry_command(inquiry, "callers", place)});
    }
}

void rules_of_threads(struct inquiry *inquiry)
{
    SCOPED(utilisation) use = utilisation_find(inquiry->profile);
    if (use.teams.wall > 0 && use.teams.threads > use.teams.wall) {
        inquiry->team_size = use.teams.threads / use.teams.wall;
        judge_constructs(inquiry);
        find_serial_code(inquiry, inquiry->wall * (1 - use.teams.in_teams / use.teams.wall));
    }
    if (inquiry->profile->sync.interception & INTERCEPT_LOCKS)
        find_timed_locks(inquiry);
    else
        find_sampled_locks(inquiry);
}
