// POSIX threads that wait for each other.
#include <sys/param.h>

#include "base/sys.h"
#include "findings/crews.h"
#include "views/places.h"

static const char LOCK_ADVICE[] = "Hold the lock for less, or give each thread its own data.";

static bool is_posix(const struct construct_site *site)
{
    return site->construct == CONSTRUCT_POSIX;
}

// The threads that called one place.
struct callers {
    double count, longest_wait;
};

static struct callers *find_callers(const struct profile *profile, const struct places *places)
{
    struct callers *callers = NEW_ARRAY(struct callers, places->each.count + 1);
    SCOPED_FREE double *waits = NEW_ARRAY(double, profile->sync.encounters.count + 1);
    SCOPED(map) pairs = {0};
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        uint32_t row = places->row_of[encounter->construct], fresh = (uint32_t)pairs.count;
        if (row == NONE)
            continue;
        uint32_t pair = map_intern(&pairs, row, encounter->thread, fresh);
        waits[pair] += (double)encounter->sums[TALLY_WAIT] / NS_PER_SECOND;
        callers[row].count += pair == fresh;
        callers[row].longest_wait = MAX(callers[row].longest_wait, waits[pair]);
    }
    return callers;
}

// Under a lock, fair or not, the last thread to finish is late by all that it has waited.
static void find_timed_waits(struct inquiry *inquiry)
{
    SCOPED(places) places = places_gather(inquiry->profile, is_posix);
    SCOPED_FREE struct callers *all = find_callers(inquiry->profile, &places);
    double explained = inquiry_gain_of(inquiry, "imbalance");
    VECTOR_EACH(row, &places.each) {
        const struct callers *callers = &all[row - places.each.items];
        double wait = (double)row->sums[TALLY_WAIT] / NS_PER_SECOND;
        bool is_barrier = strstr(row->site->call, "barrier");
        double gain = is_barrier ? wait / MAX(callers->count, 1) : callers->longest_wait;
        if (is_barrier && gain < 2 * explained) // the work is the better place
            continue;
        inquiry_add(inquiry, (struct finding){
                                 is_barrier ? "imbalance" : "contention",
                                 {row->site->label, row->site->source},
                                 gain,
                                 SAY(inquiry, "Threads waited %.3f s in %s, in %.0f of %.0f calls.",
                                     wait, row->site->call, (double)row->sums[TALLY_CONTENDED],
                                     (double)row->sums[TALLY_COUNT]),
                                 is_barrier ? "Share the work before it evenly." : LOCK_ADVICE,
                                 "report locks"});
    }
}

static void find_sleeps_in_locks(struct inquiry *inquiry, uint32_t blocked)
{
    SCOPED(charge_list) sleeps = charges_sum_activity(&inquiry->charges, blocked, IN_LOCK);
    VECTOR_EACH(charge, &sleeps.each)
        inquiry_offer(inquiry,
                      (struct finding){"contention", inquiry_line_of(inquiry, charge->node),
                                       charge->in_one_thread,
                                       SAY(inquiry, "Threads slept for %.3f s in %s.", charge->sum,
                                           inquiry_callee_of(inquiry, charge->node)),
                                       LOCK_ADVICE, "report tree --metric blocked"});
}

// An uncontended mutex makes no system call, and a spin lock is then free at once.
static void find_sampled_locks(struct inquiry *inquiry)
{
    const struct charges *charges = &inquiry->charges;
    SCOPED(charge_list) all = charges_sum_activity(charges, METRIC_CPU, IN_LOCK);
    SCOPED(charge_list) kernel = charges_sum_activity(charges, METRIC_KERNEL, IN_LOCK);
    SCOPED(charge_list) spinning = charges_sum_activity(charges, METRIC_CPU, IN_SPIN);
    bool is_contended = inquiry_gain_of(inquiry, "contention") > 0;
    VECTOR_EACH(charge, &all.each) {
        double waiting =
            MAX(charge_list_find(&kernel, charge->key), charge_list_find(&spinning, charge->key));
        if (waiting < charge->sum / 20 && !is_contended)
            continue;
        struct place place = inquiry_line_of(inquiry, charge->node);
        inquiry_offer(inquiry,
                      (struct finding){"contention", place, inquiry_wall_of(inquiry, *charge),
                                       SAY(inquiry,
                                           "Its locks took %.3f s of CPU time, %.3f s of that to "
                                           "spin, sleep and wake.",
                                           charge->sum, waiting),
                                       LOCK_ADVICE, inquiry_command(inquiry, "callers", place)});
    }
}

static void find_uneven_crew(struct inquiry *inquiry, const struct crew *crew)
{
    if (crew->longest > 1.15 * crew->even)
        inquiry_add(inquiry,
                    (struct finding){
                        "imbalance",
                        inquiry_place_of(inquiry, inquiry->charges.settings[crew->node].call),
                        MIN(crew->longest - crew->even, crew->slack),
                        SAY(inquiry,
                            "Of %.0f threads that mostly run this, the busiest worked for %.3f s, "
                            "where an even share is %.3f s.",
                            crew->size, crew->longest, crew->even),
                        "Share the work evenly, or let each take small pieces from a queue.",
                        "report threads"});
}

// Samples do not show a thread that sleeps behind a lock, except as it goes to sleep or wakes.
static void find_turns(struct inquiry *inquiry, const struct crew *crew)
{
    double gain = MIN(crew->span - MAX(crew->longest, crew->even), crew->slack);
    bool has_lock = crew->node_in_lock != NONE;
    if (gain < 0.25 * crew->span || inquiry_gain_of(inquiry, "contention") > gain / 2 ||
        inquiry_queued(inquiry) > gain * crew->size)
        return;
    if (crew->sum < 0.75 * crew->span && !has_lock) // they sleep together, as for input
        return;
    inquiry_offer(
        inquiry,
        (struct finding){
            has_lock ? "contention" : "blocking",
            has_lock ? inquiry_line_of(inquiry, crew->node_in_lock)
                     : inquiry_place_of(inquiry, inquiry->charges.settings[crew->node].call),
            gain,
            SAY(inquiry, "%.0f threads took turns: in %.3f s they ran for only %.3f s each, %s.",
                crew->size, crew->span, crew->sum / crew->size,
                has_lock ? "and were seen to sleep in this lock"
                         : "as they would behind a contended lock"),
            has_lock ? "Hold the lock for less, or give each thread its own data; 'record --locks' "
                       "times the waits."
                     : "Record with --locks or --blocked to see what they wait for.",
            "report threads"});
}

void rules_of_threads(struct inquiry *inquiry)
{
    if (inquiry->profile->threads.count < 2)
        return;
    uint32_t blocked = profile_metric_named(inquiry->charges.profile, "blocked");
    bool has_locks = inquiry->profile->sync.interception & INTERCEPT_LOCKS;
    SCOPED(crews) crews = crews_find(inquiry);
    VECTOR_EACH(crew, &crews.each)
        find_uneven_crew(inquiry, crew);
    if (has_locks)
        find_timed_waits(inquiry);
    else
        find_sleeps_in_locks(inquiry, blocked);
    find_sampled_locks(inquiry);
    VECTOR_EACH(crew, &crews.each)
        if (!has_locks && blocked == NONE)
            find_turns(inquiry, crew);
}
