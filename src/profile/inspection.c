#include "profile/inspection.h"

#include <errno.h>

#include "base/text.h"
#include "binary/elf_file.h"
#include "profile/frames_join.h"
#include "profile/naming.h"

static struct error *add_module(struct profile *profile, const char *path)
{
    SCOPED(elf_file) file = {0};
    int error = elf_file_open(&file, path);
    GElf_Ehdr header;
    if (error && error != ENOEXEC && error != EINVAL)
        return error_failure("cannot read %s: %s; name a program or a shared library", path,
                             strerror(error));
    if (error || !gelf_getehdr(file.elf, &header))
        return error_failure("%s is not a whole ELF file; name a program or a shared library",
                             path);
    if (header.e_machine != EM_X86_64)
        return error_failure("%s is for another processor; only x86-64 can be inspected", path);
    if (header.e_type == ET_REL)
        return error_failure("%s is an object file; link it, and inspect the result", path);
    // Debug links are looked for beside the real file.
    SCOPED_FREE char *real = realpath(path, NULL);
    profile_module(profile, string_base_name(real ? real : path), real ? real : path, &file.id);
    return NULL;
}

static void adopt(struct profile *profile, struct module_frames *found)
{
    frames_join_profile(profile, found);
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
                              module_progress *progress)
{
    TRY(add_module(profile, path));
    profile->is_inspection = true;
    struct module *module = profile->modules.items;
    struct binary *binary = profile_open_module(profile, module, &module->names);
    module->written = binary_written(binary);
    SCOPED(module_frames) found = {0};
    module_search_all(&(struct module_search){binary, 0, naming, &module->names, progress}, &found);
    const char *problem = binary_any_problem(binary);
    if (problem)
        profile_warn(profile, "%s", problem);
    if (!binary_next_section(binary, 0).end)
        profile_warn(profile, "%s holds no code; it may be cut short, or only a debug file", path);
    binary_close(binary);
    adopt(profile, &found);
    if (!(naming & NAMING_LOOPS)) // loops differ by their addresses
        profile_qualify_namesakes(profile);
    return NULL;
}
