// Derives recipes from machine code that has no unwind tables. Signal-safe; needs 24 KiB of stack.
#pragma once

#include "unwind/decoder.h"
#include "unwind/recipe.h"

// The recipe for a frame that goes on at `link_address`; RECIPE_NONE if none was found.
void analysis_derive(const struct decoder *decoder, const struct code_module *module,
                     uint64_t link_address, struct recipe *recipe);
// Whether a call could have left `link_address` as its return address.
bool analysis_is_return_address(const struct code_module *module, uint64_t link_address);
