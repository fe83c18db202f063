// With -lineinfo a cubin has a line table, which tells its inlined calls too, and no other DWARF.
// This writes the entries that a compiler for a CPU would have, so that all code is read alike.
#pragma once

#include "binary/elf_file.h"

// Opens a debug file for a linked cubin. Leaves it closed if that has no lines.
void line_inlining_describe(struct elf_file *debug, const struct elf_file *linked);
