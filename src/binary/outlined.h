// Finds the function that holds an OpenMP construct. Before version 17, Clang's names do not say.
#pragma once

#include "binary/symbols.h"

// `body` is one of `symbols`.
const struct symbol *outlined_holder(const struct symbols *symbols, const struct code_module *code,
                                     const struct symbol *body);
