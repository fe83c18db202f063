// What the files for 32-bit Arm share. A function is either A32 or Thumb.
#pragma once

#include "binary/tracking.h"

enum {
    ARM_SP = 13,
    ARM_LR = 14,
    ARM_PC = 15,
    ARM_ALWAYS = 14, // a condition
};

// An operation's `mode`. In Thumb the condition that an IT block gives it lies above these.
enum {
    ARM_IS_THUMB = 1,
    ARM_IS_IN_IT_BLOCK = 2,
    ARM_CONDITION_SHIFT = 4
};

// One instruction being decoded. Its registers hold the program counter as the instruction sees it.
struct arm_step {
    struct sweep *sweep;
    struct held *registers;
    struct operation *operation;
};

void arm_decode_a32(const struct arm_step *step, uint32_t word);
// `first` and `second` are its halves in order of address; the latter only counts if it is wide.
void arm_decode_thumb(const struct arm_step *step, uint32_t first, uint32_t second);

// Moves the target of a wide branch or call by a number of bytes.
void arm_move_thumb_target(const struct relocation *branch, uint64_t distance);

// Sets a register, which for the program counter is a jump.
void arm_write(const struct arm_step *step, uint32_t number, struct held value);
void arm_return(const struct arm_step *step);
// A jump or call to the program counter plus `offset`.
void arm_transfer(const struct arm_step *step, enum transfer transfer, int64_t offset);
// A register as the base of an address, for which the program counter is aligned.
struct held arm_base(const struct arm_step *step, uint32_t number, int64_t offset);
// Notes the literals of vldr and vld1, which both kinds of code encode alike below bit 24.
void arm_load_vector(const struct arm_step *step, uint32_t word, bool is_structure);

// Narrows a stretch by .ARM.exidx. True if that is known to be one function.
bool arm_narrow(const struct machine_code *machine, uint64_t address, struct piece *stretch);
