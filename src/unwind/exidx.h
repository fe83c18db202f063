// Arm's own unwind tables, which hold only at calls. Signal-safe.
#pragma once

#include "unwind/code_module.h"
#include "unwind/recipe.h"

// False if the module has no usable entry for that link-time address.
#ifdef __arm__
bool exidx_find_recipe(const struct code_module *module, uint64_t address, struct recipe *recipe);
#else
#define exidx_find_recipe(module, address, recipe) false
#endif
