// Derives recipes from machine code that has no unwind tables. Signal-safe; needs 40 KiB of stack.
#pragma once

#include "unwind/code_module.h"
#include "unwind/recipe.h"

// x86-64 has Zydis behind it; see decoder.h. The other processors take this one.
extern const struct decoder analysis_own_decoder;

// The recipe for a frame that goes on at `link_address`; RECIPE_NONE if none was found.
// A second opinion makes the other guesses: on x86-64, that a jump through a register is no tail
// call. In Thumb code the addresses here are odd.
void analysis_derive(const struct decoder *decoder, const struct code_module *module,
                     uint64_t link_address, bool is_second_opinion, struct recipe *recipe);
// Whether a call could have left `link_address` as its return address.
bool analysis_is_return_address(const struct code_module *module, uint64_t link_address);
// Whether a call ends there, and which address it names. One through a pointer gives 0 or false.
bool analysis_find_call(const struct code_module *module, uint64_t link_address, uint64_t *target);
// Whether the code in a range may jump to `target`. It errs towards true.
bool analysis_may_jump(const struct code_module *module, uint64_t start, uint64_t end,
                       uint64_t target);
// Whether the code there only asks the kernel to return from a signal handler.
bool analysis_is_signal_return(const struct code_module *module, uint64_t link_address);
