// Hot code that the processor could do much faster.
#include "findings/hot_code.h"

// Rough factors, for an upper bound: lanes of doubles, a division in other operations, and -O2.
enum {
    LANES = 4,
    DIVISION_COST = 8,
    OPTIMIZED_SPEED = 4
};

static const struct hot_site *site_of(const struct charges *charges, uint32_t node,
                                      const struct hot_code *code)
{
    static const struct hot_site in_library = {NONE};
    uint32_t site = charges->settings[node].code;
    return site == NONE ? &in_library : &code->sites[site];
}

static uint32_t choose_unoptimized(const struct charges *charges, uint32_t node, const void *code)
{
    return site_of(charges, node, code)->is_unoptimized ? charges_caller(charges, node) : NONE;
}

static uint32_t choose_loop(const struct charges *charges, uint32_t node, const void *code)
{
    const struct hot_site *site = site_of(charges, node, code);
    return site->is_unoptimized || site->stall ? NONE : site->loop;
}

static uint32_t choose_division(const struct charges *charges, uint32_t node, const void *code)
{
    return site_of(charges, node, code)->stall == STALL_DIVISION ? charges_caller(charges, node)
                                                                 : NONE;
}

static uint32_t choose_atomic(const struct charges *charges, uint32_t node, const void *code)
{
    return site_of(charges, node, code)->stall == STALL_ATOMIC ? charges_caller(charges, node)
                                                               : NONE;
}

static struct place loop_or_line(const struct inquiry *inquiry, const struct hot_code *code,
                                 uint32_t node)
{
    uint32_t loop = site_of(&inquiry->charges, node, code)->loop;
    return loop != NONE && code->loops.items[loop].place.function ? code->loops.items[loop].place
                                                                  : inquiry_line_of(inquiry, node);
}

static struct place stall_or_line(const struct inquiry *inquiry, const struct hot_code *code,
                                  uint32_t node)
{
    struct place place = site_of(&inquiry->charges, node, code)->stalled_at;
    return place.function ? place : inquiry_line_of(inquiry, node);
}

// One change to the build repairs it all, so it is one finding.
static void find_unoptimized_code(struct inquiry *inquiry, const struct hot_code *code)
{
    SCOPED(charge_list) plain =
        charges_sum(&inquiry->charges, CHARGES_USER, choose_unoptimized, code);
    if (!plain.each.count)
        return;
    struct place place = loop_or_line(inquiry, code, plain.all.node);
    inquiry_add(inquiry,
                (struct finding){
                    "unoptimized", place,
                    inquiry_wall_of(inquiry, plain.all) * (1 - 1.0 / OPTIMIZED_SPEED),
                    SAY(inquiry,
                        "Code that %s compiled without optimization takes %.0f%% of the CPU time; "
                        "this function has %.0f%%.",
                        place.source.file ? "was" : "seems to be",
                        inquiry_percent_of_cpu(inquiry, plain.all.sum),
                        inquiry_percent_of_cpu(inquiry, plain.each.items[0].sum)),
                    "Compile with -O2 or -O3; -g does not slow it down.",
                    inquiry_command(inquiry, "asm", place)});
}

static void judge_loop(struct inquiry *inquiry, const struct hot_code *code,
                       const struct charge *charge)
{
    const struct hot_loop *loop = &code->loops.items[charge->key];
    const struct arithmetic *counts = &loop->arithmetic;
    if (counts->caveats & ARITHMETIC_UNCOUNTED || !arithmetic_flops(counts))
        return;
    struct place place = loop_or_line(inquiry, code, charge->node);
    double wall = inquiry_wall_of(inquiry, *charge),
           percent = inquiry_percent_of_cpu(inquiry, charge->sum);
    uint32_t divisions = counts->flops[ARITHMETIC_DIVIDE],
             others = arithmetic_flops(counts) - divisions;
    double dividing = (double)(DIVISION_COST * divisions) / (DIVISION_COST * divisions + others);
    double in_vectors = (double)counts->in_vectors / arithmetic_flops(counts);
    if (dividing >= 0.5)
        inquiry_add(
            inquiry,
            (struct finding){
                "division", place, wall * dividing,
                SAY(inquiry,
                    "The loop takes %.0f%% of the CPU time, and has %u of its %u flops in "
                    "divisions or square roots.",
                    percent, divisions, divisions + others),
                "Multiply by a reciprocal that is computed once, if the last bit may change.",
                inquiry_command(inquiry, "asm", place)});
    else if (in_vectors <= 0.5 && loop->walks_memory) // else it is a recurrence
        inquiry_add(inquiry, (struct finding){
                                 "scalar_loop", place, wall * (1 - in_vectors) * (1 - 1.0 / LANES),
                                 SAY(inquiry,
                                     "The loop takes %.0f%% of the CPU time, and does %.0f%% of "
                                     "its flops one by one.",
                                     percent, 100 * (1 - in_vectors)),
                                 "Try -O3 -march=native, restrict and '#pragma omp simd'; "
                                 "-fopt-info-vec-missed tells what is in the way.",
                                 inquiry_command(inquiry, "source", place)});
}

static void find_integer_divisions(struct inquiry *inquiry, const struct hot_code *code)
{
    SCOPED(charge_list) all = charges_sum(&inquiry->charges, CHARGES_USER, choose_division, code);
    VECTOR_EACH(charge, &all.each) {
        struct place place = stall_or_line(inquiry, code, charge->node);
        inquiry_add(
            inquiry,
            (struct finding){"division", place, inquiry_wall_of(inquiry, *charge),
                             SAY(inquiry, "Its divisions of integers take %.0f%% of the CPU time.",
                                 inquiry_percent_of_cpu(inquiry, charge->sum)),
                             "Make the divisor a constant or a power of two, or replace a "
                             "remainder by a comparison.",
                             inquiry_command(inquiry, "asm", place)});
    }
}

static void find_shared_atomics(struct inquiry *inquiry, const struct hot_code *code)
{
    SCOPED(charge_list) all = charges_sum(&inquiry->charges, CHARGES_USER, choose_atomic, code);
    VECTOR_EACH(charge, &all.each) {
        struct place place = stall_or_line(inquiry, code, charge->node);
        if (charge->sum > 1.1 * charge->in_one_thread &&
            inquiry->profile->threads.count > inquiry->profile->processes.count)
            inquiry_offer(inquiry,
                          (struct finding){
                              "contention", place, inquiry_wall_of(inquiry, *charge),
                              SAY(inquiry,
                                  "Its atomic updates, in several threads, take %.0f%% of the CPU "
                                  "time.",
                                  inquiry_percent_of_cpu(inquiry, charge->sum)),
                              "Give each thread its own data and combine them afterwards.",
                              inquiry_command(inquiry, "asm", place)});
    }
}

static void find_math(struct inquiry *inquiry)
{
    SCOPED(charge_list) math = charges_sum_activity(&inquiry->charges, METRIC_CPU, IN_MATH);
    VECTOR_EACH(charge, &math.each) {
        struct place place = inquiry_line_of(inquiry, charge->node);
        const char *callee = inquiry_callee_of(inquiry, charge->node);
        inquiry_add(
            inquiry,
            (struct finding){"libm", place, inquiry_wall_of(inquiry, *charge),
                             SAY(inquiry,
                                 "Its calls into libm, such as %s, take %.0f%% of the CPU time.",
                                 callee ? callee : "an inlined one",
                                 inquiry_percent_of_cpu(inquiry, charge->sum)),
                             "Compute what repeats only once, or let the compiler call vector "
                             "forms with -O3 -ffast-math.",
                             inquiry_command(inquiry, "callers", place)});
    }
}

void rules_of_loops(struct inquiry *inquiry)
{
    SCOPED(hot_code) code = hot_code_study(inquiry);
    find_unoptimized_code(inquiry, &code);
    SCOPED(charge_list) loops = charges_sum(&inquiry->charges, CHARGES_USER, choose_loop, &code);
    VECTOR_EACH(charge, &loops.each)
        judge_loop(inquiry, &code, charge);
    find_integer_divisions(inquiry, &code);
    find_shared_atomics(inquiry, &code);
    find_math(inquiry);
}
