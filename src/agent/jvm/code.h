// The JVM's cache of generated code, which is made of blobs. Signal-safe, after `peek_begin`.
#pragma once

#include "agent/jvm/layout.h"

enum code_kind {
    CODE_NONE,
    CODE_INTERPRETER,
    CODE_ENTRY,    // by which native code has called Java
    CODE_COMPILED, // a method, or the wrapper of a native one
    CODE_STUB,
};

enum {
    CODE_MAX_NAME = 64
};

struct code {
    enum code_kind kind;
    // These are of the last two kinds only.
    uintptr_t blob, start;
    uintptr_t frame_size; // in bytes, with the return address; 0 if it has no fixed one
};

// A method and a place in it, as one of those that an instruction of compiled code belongs to.
struct scope {
    uintptr_t method;
    int bytecode;
    uint32_t outer; // the scope into which it is inlined, or 0
};

// The addresses that are reserved for the cache.
extern uintptr_t code_low, code_size;

// False if the JVM has not made its cache yet.
bool code_find_cache(void);
struct code code_at(uintptr_t pc);
// `name` has room for CODE_MAX_NAME bytes.
void code_name(const struct code *code, char *name);
bool code_is_named(const struct code *code, const char *part);
// The address from which on the code has its frame; 0 if it does not tell.
uintptr_t code_frame_complete(const struct code *code);
// Whether it lies past a compiled method's own instructions, where the JVM makes calls return to
// when it has deoptimized their frames.
bool code_is_appendix(const struct code *code, uintptr_t pc);
// The innermost scope of the instruction that ends at `pc`, or of the next that has one; else 0.
uint32_t code_find_scope(const struct code *code, uintptr_t pc);
// Scope 0 is the start of the compiled method.
struct scope code_read_scope(const struct code *code, uint32_t scope);
