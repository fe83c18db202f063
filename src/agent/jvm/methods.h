// The names and lines of Java's methods. Signal-safe, after `peek_begin`.
// They are read while a method is on the stack, so its class cannot have been unloaded.
#pragma once

#include "agent/jvm/layout.h"

// What follows from a method's address.
struct method {
    uintptr_t body, pool, holder, name;
    uintptr_t code, code_size; // of its bytecode, which a native one lacks
};

// False if that is no method.
bool method_read(uintptr_t address, struct method *method);
// A stricter test for a mere guess. A method of a class that was redefined since fails it.
bool method_is_current(uintptr_t address);
// The number of the named frame of an offset in its bytecode, or 0.
uint32_t method_frame(const struct method *method, int bytecode, bool is_inlined);
// One of the names in a constant pool, or 0.
uintptr_t symbol_in_pool(uintptr_t pool, uint32_t index);
bool symbol_is(uintptr_t symbol, const char *text);
