// Finds the function that a cold part belongs to, where no symbol says.
#pragma once

#include "binary/flow.h"

struct cold_part {
    struct piece piece;
    struct piece function; // empty if the piece is no cold part, or never jumps back
    bool may_loop;         // by itself
};

// About the piece of code that holds `address`.
struct cold_part cold_part_at(struct binary *binary, uint64_t address);
