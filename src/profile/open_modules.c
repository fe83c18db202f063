#include "profile/open_modules.h"

#include "profile/naming.h"

struct structure *open_modules_get(struct open_modules *open, const struct profile *profile,
                                   uint32_t module)
{
    while (open->each.count < profile->modules.count)
        (void)VECTOR_ADD(&open->each);
    struct structure *structure = &open->each.items[module];
    if (!structure->binary)
        *structure = structure_of(
            profile_open_module(profile, &profile->modules.items[module], &open->arena));
    return structure;
}

void open_modules_drop(struct open_modules *open)
{
    VECTOR_EACH(structure, &open->each) {
        if (structure->binary)
            binary_close(structure->binary);
        structure_drop(structure);
    }
    VECTOR_FREE(&open->each);
    arena_deinit(&open->arena);
}
