// Inlined calls with their callees' names. Each is named once.
#pragma once

#include "binary/binary.h"
#include "binary/scopes.h"

// Zero is empty.
struct inlining {
    struct scopes scopes;
    struct map call_numbers, name_numbers;
    VECTOR(const struct inlined_call *) calls;
    VECTOR(struct code_name) names;
};

// These are binary.h's functions of the like names.
const struct inlined_call *inlining_find(struct inlining *inlining, struct units *units,
                                         uint64_t address, bool is_fortran);
bool inlining_name_compiled(struct inlining *inlining, struct units *units, uint64_t address,
                            bool is_fortran, struct code_name *name);
struct source_line inlining_call_line(struct units *units, const struct inlined_call *call);
struct source_line inlining_callee_line(struct units *units, const struct inlined_call *call);
void inlining_drop(struct inlining *inlining);
