#include "profile/frames_join.h"

struct join {
    struct module_frames whole;
    struct map functions; // by name and distinction
    struct map compiled;  // by the key of their inlined copies
    struct map loops;     // by address
};

static uint32_t join_function(struct join *join, const struct function *function)
{
    uint32_t fresh = (uint32_t)join->whole.functions.count;
    uint64_t key = function_key(function->name, function->distinction);
    uint32_t index = function->is_only_inlined ? map_find(&join->compiled, 0, key) : NONE;
    index =
        map_intern(&join->functions, function->is_only_inlined, key, index == NONE ? fresh : index);
    if (index == fresh)
        *VECTOR_ADD(&join->whole.functions) = *function;
    if (function->inlined_key)
        map_intern(&join->compiled, 0, function->inlined_key, index);
    // Other units may have inlined it, though its own has not.
    if (!function->is_only_inlined && !function->unit)
        map_intern(&join->compiled, 0, function_key(function->name, 0), index);
    return index;
}

static void join_part(struct join *join, const struct module_frames *part)
{
    struct module_frames *whole = &join->whole;
    SCOPED_FREE uint32_t *functions = NEW_ARRAY(uint32_t, part->functions.count);
    for (size_t i = 0; i < part->functions.count; i++)
        functions[i] = join_function(join, &part->functions.items[i]);
    SCOPED_FREE uint32_t *loops = NEW_ARRAY(uint32_t, part->loops.count);
    for (size_t i = 0; i < part->loops.count; i++) {
        struct code_loop loop = part->loops.items[i];
        loop.function = functions[loop.function];
        loops[i] = map_intern(&join->loops, loop.depth, loop.address, (uint32_t)whole->loops.count);
        if (loops[i] == whole->loops.count)
            *VECTOR_ADD(&whole->loops) = loop;
    }
    VECTOR_EACH(place, &part->places) {
        place->first += (uint32_t)whole->frames.count;
        *VECTOR_ADD(&whole->places) = *place;
    }
    VECTOR_EACH(frame, &part->frames) {
        frame->function = functions[frame->function];
        frame->loop = frame->kind == SITE_LOOP ? loops[frame->loop] : 0;
        *VECTOR_ADD(&whole->frames) = *frame;
    }
}

static void reserve(struct module_frames *whole, const struct module_frames *parts, size_t count)
{
    size_t places = 0, frames = 0, functions = 0, loops = 0;
    for (size_t i = 0; i < count; i++) {
        places += parts[i].places.count;
        frames += parts[i].frames.count;
        functions += parts[i].functions.count;
        loops += parts[i].loops.count;
    }
    VECTOR_RESERVE(&whole->places, places);
    VECTOR_RESERVE(&whole->frames, frames);
    VECTOR_RESERVE(&whole->functions, functions);
    VECTOR_RESERVE(&whole->loops, loops);
}

struct module_frames frames_join(struct module_frames *parts, size_t count)
{
    struct join join = {0};
    reserve(&join.whole, parts, count);
    map_reserve(&join.loops, join.whole.loops.capacity);
    // All compiled functions come first, so that inlined calls can find them.
    for (size_t i = 0; i < count; i++)
        VECTOR_EACH(function, &parts[i].functions)
            if (!function->is_only_inlined)
                join_function(&join, function);
    for (size_t i = 0; i < count; i++) {
        join_part(&join, &parts[i]);
        module_frames_drop(&parts[i]);
    }
    map_drop(&join.functions);
    map_drop(&join.compiled);
    map_drop(&join.loops);
    return join.whole;
}

void frames_join_profile(struct profile *profile, struct module_frames *found)
{
    uint32_t functions = (uint32_t)profile->functions.count, loops = (uint32_t)profile->loops.count;
    VECTOR_EACH(function, &found->functions)
        *VECTOR_ADD(&profile->functions) = *function;
    VECTOR_EACH(loop, &found->loops) {
        loop->function += functions;
        *VECTOR_ADD(&profile->loops) = *loop;
    }
    VECTOR_EACH(frame, &found->frames) {
        frame->function += functions;
        frame->loop += loops;
    }
}
