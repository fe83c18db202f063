#include "binary/names.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "binary/cxx_demangle.h"

static const char *const clone_suffixes[] = {".cold",  ".part",        ".isra",       ".constprop",
                                             ".clone", ".specialized", ".localalias", NULL};
static const char *const private_suffixes[] = {".lto_priv", ".llvm", ".__uniq", NULL};

enum source_language name_source_language(const char *path)
{
    static const char *const endings[][16] = {[SOURCE_C] = {".c", ".cc", ".cpp", ".cxx", ".c++",
                                                            ".cu", ".cuh", ".h", ".hh", ".hpp",
                                                            ".hxx", ".tcc", ".tpp", ".ipp", ".inl"},
                                              [SOURCE_FORTRAN] = {".f90", ".f95", ".f03", ".f08"},
                                              [SOURCE_FIXED_FORTRAN] = {".f", ".for", ".f77"}};
    const char *ending = strrchr(path, '.');
    for (size_t language = 0; ending && language < COUNT_OF(endings); language++)
        for (const char *const *known = endings[language]; *known; known++)
            if (strcasecmp(ending, *known) == 0)
                return (enum source_language)language;
    return SOURCE_OTHER;
}

// The length less a final ".123".
static size_t without_number(const char *symbol, size_t length)
{
    size_t end = length;
    while (end && isdigit((unsigned char)symbol[end - 1]))
        end--;
    return end > 1 && end < length && symbol[end - 1] == '.' ? end - 1 : length;
}

static size_t without_suffix(const char *symbol, size_t length, const char *const *suffixes)
{
    size_t end = without_number(symbol, length);
    for (; *suffixes; suffixes++) {
        size_t size = strlen(*suffixes);
        if (end > size && memcmp(symbol + end - size, *suffixes, size) == 0)
            return end - size;
    }
    return length;
}

size_t name_origin_length(const char *symbol, bool *is_clone)
{
    size_t whole = strcspn(symbol, "@"), length = whole;
    for (;;) {
        size_t plain = without_suffix(symbol, length, private_suffixes);
        size_t origin = without_suffix(symbol, plain, clone_suffixes);
        if (origin == plain)
            break;
        length = origin;
    }
    *is_clone = length < whole;
    return length;
}

size_t name_source_length(const char *symbol, size_t origin_length)
{
    size_t shorter;
    while ((shorter = without_suffix(symbol, origin_length, private_suffixes)) < origin_length)
        origin_length = shorter;
    return origin_length;
}

bool name_is_unique(const char *symbol)
{
    // C++ marks internal linkage with an L before a name's length, or an anonymous namespace.
    if (!string_starts_with(symbol, "_Z") || strstr(symbol, "_GLOBAL__N"))
        return false;
    for (const char *at = symbol; (at = strchr(at, 'L')); at++)
        if (isdigit((unsigned char)at[1]))
            return false;
    return true;
}

static bool is_fortran_word(const char *start, const char *end)
{
    size_t length = (size_t)(end - start);
    return end > start && islower((unsigned char)*start) &&
           strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789_.") >= length;
}

// PREFIX module SEPARATOR procedure ENDING
static char *demangle_module_procedure(const char *name, const char *prefix, const char *separator,
                                       const char *ending)
{
    if (!string_starts_with(name, prefix) || !string_ends_with(name, ending))
        return NULL;
    const char *module = name + strlen(prefix), *middle = strstr(module, separator);
    if (!middle || !is_fortran_word(module, middle))
        return NULL;
    const char *procedure = middle + strlen(separator);
    if (strlen(procedure) <= strlen(ending))
        return NULL;
    return string_format("%.*s::%.*s", (int)(middle - module), module,
                         (int)(strlen(procedure) - strlen(ending)), procedure);
}

static char *demangle_fortran(const char *name, bool in_fortran_module)
{
    char *readable = demangle_module_procedure(name, "__", "_MOD_", ""); // GNU
    if (!readable)
        readable = demangle_module_procedure(name, "_QM", "P", ""); // LLVM
    if (!readable && string_starts_with(name, "_QP"))
        readable = string_copy(name + strlen("_QP"));
    if (!readable && in_fortran_module)
        readable = demangle_module_procedure(name, "", "_mp_", "_"); // Intel
    size_t length = strlen(name);
    if (readable || !in_fortran_module || !is_fortran_word(name, name + length))
        return readable;
    if (name[length - 1] == '_' && !string_ends_with(name, "__")) // an external procedure
        return string_format("%.*s", (int)length - 1, name);
    length = without_number(name, length); // an internal one
    return memchr(name, '.', length) ? NULL : string_format("%.*s", (int)length, name);
}

char *name_demangle(const char *symbol, size_t length, bool in_fortran_module)
{
    char *name = string_format("%.*s", (int)length, symbol);
    // Only names with a prefix: to the demangler "f" is the type float. Rust's older names are
    // valid C++ ones, so it is asked first.
    bool is_cpp = string_starts_with(name, "_Z");
    char *readable = is_cpp || string_starts_with(name, "_R") ? rust_demangle(name, 0) : NULL;
    if (!readable)
        readable = is_cpp ? cxx_demangle(name) : demangle_fortran(name, in_fortran_module);
    if (!readable)
        return name;
    free(name);
    return readable;
}

bool name_is_outlined(const char *symbol, size_t length, size_t *holder_length)
{
    static const char *const marks[] = {"._omp_fn.", ".omp_outlined", ".omp_task_entry"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *found = memmem(symbol, length, marks[i], strlen(marks[i]));
        if (found) {
            *holder_length = (size_t)(found - symbol);
            return true;
        }
    }
    return false;
}

char *name_lambda_by_line(const char *demangled, unsigned line)
{
    const char *start = demangled, *found = NULL;
    int depth = 0;
    for (const char *at = demangled; *at; at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (depth || (*at != '$' && *at != ':'))
            continue;
        if (string_starts_with(at, "$_") &&
            string_starts_with(at + 2 + strspn(at + 2, "0123456789"), "::operator()"))
            found = at;
        else if (found && string_starts_with(at, "::") && !string_starts_with(at, "::operator()"))
            found = NULL; // something local to the lambda
    }
    if (string_starts_with(start, "auto ")) // what a generic one returns
        start += strlen("auto ");
    return found && line ? string_format("%.*s{lambda:%u}", (int)(found - start), start, line)
                         : NULL;
}
