// OpenMP's threads that wait for each other, or for work.
#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"
#include "findings/inquiry.h"
#include "profile/construct_names.h"
#include "profile/constructs.h"

// Starting and joining a team, or passing a task, costs about a tenth of this.
static const double BRIEF = 10e-6;
enum {
    MANY = 1000
};

// Whether a function is that one, or one of its bodies.
static bool belongs_to(const char *function, const char *name)
{
    return string_starts_with(function, name) &&
           (!function[strlen(name)] || string_starts_with(function + strlen(name), BODY_MARK));
}

// By node: whether its path passes such a function.
static bool *find_paths_through(const struct profile *profile, const char *name)
{
    bool *passes = NEW_ARRAY(bool, profile->nodes.count + 1);
    SCOPED_FREE bool *belongs = NEW_ARRAY(bool, profile->functions.count + 1);
    for (size_t i = 0; name && i < profile->functions.count; i++)
        belongs[i] = belongs_to(profile->functions.items[i].name, name);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        passes[i] = passes[node->parent] || belongs[profile->sites.items[node->site].function];
    }
    return passes;
}

// A row of the view `omp`.
struct usage {
    const char *construct;
    struct place place;
    const char *body; // of a region; else NULL, as it is without lines
    double count, contended, wait, exec;
};

static bool is_construct(const struct usage *usage, const char *name)
{
    return strcmp(usage->construct, name) == 0;
}

static bool is_same_line(struct source_line a, struct source_line b)
{
    return a.line == b.line && a.file && b.file && strcmp(a.file, b.file) == 0;
}

static bool is_lock(const struct usage *usage)
{
    return is_construct(usage, "critical") || is_construct(usage, "atomic") ||
           is_construct(usage, "ordered") || string_ends_with(usage->construct, "lock");
}

// A region's row names a function that may hold other regions.
static bool *find_paths_in(const struct inquiry *inquiry, const struct usage *usage)
{
    return find_paths_through(inquiry->profile, usage->body ? usage->body : usage->place.function);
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

// NULL unless the node is in a call of the runtime's.
static const struct construct_site *construct_of(const struct charges *charges, uint32_t node)
{
    const struct profile *profile = charges->profile;
    uint32_t entry = charges->settings[node].entry;
    return entry != NONE && constructs_has_site(profile, &profile->sites.items[entry])
               ? &profile->sync.sites.items[constructs_index_of(&profile->sites.items[entry])]
               : NULL;
}

static uint32_t choose_fork_or_join(const struct charges *charges, uint32_t node, const void *usage)
{
    const struct construct_site *site = construct_of(charges, node);
    return site && is_same_line(site->source, ((const struct usage *)usage)->place.source) ? 0
                                                                                           : NONE;
}

// Those that take it and those that release it, which are on other lines.
static uint32_t choose_lock_call(const struct charges *charges, uint32_t node, const void *context)
{
    const struct usage *usage = context;
    const struct construct_site *site = construct_of(charges, node);
    return site && site->label && usage->place.function &&
                   strcmp(construct_names[site->construct], usage->construct) == 0 &&
                   strcmp(site->label, usage->place.function) == 0
               ? 0
               : NONE;
}

static uint32_t choose_user(const struct charges *charges, uint32_t node, const void *function)
{
    return charges_caller(charges, node) == *(const uint32_t *)function
               ? charges_function(charges, charges->settings[node].outer)
               : NONE;
}

// A helper that other code calls as much says less than the function that calls it here.
static struct place place_of_work(const struct inquiry *inquiry, const struct charge *work)
{
    const struct setting *setting = &inquiry->charges.settings[work->node];
    SCOPED(charge_list) users = charges_sum(&inquiry->charges, METRIC_CPU, choose_user, &work->key);
    struct place outer = inquiry_place_of(inquiry, setting->outer),
                 inner = inquiry_place_of(inquiry, setting->call);
    double here = charge_list_find(&users, charges_function(&inquiry->charges, setting->outer));
    bool is_helper = outer.function && here < 0.75 * users.all.sum &&
                     !strstr(outer.function, BODY_MARK) && !strstr(inner.function, BODY_MARK);
    return is_helper ? outer : inner;
}

static bool holds_a_lock(const struct inquiry *inquiry, uint32_t function)
{
    VECTOR_EACH(known, &inquiry->findings)
        if (known->place.function == inquiry->profile->functions.items[function].name &&
            strcmp(known->kind, "contention") == 0)
            return true;
    return false;
}

// A holder is blamed for at least the waits, runs while the lock is held, and is called after that
// was taken.
static double misfit_of_holder(const struct inquiry *inquiry, const struct usage *usage,
                               const struct charge *blame, double cpu)
{
    struct place call = inquiry_place_of(inquiry, inquiry->charges.settings[blame->node].outer);
    bool is_before = call.function && usage->place.function &&
                     strcmp(call.function, usage->place.function) == 0 &&
                     call.source.line < usage->place.source.line;
    return MAX(usage->wait - blame->sum, 0) + fabs(cpu - usage->exec) + is_before * usage->wait;
}

// What the others ran while threads waited at a construct; or else that construct. Samples do not
// tell which of a region's constructs was waited at, so it is the function whose times fit best.
static struct place find_culprit(const struct inquiry *inquiry, const struct usage *usage)
{
    const struct charges *charges = &inquiry->charges;
    SCOPED_FREE bool *passes = find_paths_in(inquiry, usage);
    SCOPED(charge_list) blamed =
        charges_sum(charges, profile_metric_named(charges->profile, "idle"), choose_work, passes);
    SCOPED(charge_list) work = charges_sum(charges, METRIC_CPU, choose_work, passes);
    const struct charge *best = NULL;
    double least = INFINITY;
    VECTOR_EACH(charge, &blamed.each) {
        if (best && charge->sum < usage->wait / 4)
            break;
        double misfit = is_lock(usage) ? misfit_of_holder(inquiry, usage, charge,
                                                          charge_list_find(&work, charge->key))
                                       : fabs(charge->sum - usage->wait) +
                                             holds_a_lock(inquiry, charge->key) * usage->wait;
        best = misfit < least ? charge : best;
        least = MIN(least, misfit);
    }
    return best ? place_of_work(inquiry, best) : usage->place;
}

static const char *locate(const struct inquiry *inquiry, struct place place)
{
    return place.source.file
               ? SAY(inquiry, "at %s:%u", string_base_name(place.source.file), place.source.line)
               : SAY(inquiry, "in %s", place.function ? place.function : "unknown code");
}

// A function's tasks and barriers share its time in the runtime, so the first speaks for them.
static void find_smallness(struct inquiry *inquiry, const struct usage *usage, double count,
                           double each)
{
    bool is_task = is_construct(usage, "task"), is_barrier = is_construct(usage, "barrier");
    SCOPED_FREE bool *passes = find_paths_through(inquiry->profile, usage->place.function);
    SCOPED(charge_list) runtime =
        usage->body ? charges_sum(&inquiry->charges, METRIC_CPU, choose_fork_or_join, usage)
                    : charges_sum(&inquiry->charges, METRIC_CPU, choose_runtime, passes);
    (usage->body ? inquiry_add : inquiry_offer)(
        inquiry,
        (struct finding){
            is_task ? "small_tasks" : "small_regions", usage->place,
            inquiry_wall_of(inquiry, runtime.all),
            SAY(inquiry,
                "%.0f %s of %.1f microseconds each cost %.3f s of CPU time in OpenMP's runtime.",
                count,
                is_task      ? "tasks"
                : is_barrier ? "steps between barriers"
                             : "regions",
                each * 1e6, runtime.all.sum),
            is_task      ? "Give each task more work, with a cutoff or a larger grain."
            : is_barrier ? "Share out an outer loop instead, or add nowait where that is safe."
                         : "Make an outer loop the parallel one, or run this one serially.",
            "report omp"});
}

static void find_contention(struct inquiry *inquiry, const struct usage *usage)
{
    // An unfair lock lets a thread finish first, which then waits at a barrier.
    double all_waits = usage->wait + inquiry->use.teams.at_barriers / NS_PER_SECOND;
    double side_by_side = MIN(usage->wait, usage->exec * (1 - 1 / inquiry->team_size));
    double gain =
        MAX(usage->wait / inquiry->team_size, MIN(side_by_side, all_waits / inquiry->team_size)) /
        inquiry->ranks;
    // Then passing the lock on is the cost, and the samples cannot tell what its holder ran.
    bool is_brief = usage->exec / usage->count < BRIEF / 10;
    if (is_brief && usage->contended >= usage->count * 1e-4) {
        SCOPED(charge_list) calls =
            charges_sum(&inquiry->charges, METRIC_CPU, choose_lock_call, usage);
        gain = MAX(gain, inquiry_wall_of(inquiry, calls.all));
    }
    if (gain < inquiry->least_gain)
        return;
    inquiry_add(
        inquiry,
        (struct finding){
            "contention", is_brief ? usage->place : find_culprit(inquiry, usage), gain,
            SAY(inquiry, "Threads waited %.3f s for the %s %s, in %.0f of %.0f entries%s.",
                usage->wait,
                is_construct(usage, "critical") ? "critical section" : usage->construct,
                locate(inquiry, usage->place), usage->contended, usage->count,
                is_brief ? "" : ", mostly while its holder ran this"),
            is_brief ? "Give each thread its own data and combine them afterwards, as reduction() "
                       "does."
                     : "Move work out of it, or give each thread its own data and combine them "
                       "afterwards.",
            is_brief ? "report omp" : "report tree --metric idle"});
}

static void find_imbalance(struct inquiry *inquiry, const struct usage *usage)
{
    double threads = inquiry->team_size * inquiry->ranks;
    if (usage->wait / threads < inquiry->least_gain)
        return;
    // On a busy machine they also wait for a thread that has lost its processor.
    const struct charges *charges = &inquiry->charges;
    SCOPED_FREE bool *passes = find_paths_in(inquiry, usage);
    SCOPED(charge_list) blamed =
        charges_sum(charges, profile_metric_named(charges->profile, "idle"), choose_work, passes);
    double gain =
        MIN(usage->wait, MAX(blamed.all.sum, usage->wait - inquiry_queued(inquiry))) / threads;
    inquiry_add(
        inquiry,
        (struct finding){
            "imbalance", find_culprit(inquiry, usage), gain,
            SAY(inquiry, "Threads waited %.3f s at the %s %s, mostly while another ran this.",
                usage->wait, is_construct(usage, "parallel") ? "end of the region" : "barrier",
                locate(inquiry, usage->place)),
            "Share the work evenly: a loop's with schedule(dynamic), and also that of single or "
            "master.",
            "report tree --metric idle"});
}

static uint32_t choose_anything(const struct charges *charges, uint32_t node, const void *passes)
{
    (void)charges;
    return ((const bool *)passes)[node] ? 0 : NONE;
}

// Nothing times the steps between barriers, so the samples do.
static void find_small_steps(struct inquiry *inquiry, const struct usage *usage)
{
    SCOPED_FREE bool *passes = find_paths_in(inquiry, usage);
    SCOPED(charge_list) all = charges_sum(&inquiry->charges, METRIC_CPU, choose_anything, passes);
    if (all.all.sum / usage->count < BRIEF)
        find_smallness(inquiry, usage, usage->count / inquiry->team_size,
                       all.all.sum / usage->count);
}

static void judge(struct inquiry *inquiry, const struct usage *usage)
{
    bool is_region = is_construct(usage, "parallel"), is_barrier = is_construct(usage, "barrier");
    double each = usage->exec / usage->count / (is_region ? inquiry->team_size : 1);
    if ((is_region || is_construct(usage, "task")) && usage->count >= MANY && each < BRIEF)
        find_smallness(inquiry, usage, usage->count, each);
    else if ((is_region || is_barrier) && usage->wait / usage->count > BRIEF)
        find_imbalance(inquiry, usage);
    else if (is_barrier && usage->count >= MANY && usage->wait >= inquiry->least_gain)
        find_small_steps(inquiry, usage);
}

static struct usage read_usage(const struct inquiry *inquiry, const struct table *omp, size_t row)
{
    struct usage usage = {row_text(omp, row, "construct"),
                          row_place(inquiry, omp, row),
                          .count = MAX(row_number(omp, row, "count"), 1),
                          .contended = row_number(omp, row, "contended"),
                          .wait = row_number(omp, row, "wait"),
                          .exec = row_number(omp, row, "exec")};
    if (!is_construct(&usage, "parallel") || !usage.place.source.file)
        return usage;
    VECTOR_EACH(function, &inquiry->profile->functions) {
        const char *mark = is_same_line(function->source, usage.place.source)
                               ? strstr(function->name, BODY_MARK)
                               : NULL;
        if (!mark)
            continue;
        // The body knows the function as it was written, which may since have been inlined.
        usage.body = function->name;
        usage.place.function = SAY(inquiry, "%.*s", (int)(mark - function->name), function->name);
    }
    return usage;
}

// Locks come first, so that a barrier is not blamed on their holders.
static void judge_constructs(struct inquiry *inquiry)
{
    SCOPED(table) omp = inquiry_table(inquiry, &view_omp);
    for (size_t row = 0; row < table_rows(&omp); row++) {
        struct usage usage = read_usage(inquiry, &omp, row);
        if (is_lock(&usage))
            find_contention(inquiry, &usage);
    }
    for (size_t row = 0; row < table_rows(&omp); row++) {
        struct usage usage = read_usage(inquiry, &omp, row);
        judge(inquiry, &usage);
    }
}

static uint32_t choose_dispatch(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    const struct setting *setting = &charges->settings[node];
    if (!(setting->activities & IN_OPENMP && setting->activities & IN_REGION))
        return NONE;
    const char *callee =
        charges->profile->functions.items[charges_function(charges, setting->entry)].name;
    return strcmp(callee, "<omp runtime>") == 0 || strcmp(callee, "<omp loop>") == 0
               ? charges_caller(charges, node)
               : NONE;
}

static void find_small_chunks(struct inquiry *inquiry)
{
    SCOPED(charge_list) all = charges_sum(&inquiry->charges, METRIC_CPU, choose_dispatch, NULL);
    VECTOR_EACH(charge, &all.each) {
        double gain = inquiry_wall_of(inquiry, *charge);
        // Tasks and regions have been charged with all of their time in the runtime.
        if (gain >
            MAX(inquiry_gain_of(inquiry, "small_tasks"), inquiry_gain_of(inquiry, "small_regions")))
            inquiry_add(inquiry,
                        (struct finding){
                            "small_tasks", inquiry_line_of(inquiry, charge->node), gain,
                            SAY(inquiry,
                                "Its calls into OpenMP's runtime, as for a loop's next iterations, "
                                "take %.0f%% of the CPU time.",
                                inquiry_percent_of_cpu(inquiry, charge->sum)),
                            "Take more at a time, as with schedule(dynamic, 1000) or "
                            "schedule(guided).",
                            "report tree"});
    }
}

void rules_of_openmp(struct inquiry *inquiry)
{
    if (inquiry->team_size <= 1)
        return;
    judge_constructs(inquiry);
    find_small_chunks(inquiry);
}
