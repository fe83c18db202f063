// Reads the expressions of the command `filters`, as far as Sonde's filters can follow them.
#pragma once

#include "compat/gprofng/selection.h"

// Fills an empty selection, which the caller drops whatever the result.
struct error *expression_read(const char *text, struct selection *selection);
