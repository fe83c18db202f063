// Finds the frames of one module, on as many processors as it can keep busy. The result is the same
// on any number of them.
#pragma once

#include "profile/frames.h"

// Called by one thread at a time, with bytes of code.
typedef void module_progress(uint64_t done, uint64_t total);

struct module_search {
    struct binary *binary;
    uint32_t module;
    unsigned naming;
    struct arena *arena;       // for the result's strings
    module_progress *progress; // or NULL
};

// Fills in all but the places' addresses and sites, and sorts those by address.
void module_search_places(const struct module_search *search, struct module_frames *found);
// Makes a place of each loop if the naming asks for loops, else of each function.
void module_search_all(const struct module_search *search, struct module_frames *found);
