#include "profile/named_frames.h"

#include <sys/param.h>

#include "base/text.h"
#include "profile/kernel.h"
#include "profile/naming.h"

static uint64_t hash_of(const struct record_named_frame *record)
{
    uint64_t hash = hash_pair(hash_pair(record->kind, record->distinction),
                              hash_pair(record->line, record->first_line));
    hash = XXH3_64bits_withSeed(record->function.chars, record->function.size, hash);
    return XXH3_64bits_withSeed(record->file.chars, record->file.size, hash);
}

static uint32_t find_special(const struct profile *profile, struct bytes name)
{
    for (uint32_t site = 0; site < SPECIAL_SITES; site++)
        if (bytes_are(name, profile->functions.items[site].name))
            return site;
    return name.size && *name.chars ? NONE : SITE_UNKNOWN;
}

static uint32_t find_module(struct profile *profile, const struct record_named_frame *record)
{
    struct module_id id = module_id_of(record->id.chars, record->id.size);
    SCOPED(text) given = {0};
    text_append(&given, record->module.chars, record->module.size);
    const char *path = *text_string(&given) ? given.chars : MODULE_UNKNOWN;
    return profile_named_module(profile, string_base_name(path), path, &id);
}

uint32_t named_frames_site(struct profile *profile, const struct record_named_frame *record)
{
    uint32_t site = find_special(profile, record->function);
    if (site != NONE)
        return site;
    site = record->kind == NAMED_KERNEL
               ? kernel_named_site(profile, hash_of(record))
               : profile_site(profile, find_module(profile, record), hash_of(record));
    struct named_frame frame = {.address = profile->sites.items[site].address,
                                .kind = record->kind < NAMED_KINDS ? (enum named_kind)record->kind
                                                                   : NAMED_CALL,
                                .distinction = record->distinction};
    if (named_frames_find(&profile->named, frame.address))
        return site;
    frame.function = arena_copy(&profile->arena, record->function.chars, record->function.size);
    if (record->file.size && record->line && record->line <= INT32_MAX) {
        frame.source.file = arena_copy(&profile->arena, record->file.chars, record->file.size);
        frame.source.line = (uint32_t)record->line;
        frame.first_line = record->first_line <= INT32_MAX ? (uint32_t)record->first_line : 0;
    }
    named_frames_add(&profile->named, &frame);
    return site;
}

void named_frames_add(struct named_frames *frames, const struct named_frame *frame)
{
    uint32_t fresh = (uint32_t)frames->each.count;
    if (map_intern(&frames->index, 0, frame->address, fresh) == fresh)
        *VECTOR_ADD(&frames->each) = *frame;
}

const struct named_frame *named_frames_find(const struct named_frames *frames, uint64_t address)
{
    uint32_t index = map_find(&frames->index, 0, address);
    return index < frames->each.count ? &frames->each.items[index] : NULL;
}

static uint32_t find_function(struct profile *profile, struct map *functions, uint32_t module,
                              const struct named_frame *frame)
{
    uint32_t index =
        map_intern(functions, module, function_key(frame->function, frame->distinction),
                   (uint32_t)profile->functions.count);
    if (index == profile->functions.count)
        *VECTOR_ADD(&profile->functions) = (struct function){.name = frame->function,
                                                             .module = module,
                                                             .distinction = frame->distinction,
                                                             .is_only_inlined = true};
    struct function *function = &profile->functions.items[index];
    function->is_only_inlined &= frame->kind == NAMED_INLINE;
    if (frame->first_line && !function->source.file) {
        function->source = (struct source_line){frame->source.file, frame->first_line};
        function->unit = frame->distinction ? string_base_name(frame->source.file) : NULL;
    }
    return index;
}

static bool is_inlined(const struct named_frame *frame)
{
    return frame->kind == NAMED_INLINE || frame->kind == NAMED_JAVA_INLINE;
}

void named_frames_name_sites(struct profile *profile, unsigned naming)
{
    SCOPED(map) functions = {0};
    VECTOR_EACH(site, &profile->sites) {
        const struct named_frame *frame = profile_module_is_named(profile, site->module)
                                              ? named_frames_find(&profile->named, site->address)
                                              : NULL;
        if (!frame || (is_inlined(frame) && !(naming & NAMING_INLINED)))
            continue;
        // A JVM inlines a call at one time and not at another, so both must be one node.
        site->kind = frame->kind == NAMED_INLINE ? SITE_INLINE : SITE_CALL;
        site->is_java = frame->kind == NAMED_JAVA || frame->kind == NAMED_JAVA_INLINE;
        site->function = find_function(profile, &functions, site->module, frame);
        site->source = frame->source;
    }
}

void named_frames_drop(struct named_frames *frames)
{
    VECTOR_FREE(&frames->each);
    map_drop(&frames->index);
}
