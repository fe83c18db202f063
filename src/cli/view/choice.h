// What every request may say: which run it is about, and the selection.
#pragma once

#include "base/error.h"
#include "profile/filter.h"
#include "serve/http.h"

// It borrows from the request. Zero is all of the first run.
struct choice {
    size_t run;
    struct filter filter;
    struct parameters options; // the filter, as options of `report`
};

// Whether the parameter is one of those.
bool choice_takes(const char *name);
struct error *choice_read(const struct parameters *parameters, size_t run_count,
                          struct choice *choice);
// Leaves `*number` alone if the parameter is absent.
struct error *choice_read_number(const struct parameters *parameters, const char *name,
                                 uint64_t least, uint64_t most, uint64_t *number);
void choice_drop(struct choice *choice);
