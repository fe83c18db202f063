// nvdisasm's listing, as instructions at the addresses of the linked cubin.
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"
#include "binary/elf_file.h"

struct sass_instruction {
    uint64_t address;
    const char *text;
    bool is_last; // in its section, but for NOPs
};

// Zero is empty.
struct sass_listing {
    struct text output;                           // which holds the instructions' text
    VECTOR(struct sass_instruction) instructions; // in order of address
    struct map label_numbers;
    VECTOR(uint64_t) labels;
};

// Takes `output` apart. False, with no instructions, unless it lists all of the file's code.
bool sass_listing_parse(struct sass_listing *listing, const struct elf_file *linked);
// The address of a label or a function, or 0.
uint64_t sass_listing_label(const struct sass_listing *listing, const char *name, size_t length);
void sass_listing_drop(struct sass_listing *listing);
