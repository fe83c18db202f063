// Tells the system's code from the program's, and what it is for.
#pragma once

#include "findings/charges.h"

enum author {
    BY_NOBODY,  // the kernel, and the sites that are no code
    BY_LIBRARY, // of the system's
    BY_HEADER,  // the same, but compiled into the program, as are C++'s templates
    BY_PROGRAM
};

struct role {
    enum author author;
    unsigned activities; // bits of `enum activity`
};

struct role libraries_role(const struct profile *profile, const struct site *site);
bool libraries_is_header(const char *file);
// The name as a program calls it: "exp" for "__ieee754_exp_fma". It is `*length` bytes long.
const char *libraries_plain_name(const char *name, int *length);
