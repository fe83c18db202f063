// Turns a symbol into the name that its author wrote.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum source_language {
    SOURCE_OTHER,
    SOURCE_C, // or C++
    SOURCE_FORTRAN,
    SOURCE_FIXED_FORTRAN,
};

// By the ending of a source file's name.
enum source_language name_source_language(const char *path);
// The length of the symbol that `symbol` was cloned from, as "f" is of "f.part.0.cold". Any
// version is left out too.
size_t name_origin_length(const char *symbol, bool *is_clone);
// The same, less any suffix by which link-time optimization keeps private functions apart.
size_t name_source_length(const char *symbol, size_t origin_length);
// Whether the language says that every function of this name is the same one.
bool name_is_unique(const char *symbol);
// Demangles the first `length` bytes; the caller frees the result. Fortran's plainest names look
// like C's, so they are changed only if `in_fortran_module`.
char *name_demangle(const char *symbol, size_t length, bool in_fortran_module);
// Whether the first `length` bytes name the body of an OpenMP construct. `*holder_length` is then
// that of the symbol of the function that holds it, or 0 if the name does not say.
bool name_is_outlined(const char *symbol, size_t length, size_t *holder_length);
// Clang calls a lambda "f()::$_0::operator()() const". Gives "f()::{lambda:LINE}" for that, which
// the caller frees, and NULL for other names.
char *name_lambda_by_line(const char *demangled, unsigned line);
