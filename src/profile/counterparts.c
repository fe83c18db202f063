#include "profile/counterparts.h"

#include "base/text.h"

struct counterparts counterparts_find(struct profile *const *profiles, size_t count)
{
    struct counterparts all = {count, NEW_ARRAY(struct counterpart_run, count)};
    for (uint32_t run = 0; run < count; run++) {
        const struct profile *profile = profiles[run];
        all.runs[run] =
            (struct counterpart_run){.profile = profile,
                                     .modules = NEW_ARRAY(uint32_t, profile->modules.count),
                                     .functions = NEW_ARRAY(uint32_t, profile->functions.count),
                                     .loops = NEW_ARRAY(uint32_t, profile->loops.count),
                                     .builds = NEW_ARRAY(uint64_t, profile->modules.count),
                                     .lines = {.profile = profile}};
        VECTOR_EACH(module, &profile->modules)
            all.has_unknown_module |= module_is_unknown(module);
        counterparts_join_modules(&all, run);
        counterparts_join_functions(&all, run);
        counterparts_join_loops(&all, run);
    }
    return all;
}

const char *counterparts_offset(const struct profile *profile, const struct function *function)
{
    const char *module = profile_module_name(profile, function->module);
    if (!module || !string_starts_with(function->name, module))
        return NULL;
    const char *rest = function->name + strlen(module);
    return string_starts_with(rest, "+0x") ? rest : NULL;
}

static bool is_named(const struct counterparts *all, struct member function)
{
    return profile_module_is_named(all->runs[function.run].profile,
                                   counterparts_function(all, function)->module);
}

struct source_line counterparts_line(struct counterparts *all, struct member function,
                                     struct source_line place)
{
    struct member first = counterparts_first(all, function);
    if (!place.file || !place.line || is_named(all, first) || is_named(all, function) ||
        counterparts_build(all, first) == counterparts_build(all, function))
        return place;
    return moved_lines_find(&all->runs[function.run].lines, function.index,
                            &all->runs[first.run].lines, first.index, place);
}

uint64_t counterparts_line_key(struct counterparts *all, struct member function,
                               struct source_line place)
{
    if (!place.file || !place.line)
        return 0;
    struct source_line moved = counterparts_line(all, function, place);
    uint64_t build = moved.file ? 0 : counterparts_build(all, function);
    moved = moved.file ? moved : place;
    const char *name = string_base_name(moved.file);
    return hash_pair(XXH3_64bits_withSeed(name, strlen(name), build), moved.line);
}

bool counterparts_is_rebuilt(const struct counterparts *all, struct member function)
{
    uint32_t module = counterparts_function(all, function)->module;
    return module != NONE && all->is_rebuilt.items[all->runs[function.run].modules[module]];
}

void counterparts_drop(struct counterparts *all)
{
    for (struct counterpart_run *run = all->runs; run && run < all->runs + all->count; run++) {
        free(run->modules);
        free(run->functions);
        free(run->loops);
        free(run->builds);
        map_drop(&run->symbols);
        code_lines_drop(&run->lines);
    }
    free(all->runs);
    VECTOR_FREE(&all->modules);
    VECTOR_FREE(&all->is_rebuilt);
    catalogue_drop(&all->functions);
    catalogue_drop(&all->loops);
}
