// Which inlined calls an address lies in. Each unit and function is walked once, when first needed.
#pragma once

#include "binary/units.h"

// A function's own code, or an inlined call in it.
struct scope {
    const struct scope *parent; // NULL for the function
    uint32_t depth;             // 0 for the function
    Dwarf_Die entry;
};

// Zero is empty.
struct scopes {
    struct arena arena;
    struct map unit_numbers, function_numbers;
    VECTOR(struct unit_functions) units;
    VECTOR(struct function_scopes) functions;
    bool lacks_split_unit; // a .dwo file was not found
    bool is_damaged;
};

// The innermost scope, or NULL if DWARF has no function there. It lives as long as `scopes`.
const struct scope *scopes_find(struct scopes *scopes, const struct units *units, uint64_t address);
void scopes_drop(struct scopes *scopes);
