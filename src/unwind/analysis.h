// Derives recipes from machine code that has no unwind tables. Signal-safe; needs 40 KiB of stack.
#pragma once

#include "unwind/decoder.h"
#include "unwind/recipe.h"

// The recipe for a frame that goes on at `link_address`; RECIPE_NONE if none was found.
// A jump through a register is taken for a tail call, unless `jumps_stay` in their function.
void analysis_derive(const struct decoder *decoder, const struct code_module *module,
                     uint64_t link_address, bool jumps_stay, struct recipe *recipe);
// Whether a call could have left `link_address` as its return address.
bool analysis_is_return_address(const struct code_module *module, uint64_t link_address);
// Whether the code there only asks the kernel to return from a signal handler.
bool analysis_is_signal_return(const struct code_module *module, uint64_t link_address);
