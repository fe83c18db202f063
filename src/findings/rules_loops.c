// Hot code that the processor could do much faster.
#include "binary/optimization.h"
#include "findings/inquiry.h"
#include "profile/open_modules.h"

// Rough factors, for an upper bound: lanes of doubles, a division in other operations, and -O2.
enum {
    LANES = 4,
    DIVISION_COST = 8,
    OPTIMIZED_SPEED = 4
};

static uint32_t choose_own_code(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return charges->settings[node].entry == NONE ? charges_caller(charges, node) : NONE;
}

static uint32_t choose_loop(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    const struct setting *setting = &charges->settings[node];
    return setting->entry == NONE && setting->loop != NONE
               ? charges->profile->sites.items[setting->loop].loop
               : NONE;
}

static uint32_t choose_math(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return charges->settings[node].activities & IN_MATH ? charges_caller(charges, node) : NONE;
}

static struct place loop_or_line(const struct inquiry *inquiry, uint32_t node)
{
    const struct setting *setting = &inquiry->charges.settings[node];
    if (setting->loop == NONE)
        return inquiry_place_of(inquiry, setting->own);
    const struct profile *profile = inquiry->profile;
    const struct code_loop *loop = &profile->loops.items[profile->sites.items[setting->loop].loop];
    return (struct place){profile->functions.items[loop->function].name, loop->source};
}

static bool is_unoptimized(const struct inquiry *inquiry, uint32_t node)
{
    const struct profile *profile = inquiry->profile;
    const struct site *site = &profile->sites.items[inquiry->charges.settings[node].call];
    if (!profile_module_has_file(profile, site->module) ||
        !profile->functions.items[site->function].source.file)
        return false;
    struct arena strings = {0};
    struct binary *binary =
        profile_open_module(profile, &profile->modules.items[site->module], &strings);
    bool answer = optimization_is_off(binary_units(binary), site->address);
    binary_close(binary);
    arena_deinit(&strings);
    return answer;
}

// Marks the functions that it finds.
static void find_unoptimized_code(struct inquiry *inquiry, bool *is_found)
{
    SCOPED(charge_list) own = charges_sum(&inquiry->charges, METRIC_CPU, choose_own_code, NULL);
    VECTOR_EACH(charge, &own.each) {
        double gain = inquiry_wall_of(inquiry, *charge) * (1 - 1.0 / OPTIMIZED_SPEED);
        is_found[charge->key] =
            gain >= inquiry->least_gain && is_unoptimized(inquiry, charge->node);
        struct place place = loop_or_line(inquiry, charge->node);
        if (is_found[charge->key])
            inquiry_add(
                inquiry,
                (struct finding){
                    "unoptimized", place, gain,
                    SAY(inquiry,
                        "It takes %.0f%% of the CPU time, and was compiled without optimization.",
                        inquiry_percent_of_cpu(inquiry, charge->sum)),
                    "Compile it with -O2 or -O3; -g can stay.",
                    inquiry_command(inquiry, "asm", place)});
    }
}

static void judge_loop(struct inquiry *inquiry, const struct charge *charge)
{
    const struct arithmetic *counts = &inquiry->profile->loops.items[charge->key].arithmetic;
    if (counts->caveats & ARITHMETIC_UNCOUNTED || !arithmetic_flops(counts))
        return;
    struct place place = loop_or_line(inquiry, charge->node);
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
                    "The loop takes %.0f%% of the CPU time, and %u of its %u flops are divisions "
                    "or square roots.",
                    percent, divisions, divisions + others),
                "Multiply by a reciprocal that is computed once, if the last bit may change.",
                inquiry_command(inquiry, "asm", place)});
    else if (in_vectors <= 0.5 && counts->loads) // without loads it is a recurrence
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

static void find_math(struct inquiry *inquiry)
{
    SCOPED(charge_list) math = charges_sum(&inquiry->charges, METRIC_CPU, choose_math, NULL);
    VECTOR_EACH(charge, &math.each) {
        struct place place = loop_or_line(inquiry, charge->node);
        struct place callee =
            inquiry_place_of(inquiry, inquiry->charges.settings[charge->node].entry);
        inquiry_add(
            inquiry,
            (struct finding){"libm", place, inquiry_wall_of(inquiry, *charge),
                             SAY(inquiry,
                                 "Its calls into libm, such as %s, take %.0f%% of the CPU time.",
                                 callee.function ? callee.function : "an inlined one",
                                 inquiry_percent_of_cpu(inquiry, charge->sum)),
                             "Compute what repeats only once, or let the compiler call vector "
                             "forms with -O3 -ffast-math.",
                             inquiry_command(inquiry, "callers", place)});
    }
}

void rules_of_loops(struct inquiry *inquiry)
{
    SCOPED_FREE bool *is_plain = NEW_ARRAY(bool, inquiry->profile->functions.count + 1);
    find_unoptimized_code(inquiry, is_plain);
    SCOPED(charge_list) loops = charges_sum(&inquiry->charges, METRIC_CPU, choose_loop, NULL);
    VECTOR_EACH(charge, &loops.each) {
        uint32_t function = charges_caller(&inquiry->charges, charge->node);
        if (function != NONE && !is_plain[function])
            judge_loop(inquiry, charge);
    }
    find_math(inquiry);
}
