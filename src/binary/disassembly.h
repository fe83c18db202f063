// Instructions as text.
#pragma once

#include "base/text.h"
#include "binary/structure.h"

// Adds one of the structure's present operations, with the name of the function that it leads to.
void disassembly_add(struct text *out, const struct structure *structure,
                     const struct operation *operation, enum syntax syntax);
