// Time in the kernel, in the allocator, and asleep.
#include <sys/param.h>

#include "base/sys.h"
#include "findings/inquiry.h"
#include "profile/thread_costs.h"

// Of a call's time, entering and leaving the kernel takes this much only if it moves little.
static const double TINY_TRANSFER = 0.04;
static const double LONG_SLEEP = 0.2; // of the run

// Whether any call on the path is. Without code to tell, it is taken to be so.
static bool is_in_loop(struct inquiry *inquiry, uint32_t node)
{
    const struct profile *profile = inquiry->profile;
    for (; node != NODE_ROOT; node = profile->nodes.items[node].parent) {
        uint32_t index = profile->nodes.items[node].site;
        const struct site *site = &profile->sites.items[index];
        if (inquiry->charges.settings[node].code != index)
            continue;
        if (!profile_module_has_file(profile, site->module))
            return true;
        const struct flow *flow =
            structure_nest(open_modules_get(&inquiry->open, profile, site->module), site->address);
        uint32_t block = flow_block_at(flow, site->address);
        if (block == NONE || flow->blocks.items[block].loop != NONE)
            return true;
    }
    return false;
}

// Code that makes no system call enters the kernel by a fault.
static uint32_t choose_paging(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    const struct setting *setting = &charges->settings[node];
    const struct profile *profile = charges->profile;
    const char *callee =
        setting->entry == NONE
            ? ""
            : profile->functions.items[profile->sites.items[setting->entry].function].name;
    bool pages = !*callee || setting->activities & (IN_RELEASE | IN_ALLOCATOR) ||
                 strstr(callee, "memset") || strstr(callee, "memcpy") ||
                 strstr(callee, "memmove") || strstr(callee, "mmap");
    return pages ? charges_caller(charges, node) : NONE;
}

static void find_refaulting(struct inquiry *inquiry)
{
    enum {
        FAULTS_PER_RELEASE = 50 // at most, by their times; more is memory that is kept
    };
    SCOPED(charge_list) paging = charges_sum(&inquiry->charges, METRIC_KERNEL, choose_paging, NULL);
    double gain = inquiry_wall_of(inquiry, paging.all), released = 0;
    if (!paging.each.count || gain < inquiry->least_gain)
        return;
    SCOPED(charge_list) releases =
        charges_sum_activity(&inquiry->charges, METRIC_KERNEL, IN_RELEASE);
    const char *releaser = NULL;
    VECTOR_EACH(charge, &releases.each) {
        if (!is_in_loop(inquiry, charge->node))
            continue;
        released += charge->sum;
        releaser = releaser ? releaser : inquiry_line_of(inquiry, charge->node).function;
    }
    if (released * FAULTS_PER_RELEASE < paging.all.sum)
        return;
    inquiry_add(inquiry,
                (struct finding){"page_faults", inquiry_line_of(inquiry, paging.all.node), gain,
                                 SAY(inquiry,
                                     "The kernel took %.3f s to supply pages, and %.3f s to take "
                                     "back those that %s frees again and again.",
                                     paging.all.sum - released, released, releaser),
                                 "Keep the memory and use it again, or raise "
                                 "MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_.",
                                 "report tree --metric kernel"});
}

static uint32_t choose_request(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return (charges->settings[node].activities & (IN_ALLOCATOR | IN_FREE)) == IN_ALLOCATOR
               ? charges_caller(charges, node)
               : NONE;
}

// The place is one that asks for memory: that can be changed, and a free is often a jump, which
// leaves no frame of its caller's.
static void find_allocation(struct inquiry *inquiry)
{
    SCOPED(charge_list) all = charges_sum_activity(&inquiry->charges, CHARGES_USER, IN_ALLOCATOR);
    SCOPED(charge_list) requests =
        charges_sum(&inquiry->charges, CHARGES_USER, choose_request, NULL);
    const struct charge_list *placed = requests.all.sum > 0 ? &requests : &all;
    if (all.all.sum <= 0)
        return;
    struct place place = inquiry_line_of(inquiry, placed->all.node);
    inquiry_add(inquiry, (struct finding){
                             "allocator", place, inquiry_wall_of(inquiry, all.all),
                             SAY(inquiry,
                                 "The allocator takes %.0f%% of the CPU time, and about %.0f%% of "
                                 "that is for this function.",
                                 inquiry_percent_of_cpu(inquiry, all.all.sum),
                                 100 * placed->each.items[0].sum / placed->all.sum),
                             "Allocate once outside the loop, or take objects from a pool.",
                             inquiry_command(inquiry, "callers", place)});
}

static void find_tiny_transfers(struct inquiry *inquiry)
{
    SCOPED(charge_list) all = charges_sum_activity(&inquiry->charges, METRIC_CPU, IN_TRANSFER);
    SCOPED(charge_list) kernel =
        charges_sum_activity(&inquiry->charges, METRIC_KERNEL, IN_TRANSFER);
    VECTOR_EACH(charge, &all.each) {
        double outside = 1 - charge_list_find(&kernel, charge->key) / charge->sum;
        struct place place = inquiry_line_of(inquiry, charge->node);
        if (outside >= TINY_TRANSFER)
            inquiry_add(
                inquiry,
                (struct finding){"tiny_io", place, inquiry_wall_of(inquiry, *charge),
                                 SAY(inquiry,
                                     "Its reads and writes take %.0f%% of the CPU time. %.0f%% of "
                                     "that is outside the kernel, so the calls are many and small.",
                                     inquiry_percent_of_cpu(inquiry, charge->sum), 100 * outside),
                                 "Move more in each call, through a buffer, and flush it rarely.",
                                 inquiry_command(inquiry, "callers", place)});
    }
}

static uint32_t choose_sleep(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return charges->settings[node].activities & (IN_JOIN | IN_LOCK | IN_OPENMP | IN_MPI)
               ? NONE
               : charges_caller(charges, node);
}

// The time in which no thread ran, or in an MPI job no thread of its busiest rank. MPI's own start
// and end are left out, since they sleep in any job.
static double find_idle_time(const struct inquiry *inquiry, uint32_t preempted)
{
    const struct profile *profile = inquiry->profile;
    SCOPED_FREE uint64_t *totals = thread_costs_totals(profile);
    SCOPED_FREE double *ready = NEW_ARRAY(double, profile->threads.count + 1);
    SCOPED(map) ranks = {0};
    double most = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const uint64_t *own = &totals[i * profile->metrics.count];
        double *sum =
            &ready[map_intern(&ranks, 0, profile->threads.items[i].rank, (uint32_t)ranks.count)];
        *sum += (double)(own[METRIC_CPU] + (preempted == NONE ? 0 : own[preempted]));
        most = MAX(most, *sum);
    }
    return (inquiry->mpi_wall > 0 ? inquiry->mpi_wall : inquiry->wall) - most / NS_PER_SECOND;
}

// Without --blocked a sleep has no place, and is what remains of the wall time.
static void guess_at_blocking(struct inquiry *inquiry, double idle)
{
    idle -= inquiry_queued(inquiry) / inquiry->ranks;
    if (idle < LONG_SLEEP * inquiry->wall || idle < 0.1)
        return;
    inquiry_offer(inquiry,
                  (struct finding){"blocking",
                                   {0},
                                   idle,
                                   SAY(inquiry, "For %.3f s, %.0f%% of the run, all threads slept.",
                                       idle, 100 * idle / inquiry->wall),
                                   "Record with --blocked to see where it slept.",
                                   "report summary"});
}

// A sleep costs wall time only while no other thread runs.
static void find_blocking(struct inquiry *inquiry)
{
    const struct charges *charges = &inquiry->charges;
    uint32_t blocked = profile_metric_named(charges->profile, "blocked");
    if (!inquiry_has_whole_run(inquiry))
        return;
    double idle = find_idle_time(inquiry, profile_metric_named(charges->profile, "preempted"));
    if (blocked == NONE) {
        guess_at_blocking(inquiry, idle);
        return;
    }
    SCOPED(charge_list) sleeps = charges_sum(charges, blocked, choose_sleep, NULL);
    VECTOR_EACH(charge, &sleeps.each) {
        const char *callee = inquiry_callee_of(inquiry, charge->node);
        inquiry_add(
            inquiry,
            (struct finding){
                "blocking", inquiry_line_of(inquiry, charge->node),
                MIN(charge->in_one_thread, idle),
                SAY(inquiry,
                    "It slept for %.3f s in %s, and for at least %.3f s of the run no thread ran.",
                    charge->sum, callee ? callee : "its own code", idle),
                "Wait for less, or do other work meanwhile.", "report tree --metric blocked"});
    }
}

void rules_of_system(struct inquiry *inquiry)
{
    find_refaulting(inquiry);
    find_allocation(inquiry);
    find_tiny_transfers(inquiry);
    find_blocking(inquiry);
}
