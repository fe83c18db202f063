// Looks an address up in /proc/self/maps. Signal-safe.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t file_start; // where the beginning of the same file is mapped; 0 if it is not
    uint64_t start, end, offset, inode;
    bool deleted; // so whatever is at `path` now is another file
    char path[PATH_MAX];
};

// False, and `mapping` is zero, unless `address` is in an executable mapping of a file.
bool mappings_find_code(uint64_t address, struct mapping *mapping);
// Reads one line of any process's list, but for `file_start`. False unless it is executable.
bool mappings_parse_code(const char *line, struct mapping *mapping);
// Opens the mapped file for reading; negative on failure. Call it through `descriptors_isolate`.
int mappings_open_file(const struct mapping *mapping);
