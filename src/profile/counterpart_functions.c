// Pairs the functions of a run with those of earlier ones.
#include <math.h>

#include "base/text.h"
#include "profile/counterparts.h"

// Names with a line in them come late, when it is known how far their neighbours have moved.
enum {
    BY_NAME_AND_UNIT,
    BY_NAME,
    BY_STEM_AND_UNIT,
    BY_STEM,
    BY_NAME_ALONE, // where one side does not know the module
    PASSES
};

static uint64_t hash_of(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

// A module's name is part of those of its nameless functions, and may differ.
static const char *own_name(const struct counterparts *all, struct member item)
{
    const struct function *function = counterparts_function(all, item);
    const char *offset = counterparts_offset(all->runs[item.run].profile, function);
    return offset ? offset : function->name;
}

static uint64_t exact(void *context, struct member item)
{
    const struct function *function = counterparts_function(context, item);
    return hash_pair(counterparts_build(context, item),
                     function->inlined_key
                         ? function->inlined_key
                         : function_key(own_name(context, item), function->distinction));
}

static uint32_t line_of(const struct function *function)
{
    uint32_t line;
    moved_lines_stem(function->name, &line);
    return line ? line : function->source.line;
}

static struct likeness describe(void *context, struct member item, unsigned pass)
{
    const struct counterparts *all = context;
    const struct function *function = counterparts_function(all, item);
    if (pass == BY_NAME_ALONE)
        return (struct likeness){function->module == NONE ? 0 : hash_of(function->name) | 1};
    uint32_t line;
    uint64_t key = moved_lines_stem(own_name(all, item), &line);
    if (function->module == NONE || (line != 0) != (pass >= BY_STEM_AND_UNIT))
        return (struct likeness){0};
    key = hash_pair(key, all->runs[item.run].modules[function->module]);
    if (pass == BY_NAME_AND_UNIT || pass == BY_STEM_AND_UNIT)
        key = hash_pair(key, hash_of(function->unit));
    // The linker keeps the order of files, and in a file the compiler may not keep that of lines.
    return (struct likeness){key | 1, line              ? line
                                      : function->entry ? function->entry
                                                        : function->source.line};
}

static uint64_t symbol_key(const char *name, const char *unit)
{
    return hash_pair(moved_lines_stem(name, NULL), hash_of(unit));
}

// Whether the module of `other` has a function with the name and the unit of `function`, though it
// had no samples. An inlined one leaves no symbol, so there it is enough that the unit is known.
static bool is_also_in(struct counterparts *all, const struct function *function,
                       struct member other)
{
    struct counterpart_run *run = &all->runs[other.run];
    uint32_t module = counterparts_function(all, other)->module;
    if (map_find(&run->symbols, module, 0) == NONE) {
        map_intern(&run->symbols, module, 0, 0);
        struct binary *binary = open_modules_get(&run->lines.open, run->profile, module)->binary;
        struct piece piece;
        for (size_t i = 0; binary_symbol_piece(binary, i, &piece); i++) {
            struct code_name name = binary_name(binary, piece.start);
            map_intern(&run->symbols, module, symbol_key(name.function, name.unit), 0);
            map_intern(&run->symbols, module, symbol_key("", name.unit), 0);
        }
        VECTOR_EACH(each, &run->profile->functions)
            if (each->module == module)
                map_intern(&run->symbols, module, symbol_key("", each->unit), 0);
    }
    return map_find(&run->symbols, module,
                    symbol_key(function->is_only_inlined ? "" : function->name, function->unit)) !=
           NONE;
}

// How far the nearest function above `item` that is paired has moved.
static double shift_above(const struct counterparts *all, struct member item)
{
    const struct counterpart_run *run = &all->runs[item.run];
    const struct function *function = counterparts_function(all, item);
    uint32_t nearest = 0, line = line_of(function);
    double shift = 0;
    for (uint32_t i = 0; function->source.file && i < run->profile->functions.count; i++) {
        struct source_line start = run->profile->functions.items[i].source;
        if (run->functions[i] == NONE || start.line > line || start.line <= nearest ||
            !start.file || strcmp(start.file, function->source.file) != 0)
            continue;
        nearest = start.line;
        struct member first = counterparts_first(all, (struct member){item.run, i});
        shift = (double)counterparts_function(all, first)->source.line - start.line;
    }
    return shift;
}

// Builds may be in other directories, so the ends of paths are what tells.
static size_t shared_directories(const char *a, const char *b)
{
    size_t i = a ? strlen(a) : 0, j = b ? strlen(b) : 0, shared = 0;
    for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
        shared += a[i - 1] == '/';
    return shared;
}

static bool lacks_module(const struct counterparts *all, struct member item)
{
    const struct profile *profile = all->runs[item.run].profile;
    return module_is_unknown(&profile->modules.items[counterparts_function(all, item)->module]);
}

static double distance(void *context, struct member known, struct member item)
{
    struct counterparts *all = context;
    const struct function *a = counterparts_function(all, known),
                          *b = counterparts_function(all, item);
    if (all->runs[known.run].modules[a->module] != all->runs[item.run].modules[b->module])
        return lacks_module(all, known) || lacks_module(all, item) ? 0 : -1;
    // Whether a function is known by its symbol or by its inlined copies depends on the samples.
    if (counterparts_build(all, known) == counterparts_build(all, item))
        return a->is_only_inlined != b->is_only_inlined && !a->unit && !b->unit ? 0 : -1;
    // It may have moved to another file, unless either build has both.
    if (a->unit && b->unit && strcmp(a->unit, b->unit) != 0 &&
        (is_also_in(all, a, item) || is_also_in(all, b, known)))
        return -1;
    uint32_t line;
    moved_lines_stem(b->name, &line);
    if (line)
        return fabs(line + shift_above(all, item) - line_of(a));
    double lines = fabs((double)a->source.line - b->source.line);
    return 1e6 / (double)(1 + shared_directories(a->source.file, b->source.file)) + lines +
           fabs((double)a->entry - (double)b->entry) / 1e9;
}

void counterparts_join_functions(struct counterparts *all, uint32_t run)
{
    const struct counterpart_run *own = &all->runs[run];
    catalogue_join(&all->functions,
                   &(struct matcher){all, all->has_unknown_module ? PASSES : BY_NAME_ALONE, exact,
                                     describe, distance},
                   run, own->functions, own->profile->functions.count);
}
