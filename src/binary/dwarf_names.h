// The names and places that DWARF gives to functions.
#pragma once

#include "binary/line_table.h"
#include "binary/units.h"

// What all inlined and compiled copies of a function refer to.
Dwarf_Die dwarf_names_origin(Dwarf_Die *function);
// The name that its symbol would have had, or one put together from what encloses it. The caller
// frees it.
char *dwarf_names_function(Dwarf_Die *function, bool is_fortran);
// Whether the language says that every function of its name is the same one.
bool dwarf_names_is_unique(Dwarf_Die *function);
// Where it is defined, and where an inlined call of it stands.
struct source_line dwarf_names_definition(struct units *units, Dwarf_Die *function);
struct source_line dwarf_names_call(struct units *units, Dwarf_Die *inlined);
