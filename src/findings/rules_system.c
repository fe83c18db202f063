// Time in the kernel, in the allocator, and asleep.
#include <sys/param.h>

#include "base/sys.h"
#include "findings/inquiry.h"

// Of a call's time, entering and leaving the kernel takes this much only if it moves little.
static const double TINY_TRANSFER = 0.04;

static struct place line_of(const struct inquiry *inquiry, uint32_t node)
{
    return inquiry_place_of(inquiry, inquiry->charges.settings[node].own);
}

static uint32_t choose_repeated_release(const struct charges *charges, uint32_t node,
                                        const void *unused)
{
    (void)unused;
    unsigned activities = charges->settings[node].activities;
    return activities & IN_RELEASE && activities & IN_ANY_LOOP ? charges_caller(charges, node)
                                                               : NONE;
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
    SCOPED(charge_list) release =
        charges_sum(&inquiry->charges, METRIC_KERNEL, choose_repeated_release, NULL);
    if (!paging.each.count || release.all.sum * FAULTS_PER_RELEASE < paging.all.sum)
        return;
    inquiry_add(inquiry, (struct finding){"page_faults", line_of(inquiry, paging.all.node),
                                          inquiry_wall_of(inquiry, paging.all),
                                          SAY(inquiry,
                                              "The kernel took %.3f s to supply pages, and %.3f s "
                                              "to take them back from a loop through %s.",
                                              paging.all.sum - release.all.sum, release.all.sum,
                                              line_of(inquiry, release.all.node).function),
                                          "Keep the memory and use it again, or raise "
                                          "MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_.",
                                          "report tree --metric kernel"});
}

static void find_allocation(struct inquiry *inquiry)
{
    SCOPED(charge_list) all = charges_sum_activity(&inquiry->charges, METRIC_CPU, IN_ALLOCATOR);
    SCOPED(charge_list) kernel =
        charges_sum_activity(&inquiry->charges, METRIC_KERNEL, IN_ALLOCATOR);
    if (all.all.sum <= kernel.all.sum)
        return;
    double own = all.all.sum - kernel.all.sum;
    struct place place = line_of(inquiry, all.all.node);
    inquiry_add(inquiry,
                (struct finding){"allocator", place,
                                 inquiry_wall_of(inquiry, all.all) * own / all.all.sum,
                                 SAY(inquiry,
                                     "The allocator takes %.0f%% of the CPU time, and %.0f%% of "
                                     "that is for this function.",
                                     inquiry_percent_of_cpu(inquiry, own),
                                     100 * all.each.items[0].sum / all.all.sum),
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
        struct place place = line_of(inquiry, charge->node);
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
    return charges->settings[node].activities & (IN_JOIN | IN_OPENMP | IN_MPI)
               ? NONE
               : charges_caller(charges, node);
}

// A sleep costs wall time only while no other thread runs.
static void find_blocking(struct inquiry *inquiry)
{
    const struct charges *charges = &inquiry->charges;
    const struct profile *profile = inquiry->profile;
    uint32_t blocked = charges_metric(charges, "blocked"),
             preempted = charges_metric(charges, "preempted");
    if (profile->filter.kinds || profile->facts.paused || profile->facts.unmeasured ||
        profile->facts.imported)
        return; // the CPU time is then not that of the whole run
    double idle = inquiry->wall - inquiry->cpu / inquiry->ranks;
    if (blocked == NONE || preempted == NONE) {
        if (idle > inquiry->wall / 2 && idle > 0.1)
            inquiry_add(inquiry, (struct finding){
                                     "blocking",
                                     {0},
                                     idle,
                                     SAY(inquiry, "For %.3f s, %.0f%% of the run, no thread ran.",
                                         idle, 100 * idle / inquiry->wall),
                                     "Record with --blocked to see where it slept, or whether it "
                                     "lacked a processor.",
                                     "report summary"});
        return;
    }
    idle -= (double)profile_total(profile, preempted) / NS_PER_SECOND / inquiry->ranks;
    SCOPED(charge_list) sleeps = charges_sum(charges, blocked, choose_sleep, NULL);
    VECTOR_EACH(charge, &sleeps.each) {
        struct place callee = inquiry_place_of(inquiry, charges->settings[charge->node].entry);
        double longest =
            charge->in_one_thread > 0 ? charge->in_one_thread : charge->sum / inquiry->ranks;
        inquiry_add(
            inquiry,
            (struct finding){
                "blocking", line_of(inquiry, charge->node), MIN(longest, idle),
                SAY(inquiry,
                    "It slept for %.3f s in %s, and for at least %.3f s of the run no thread ran.",
                    charge->sum, callee.function ? callee.function : "its own code", idle),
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
