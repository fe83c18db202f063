#include "profile/inspection.h"

#include <errno.h>

#include "base/text.h"
#include "profile/module_search.h"
#include "profile/naming.h"

static struct error *add_module(struct profile *profile, const char *path, bool decodes)
{
    SCOPED(elf_file) file = {0};
    int error = elf_file_open(&file, path);
    GElf_Ehdr header;
    if (error && error != ENOEXEC && error != EINVAL)
        return error_failure(
            "cannot read %s: %s; name a program, a shared library or an object file", path,
            strerror(error));
    if (error || !gelf_getehdr(file.elf, &header))
        return error_failure(
            "%s is not a whole ELF file; name a program, a shared library or an object file", path);
    if (header.e_type == ET_CORE)
        return error_failure("%s is a core dump; name the program that it came from", path);
    if (header.e_type == ET_REL)
        return error_failure(
            "%s is a 32-bit or big-endian object file; link it, and inspect the result", path);
    const struct instruction_set *set = instruction_set_of(&file);
    if (decodes && !set->decode)
        return error_failure("%s %s; 'sonde inspect functions' can list it", path,
                             set->why_undecoded);
    // Debug links are looked for beside the real file.
    SCOPED_FREE char *real = realpath(path, NULL);
    profile_module(profile, string_base_name(real ? real : path), real ? real : path, &file.id);
    return NULL;
}

static void add_paths(struct profile *profile, const struct module_frames *found)
{
    VECTOR_RESERVE(&profile->nodes, found->frames.count);
    VECTOR_RESERVE(&profile->sites, found->frames.count);
    VECTOR_RESERVE(&profile->costs, found->places.count);
    VECTOR_EACH(place, &found->places) {
        uint32_t node = NODE_ROOT;
        for (uint32_t i = place->first; i < place->first + place->count; i++) {
            *VECTOR_ADD(&profile->nodes) = (struct node){node, (uint32_t)profile->sites.count};
            *VECTOR_ADD(&profile->sites) = found->frames.items[i];
            node = (uint32_t)profile->nodes.count - 1;
        }
        *VECTOR_ADD(&profile->costs) = (struct cost){.node = node, .weight = 1};
    }
}

struct error *inspection_load(struct profile *profile, const char *path, unsigned naming,
                              bool decodes, batches_progress *progress)
{
    TRY(add_module(profile, path, decodes));
    profile->is_inspection = true;
    struct module_search search = {profile, 0, naming, progress};
    module_search_all(&search);
    module_search_report(&search);
    if (!search.has_code)
        profile_warn(profile, "%s holds no code; it may be cut short, or only a debug file", path);
    add_paths(profile, &search.found);
    module_frames_drop(&search.found);
    if (!(naming & NAMING_LOOPS)) // loops differ by their addresses
        profile_qualify_namesakes(profile);
    return NULL;
}
