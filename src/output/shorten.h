// Fits names into a column, giving up the least telling part first. All take printable text.
#pragma once

#include "base/text.h"

// Drops template arguments, then the argument list, then the return type and outer scopes.
void shorten_function(struct text *name, size_t width);
void shorten_drop_arguments(struct text *name);
// Drops leading directories.
void shorten_path(struct text *path, size_t width);
// Shortens the name in "call 0x1a <name>", and drops the end of anything else.
void shorten_code(struct text *code, size_t width);
