// Charges time to the program's own code: that which its author can change, unlike the system's
// libraries and their headers. Times here are seconds.
#pragma once

#include "profile/profile.h"

// What a call path is doing, as bits.
enum activity {
    IN_MATH = 1 << 0,
    IN_ALLOCATOR = 1 << 1,
    IN_FREE = 1 << 2,
    IN_RELEASE = 1 << 3, // of memory, to the kernel
    IN_BREAK = 1 << 4,   // moving the heap's end, either way
    IN_TRANSFER = 1 << 5,
    IN_LOCK = 1 << 6,
    IN_SPIN = 1 << 7,
    IN_JOIN = 1 << 8, // waiting for other threads or processes
    IN_OPENMP = 1 << 9,
    IN_MPI = 1 << 10,
    IN_REGION = 1 << 11, // this holds for all that is called from there
};

// In place of a metric: `cpu` less `kernel`.
#define CHARGES_USER (NONE - 1)

// What is known of a node. Each site may be NONE.
struct setting {
    uint32_t own;   // the innermost site of the program's own
    uint32_t call;  // the outermost of those at the same instruction
    uint32_t outer; // the `call` from which that one was reached
    uint32_t code;  // the compiled function that runs, unless that is a library's
    uint32_t entry; // or else the site by which that library was entered
    unsigned activities;
};

struct cost_list {
    VECTOR(struct cost) each;
};

struct charges {
    const struct profile *profile;
    struct setting *settings; // by node
    struct cost_list sums;    // over all threads
    // By thread. Of a job with thousands of threads, those of evenly spaced processes.
    struct cost_list of_threads;
};

struct charge {
    uint32_t key;  // as the chooser gave it
    uint32_t node; // with the largest single cost
    double sum, in_one_thread, largest;
};

struct charge_list {
    VECTOR(struct charge) each; // the largest first
    struct charge all;          // with the key and the node of the first
};

// Gives the key to charge a node's time to, or NONE to leave it out.
typedef uint32_t charge_chooser(const struct charges *charges, uint32_t node, const void *context);

struct charges charges_prepare(const struct profile *profile);
void charges_drop(struct charges *charges);
// A metric of NONE gives an empty list.
struct charge_list charges_sum(const struct charges *charges, uint32_t metric,
                               charge_chooser *choose, const void *context);
// The same by the program's function, for the paths with any of those activities.
struct charge_list charges_sum_activity(const struct charges *charges, uint32_t metric,
                                        unsigned activities);
// The function of a site, or NONE for NONE.
uint32_t charges_function(const struct charges *charges, uint32_t site);
// The function of a node's `call`, or NONE.
uint32_t charges_caller(const struct charges *charges, uint32_t node);
// Its sum for that key.
double charge_list_find(const struct charge_list *list, uint32_t key);
void charge_list_drop(struct charge_list *list);
