#include "profile/inspection.h"

#include <errno.h>

#include "base/parallel.h"
#include "base/text.h"
#include "profile/gpu_modules.h"
#include "profile/module_search.h"
#include "profile/namesakes.h"
#include "profile/naming.h"

static struct error *add_modules(struct profile *profile, const char *path, bool decodes)
{
    SCOPED(elf_file) file = {0};
    int error = elf_file_open(&file, path);
    GElf_Ehdr header;
    if (error && error != ENOEXEC && error != EINVAL)
        return error_failure(
            "cannot read %s: %s; name a program, a shared library or an object file", path,
            strerror(error));
    // Debug links are looked for beside the real file.
    SCOPED_FREE char *real = realpath(path, NULL);
    bool is_fatbin = false;
    if (error == ENOEXEC)
        TRY(gpu_modules_add_fatbin(profile, real ? real : path, &is_fatbin));
    if (is_fatbin)
        return NULL;
    if (error || !gelf_getehdr(file.elf, &header))
        return error_failure(
            "%s is not a whole ELF file; name a program, a shared library or an object file", path);
    if (header.e_type == ET_CORE)
        return error_failure("%s is a core dump; name the program that it came from", path);
    if (header.e_machine == EM_CUDA)
        return gpu_modules_add_elf(profile, real ? real : path, &file);
    if (header.e_type == ET_REL)
        return error_failure("%s is a big-endian object file; link it, and inspect the result",
                             path);
    const struct instruction_set *set = instruction_set_of(&file);
    if (decodes && !set->decode)
        return error_failure("%s %s; 'sonde inspect functions' can list it", path,
                             set->why_undecoded);
    profile->host_architecture = set->name;
    profile_module(profile, string_base_name(real ? real : path), real ? real : path, &file.id);
    return gpu_modules_add_elf(profile, real ? real : path, &file);
}

static void add_paths(struct profile *profile, const struct module_frames *found)
{
    if (profile->modules.count == 1) {
        VECTOR_RESERVE(&profile->nodes, found->frames.count);
        VECTOR_RESERVE(&profile->sites, found->frames.count);
        VECTOR_RESERVE(&profile->costs, found->places.count);
    }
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

static void search_cubin(void *searches, size_t index)
{
    module_search_all((struct module_search *)searches + index);
}

// The host's code keeps all processors busy by itself, and each cubin one.
static struct error *search_modules(struct profile *profile, unsigned naming,
                                    batches_progress *progress, bool *has_code)
{
    size_t count = profile->modules.count, hosts = profile->host_architecture != NULL;
    SCOPED_FREE struct module_search *searches = NEW_ARRAY(struct module_search, count);
    for (uint32_t i = 0; i < count; i++)
        searches[i] = (struct module_search){profile, i, naming, i < hosts ? progress : NULL};
    if (hosts)
        module_search_all(searches);
    parallel_for(count - hosts, search_cubin, searches + hosts);
    struct error *error = NULL;
    // Kernels come first, since the CUDA runtime's many functions would fill the screen.
    for (size_t i = 0; i < count; i++) {
        struct module_search *search = &searches[(i + hosts) % count];
        if (search->module >= hosts && search->problem && !search->has_code && !error)
            error = error_failure("%s", search->problem);
        *has_code |= search->has_code;
        module_search_report(search);
        add_paths(profile, &search->found);
        module_frames_drop(&search->found);
    }
    return error;
}

struct error *inspection_load(struct profile *profile, const char *path, unsigned naming,
                              bool decodes, batches_progress *progress)
{
    TRY(add_modules(profile, path, decodes));
    profile->is_inspection = true;
    if (!profile->modules.count && profile->warnings.count) // it has only PTX
        return error_failure("%s", profile->warnings.items[0]);
    bool has_code = false;
    TRY(search_modules(profile, naming, progress, &has_code));
    if (!has_code)
        profile_warn(profile, "%s holds no code; it may be cut short, or only a debug file", path);
    if (!(naming & NAMING_LOOPS)) // loops differ by their addresses
        namesakes_qualify(profile);
    return NULL;
}
