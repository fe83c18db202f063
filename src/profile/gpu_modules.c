#include "profile/gpu_modules.h"

#include <inttypes.h>

#include "base/text.h"
#include "binary/cuda/cubin.h"

static void add_cubin(struct profile *profile, const char *path, const struct fatbin_entry *entry,
                      uint64_t base)
{
    struct cubin *cubin = arena_alloc(&profile->arena, sizeof *cubin);
    *cubin = (struct cubin){*entry, base,
                            arena_format(&profile->arena, "sm_%" PRIu32 "%.1s", entry->architecture,
                                         (char[]){entry->variant, 0})};
    struct module_id id = {.size = sizeof base};
    memcpy(id.bytes, &base, sizeof base);
    SCOPED_FREE char *name = string_format("%s:%s", string_base_name(path), cubin->architecture);
    uint32_t module = profile_module(profile, name, path, &id);
    profile->modules.items[module].cubin = cubin;
    profile->has_gpu_code = true;
}

// PTX beside a cubin for the same GPU is only there for later ones.
static void explain_uncompiled(struct profile *profile, const char *path,
                               const struct fatbin *fatbin)
{
    SCOPED(map) compiled = {0};
    SCOPED(map) explained = {0};
    VECTOR_EACH(entry, &fatbin->entries)
        if (entry->kind == FATBIN_CUBIN)
            map_intern(&compiled, entry->container, entry->architecture, 0);
    VECTOR_EACH(entry, &fatbin->entries) {
        uint32_t fresh = (uint32_t)explained.count;
        if (map_find(&compiled, entry->container, entry->architecture) == NONE &&
            map_intern(&explained, 0, entry->architecture, fresh) == fresh)
            profile_warn(profile,
                         "%s has code for compute_%" PRIu32
                         " only as %s, so it is not shown; build with -arch=sm_%" PRIu32
                         "%s to get machine code",
                         path, entry->architecture,
                         entry->kind == FATBIN_PTX ? "PTX, which the driver compiles when it runs"
                                                   : "the compiler's intermediate form",
                         entry->architecture, entry->kind == FATBIN_PTX ? "" : " and link it");
    }
}

static struct error *add_containers(struct profile *profile, const char *path, struct cursor bytes)
{
    enum {
        SPACING_BITS = 32 // the host's code lies below the first
    };
    SCOPED(fatbin) fatbin = {0};
    const char *fault = bytes.failed ? "it is cut short" : fatbin_read(&fatbin, bytes);
    if (fault)
        return error_failure("%s has a damaged fat binary: %s; use an intact build", path, fault);
    uint64_t count = 0;
    VECTOR_EACH(entry, &fatbin.entries)
        if (entry->kind == FATBIN_CUBIN)
            add_cubin(profile, path, entry, ++count << SPACING_BITS);
    explain_uncompiled(profile, path, &fatbin);
    return NULL;
}

struct error *gpu_modules_add_fatbin(struct profile *profile, const char *path, bool *is_fatbin)
{
    struct mapped_file *file = &profile->inspected;
    *is_fatbin =
        !mapped_file_open(file, path) && fatbin_starts(cursor_over(file->bytes, file->size));
    return *is_fatbin ? add_containers(profile, path, cursor_over(file->bytes, file->size)) : NULL;
}

struct error *gpu_modules_add_elf(struct profile *profile, const char *path, struct elf_file *file)
{
    // The second is for the device linker, whose result is in the first.
    const char *section =
        elf_file_has_section(file, ".nv_fatbin") ? ".nv_fatbin" : "__nv_relfatbin";
    struct fatbin_entry entry;
    struct cursor bytes;
    if (cubin_describe(file, &entry)) {
        add_cubin(profile, path, &entry, 0);
    } else if (elf_file_has_section(file, section)) {
        elf_file_section_bytes(file, section, &bytes);
        TRY(add_containers(profile, path, bytes));
    } else {
        return NULL;
    }
    profile->inspected = file->mapping;
    file->mapping = (struct mapped_file){0};
    return NULL;
}
