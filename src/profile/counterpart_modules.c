// Pairs the modules of a run with those of earlier ones.
#include "base/text.h"
#include "profile/counterparts.h"

// Why two modules are the same, best first.
enum reason {
    SAME_NAME_AND_BUILD,
    SAME_NAME,
    SAME_BUILD,
    SAME_LIBRARY, // in another version
    SAME_FUNCTIONS,
    SAME_PROCESS, // both are its executable
    REASONS
};

static const struct module *module_of(const struct counterparts *all, struct member module)
{
    return &all->runs[module.run].profile->modules.items[module.index];
}

static bool is_same_library(const char *a, const char *b)
{
    const char *end = strstr(a, ".so");
    return end && strncmp(a, b, (size_t)(end - a) + strlen(".so")) == 0;
}

// Half of the functions that were sampled in one must be in the other. Every program has `main`.
static bool share_functions(const struct counterparts *all, const struct member pair[2])
{
    SCOPED(map) names = {0};
    size_t counts[2] = {0}, shared = 0;
    for (uint32_t side = 0; side < 2; side++) {
        VECTOR_EACH(function, &all->runs[pair[side].run].profile->functions) {
            if (function->module != pair[side].index || function->is_only_inlined ||
                strcmp(function->name, "main") == 0 || strcmp(function->name, "_start") == 0 ||
                string_ends_with(function->name, "@plt"))
                continue;
            counts[side]++;
            shared += map_intern(&names, 0, moved_lines_stem(function->name, NULL), side) != side;
        }
    }
    return shared && (2 * shared >= counts[0] || 2 * shared >= counts[1]);
}

// The first process that it is the executable of, or NONE.
static uint32_t find_process(const struct counterparts *all, struct member module)
{
    const struct profile *profile = all->runs[module.run].profile;
    VECTOR_EACH(process, &profile->processes)
        if (process->name && strcmp(process->name, module_of(all, module)->name) == 0)
            return (uint32_t)(process - profile->processes.items);
    return NONE;
}

static bool holds(const struct counterparts *all, const struct member pair[2], enum reason reason)
{
    const struct module *a = module_of(all, pair[0]), *b = module_of(all, pair[1]);
    switch (reason) {
    case SAME_NAME_AND_BUILD:
        return strcmp(a->name, b->name) == 0 && module_id_equal(&a->id, &b->id);
    case SAME_NAME:
        return strcmp(a->name, b->name) == 0;
    case SAME_BUILD:
        return a->id.size && module_id_equal(&a->id, &b->id);
    case SAME_LIBRARY:
        return is_same_library(a->name, b->name);
    case SAME_FUNCTIONS:
        return !module_is_unknown(a) && !module_is_unknown(b) && share_functions(all, pair);
    default:
        return find_process(all, pair[0]) != NONE &&
               find_process(all, pair[0]) == find_process(all, pair[1]);
    }
}

static void pair_for_reason(struct counterparts *all, uint32_t run, bool *is_taken,
                            enum reason reason)
{
    uint32_t *numbers = all->runs[run].modules;
    for (uint32_t i = 0; i < all->runs[run].profile->modules.count; i++) {
        for (uint32_t earlier = 0; numbers[i] == NONE && earlier < run; earlier++) {
            const struct counterpart_run *other = &all->runs[earlier];
            for (uint32_t j = 0; numbers[i] == NONE && j < other->profile->modules.count; j++) {
                if (is_taken[other->modules[j]] ||
                    !holds(all, (struct member[]){{earlier, j}, {run, i}}, reason))
                    continue;
                numbers[i] = other->modules[j];
                is_taken[numbers[i]] = true;
            }
        }
    }
}

void counterparts_join_modules(struct counterparts *all, uint32_t run)
{
    struct counterpart_run *own = &all->runs[run];
    size_t count = own->profile->modules.count;
    SCOPED_FREE bool *is_taken = NEW_ARRAY(bool, all->modules.count);
    for (size_t i = 0; i < count; i++)
        own->modules[i] = NONE;
    for (enum reason reason = SAME_NAME_AND_BUILD; reason < REASONS; reason++)
        pair_for_reason(all, run, is_taken, reason);
    for (uint32_t i = 0; i < count; i++) {
        if (own->modules[i] == NONE) {
            own->modules[i] = (uint32_t)all->modules.count;
            *VECTOR_ADD(&all->modules) = (struct member){run, i};
            (void)VECTOR_ADD(&all->is_rebuilt);
        }
        // A hash of the code stays the same when lines move.
        const struct module *module = &own->profile->modules.items[i];
        uint64_t version = module->id.from_content ? module->written : 0;
        if (module->is_named) // so its functions are paired by their names
            version = run + UINT64_C(1);
        own->builds[i] = XXH3_64bits_withSeed(module->id.bytes, module->id.size,
                                              hash_pair(own->modules[i], version));
        struct member first = all->modules.items[own->modules[i]];
        all->is_rebuilt.items[own->modules[i]] |=
            all->runs[first.run].builds[first.index] != own->builds[i];
    }
}
