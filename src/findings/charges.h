// Charges time to the program's own code: that which its author can change, unlike the system's
// libraries and their headers. Times here are seconds.
#pragma once

#include "profile/profile.h"

// What a call path is doing, as bits.
enum activity {
    IN_MATH = 1,
    IN_ALLOCATOR = 2,
    IN_RELEASE = 4, // of memory, to the kernel
    IN_TRANSFER = 16,
    IN_LOCK = 32,
    IN_JOIN = 64, // waiting for other threads or processes
    IN_OPENMP = 128,
    IN_MPI = 256,
    IN_REGION = 512, // these two hold for all that is called from there
    IN_ANY_LOOP = 1024,
};

// What is known of a node. Each site may be NONE.
struct setting {
    uint32_t own;   // the innermost site of the program's own
    uint32_t call;  // the same that is neither inlined nor a loop
    uint32_t loop;  // the innermost loop around `own`, in its compiled function
    uint32_t entry; // the site of a library that `own` calls
    unsigned activities;
};

struct charges {
    const struct profile *profile;
    struct setting *settings; // by node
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
// The function of a node's `call`, or NONE.
uint32_t charges_caller(const struct charges *charges, uint32_t node);
// NONE if the profile lacks it.
uint32_t charges_metric(const struct charges *charges, const char *name);
// Its sum for that key.
double charge_list_find(const struct charge_list *list, uint32_t key);
void charge_list_drop(struct charge_list *list);
