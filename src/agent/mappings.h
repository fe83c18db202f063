// Looks an address up in /proc/self/maps. Signal-safe.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t file_start; // where the beginning of the same file is mapped; 0 if it is not
    char path[PATH_MAX];
};

// False unless `address` is in an executable mapping of a file.
bool mappings_find_code(uint64_t address, struct mapping *mapping);
