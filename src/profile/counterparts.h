// Which modules, functions, loops and lines of several runs are the same, though the binaries were
// rebuilt in between. docs/comparing.md gives the rules.
#pragma once

#include "profile/catalogue.h"
#include "profile/moved_lines.h"

struct counterpart_run {
    const struct profile *profile;
    uint32_t *modules, *functions, *loops; // the number of each, which is the same in all runs
    uint64_t *builds;                      // of each module
    struct code_lines lines;
    struct map symbols; // by module, and name and unit; filled a module at a time
};

struct counterparts {
    size_t count;
    struct counterpart_run *runs;
    VECTOR(struct member) modules; // the first of each number
    VECTOR(bool) is_rebuilt;       // by that number: its runs have several builds
    struct catalogue functions, loops;
    bool has_unknown_module; // so functions are also paired by their names alone
};

// The profiles must be named alike, with lines, and outlive the result.
struct counterparts counterparts_find(struct profile *const *profiles, size_t count);
// A line in the code of a run's function, as the first run that has the function knows it. The
// result has no file if the line is not there.
struct source_line counterparts_line(struct counterparts *all, struct member function,
                                     struct source_line place);
// The same as a key, which is also good for a line that is not there.
uint64_t counterparts_line_key(struct counterparts *all, struct member function,
                               struct source_line place);
// Whether the addresses in a function's module differ between the runs.
bool counterparts_is_rebuilt(const struct counterparts *all, struct member function);
void counterparts_drop(struct counterparts *all);

// The steps of `counterparts_find`, for one run.
void counterparts_join_modules(struct counterparts *all, uint32_t run);
void counterparts_join_functions(struct counterparts *all, uint32_t run);
void counterparts_join_loops(struct counterparts *all, uint32_t run);

// Whether it is known only by its address, as in "libz.so.1+0xaa60". Gives that part of the name.
const char *counterparts_offset(const struct profile *profile, const struct function *function);

static inline const struct function *counterparts_function(const struct counterparts *all,
                                                           struct member function)
{
    return &all->runs[function.run].profile->functions.items[function.index];
}

// The function as the first run that has it knows it.
static inline struct member counterparts_first(const struct counterparts *all,
                                               struct member function)
{
    return all->functions.entries.items[all->runs[function.run].functions[function.index]];
}

// 0 for what is in no module.
static inline uint64_t counterparts_build(const struct counterparts *all, struct member function)
{
    uint32_t module = counterparts_function(all, function)->module;
    return module == NONE ? 0 : all->runs[function.run].builds[module];
}
