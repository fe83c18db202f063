// What the machine code of the program's hot functions is like. Only those are decoded, which costs
// far less than finding the loops of all that has a sample. A place has no function where
// the debug information gives none of the program's own.
#pragma once

#include "findings/inquiry.h"

struct hot_loop {
    struct place place;
    struct arithmetic arithmetic;
    bool walks_memory; // it loads more than constants and its own variables
};

// A sample lands after the slow instruction.
enum stall {
    STALL_NONE,
    STALL_DIVISION, // of integers
    STALL_ATOMIC
};

struct hot_site {
    uint32_t loop; // the innermost, or NONE
    enum stall stall;
    struct place stalled_at;
    bool is_unoptimized;
};

struct hot_code {
    struct hot_site *sites; // for those that are a setting's `code`
    VECTOR(struct hot_loop) loops;
};

struct hot_code hot_code_study(struct inquiry *inquiry);
void hot_code_drop(struct hot_code *code);
