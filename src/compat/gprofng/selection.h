// A part of an experiment in gprofng's terms, and the filter of Sonde's that keeps it.
#pragma once

#include "profile/profile.h"

enum property {
    PROPERTY_THREAD,
    PROPERTY_PROCESSOR,
    PROPERTY_TIME,
    PROPERTY_EXPERIMENT,
    PROPERTY_PID,
    PROPERTIES
};

// A stack passes through a function that matches, or with `is_absent` through none.
struct stack_test {
    char *pattern; // owned; a valid extended regular expression
    bool is_absent;
};

// Zero keeps everything. All that it has must hold.
struct selection {
    struct ranges excluded[PROPERTIES]; // joined
    VECTOR(struct stack_test) stack;
};

// Keeps only those values of the property.
void selection_narrow(struct selection *selection, enum property property,
                      const struct ranges *values);
// Sets the filter of `profile`, which is to hold the same experiment as `whole`. That one is the
// `number`th, from 1.
void selection_translate(const struct selection *selection, const struct profile *whole,
                         size_t number, struct profile *profile);
void selection_drop(struct selection *selection);
