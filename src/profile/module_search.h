// Finds the frames of one module: in the cache, or on as many processors as it can keep busy. The
// result is the same either way.
#pragma once

#include "profile/batches.h"

struct module_search {
    struct profile *profile; // only the module is changed
    uint32_t module;
    unsigned naming;
    batches_progress *progress; // or NULL

    struct module_frames found;
    const char *problem; // with the module, for a warning; or NULL
    int cache_error;
    bool has_code;
};

// Fills in all but the places' addresses and sites, and sorts those by address.
void module_search_places(struct module_search *search);
// Makes a place of each loop if the naming asks for loops, else of each function.
void module_search_all(struct module_search *search);
// Gives the profile the functions, the loops and the warnings. The frames then refer to it.
void module_search_report(struct module_search *search);
