#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/fixed_text.h"
#include "base/memory.h"
#include "base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct wanted {
    const struct module_id *id;
    GElf_Word checksum; // of the debug file, for a binary with no build ID
};

// Frees `path`.
static bool try_path(struct elf_file *debug, const struct wanted *wanted, char *path)
{
    bool opened = elf_file_open(debug, path) == 0, matches = false;
    free(path);
    if (opened && wanted->id->from_content) {
        matches = crc32_z(0, debug->mapping.bytes, debug->mapping.size) == wanted->checksum;
    } else if (opened) { // by its sections, since a debug file's segments may be stale
        const void *id;
        matches = dwelf_elf_gnu_build_id(debug->elf, &id) == wanted->id->size &&
                  memcmp(id, wanted->id->bytes, wanted->id->size) == 0;
    }
    if (!matches)
        elf_file_drop(debug);
    return matches;
}

void debug_file_find(struct elf_file *debug, const struct elf_file *binary, const char *path,
                     const struct module_id *id)
{
    struct wanted wanted = {.id = id};
    char digits[2 * MODULE_ID_MAX + 1];
    struct fixed_text hex = fixed_text_in(digits, sizeof digits);
    fixed_text_add_hex(&hex, id->bytes, id->size);
    if (!id->from_content && id->size > 1 &&
        try_path(debug, &wanted,
                 string_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2)))
        return;

    const char *link = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum) : NULL;
    const char *name = string_base_name(path);
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    // The link may be the binary's own name, which beside it is no debug file.
    for (size_t i = link && strcmp(link, name) == 0; link && i < COUNT_OF(places); i++)
        if (try_path(debug, &wanted,
                     string_format("%s%.*s%s%s", places[i].before, (int)(name - path), path,
                                   places[i].after, link)))
            return;
}
