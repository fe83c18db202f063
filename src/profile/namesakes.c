#include "profile/namesakes.h"

#include <inttypes.h>

#include "base/hash.h"

enum trait {
    TRAIT_NAME,
    TRAIT_UNIT,
    TRAIT_ENTRY,
    TRAITS
};

// Functions have the same key if they agree in their name, their module's name and this trait.
static uint64_t key_of(const struct profile *profile, const struct function *function,
                       enum trait trait)
{
    const char *parts[] = {function->name, profile_module_name(profile, function->module),
                           trait == TRAIT_UNIT && function->unit ? function->unit : ""};
    uint64_t key = trait == TRAIT_ENTRY ? function->entry : 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), key);
    return key;
}

// Namesakes are told apart by their source file, else by their address. Those of two builds of one
// module may agree in both, and are numbered.
void namesakes_qualify(struct profile *profile)
{
    size_t count = profile->functions.count;
    SCOPED(map) firsts = {0};
    SCOPED_FREE bool *is_shared = NEW_ARRAY(bool, count *TRAITS);
    for (uint32_t i = SPECIAL_SITES; i < count; i++) {
        for (enum trait trait = TRAIT_NAME; trait < TRAITS; trait++) {
            size_t first =
                map_intern(&firsts, trait, key_of(profile, &profile->functions.items[i], trait), i);
            if (first != i)
                is_shared[first * TRAITS + trait] = is_shared[i * TRAITS + trait] = true;
        }
    }
    SCOPED_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, count);
    for (size_t i = SPECIAL_SITES; i < count; i++) {
        struct function *function = &profile->functions.items[i];
        const bool *shares = &is_shared[i * TRAITS];
        if (!shares[TRAIT_NAME])
            continue;
        uint32_t first = map_find(&firsts, TRAIT_NAME, key_of(profile, function, TRAIT_NAME));
        if (function->unit && !shares[TRAIT_UNIT])
            function->qualifier = function->unit;
        else if (function->entry && !shares[TRAIT_ENTRY])
            function->qualifier = arena_format(&profile->arena, "0x%" PRIx64, function->entry);
        else
            function->qualifier = arena_format(&profile->arena, "%" PRIu32, ++numbers[first]);
    }
}
