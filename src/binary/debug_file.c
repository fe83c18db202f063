#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/fixed_text.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/debuginfod.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct wanted {
    const struct module_id *id;
    GElf_Word checksum; // of the debug file, for a binary with no build ID
};

// Frees `path`, which may be NULL.
static bool try_path(struct elf_file *debug, const struct wanted *wanted, char *path)
{
    bool opened = path && elf_file_open(debug, path) == 0, matches = false;
    if (opened && wanted->id->from_content) {
        matches = crc32_z(0, debug->mapping.bytes, debug->mapping.size) == wanted->checksum;
    } else if (opened) { // by its sections, since a debug file's segments may be stale
        const void *id;
        matches = dwelf_elf_gnu_build_id(debug->elf, &id) == wanted->id->size &&
                  memcmp(id, wanted->id->bytes, wanted->id->size) == 0;
    }
    if (!matches)
        elf_file_drop(debug);
    free(path);
    return matches;
}

struct digits {
    char chars[2 * MODULE_ID_MAX + 1];
};

static struct digits digits_of(const struct module_id *id)
{
    struct digits digits;
    struct fixed_text hex = fixed_text_in(digits.chars, sizeof digits.chars);
    fixed_text_add_hex(&hex, id->bytes, id->size);
    return digits;
}

static bool try_build_id(struct elf_file *debug, const struct wanted *wanted)
{
    struct digits id = digits_of(wanted->id);
    return !wanted->id->from_content && wanted->id->size > 1 &&
           try_path(debug, wanted,
                    string_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id.chars, id.chars + 2));
}

void debug_file_find(struct elf_file *debug, const struct elf_file *binary, const char *path,
                     const char *copy, const struct module_id *id)
{
    struct wanted wanted = {.id = id};
    const char *link = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum) : NULL;
    if ((copy && try_path(debug, &wanted, string_copy(copy))) || try_build_id(debug, &wanted))
        return;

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
    try_path(debug, &wanted, debuginfod_fetch(id));
}

// NULL without a `path`.
static char *beside(const char *path, const char *name)
{
    return path ? string_format("%.*s%s", (int)(string_base_name(path) - path), path, name) : NULL;
}

void debug_file_find_shared(struct elf_file *shared, struct module_id *id,
                            const struct elf_file *debug)
{
    struct cursor link;
    if (!elf_file_section_bytes(debug, ".gnu_debugaltlink", &link))
        return;
    const char *name = (const char *)link.at;
    while (cursor_byte(&link))
        ;
    *id = module_id_of(link.at, cursor_left(&link));
    if (!id->size)
        return;
    // A relative name starts from where the debug file really is, not from a link to it.
    SCOPED_FREE char *real = debug->path ? realpath(debug->path, NULL) : NULL;
    struct wanted wanted = {.id = id};
    struct digits archived = digits_of(id); // an experiment keeps it beside the debug file
    if (!try_path(shared, &wanted, *name == '/' ? string_copy(name) : beside(real, name)) &&
        !try_path(shared, &wanted, beside(real, archived.chars)) &&
        !try_path(shared, &wanted, beside(debug->original, name)) && !try_build_id(shared, &wanted))
        try_path(shared, &wanted, debuginfod_fetch(id));
}

void debug_file_open_embedded(struct elf_file *embedded, const struct elf_file *binary)
{
    enum {
        MAX_SIZE = 256 << 20,
        MAX_EXPANSION = 256
    };
    struct cursor packed;
    if (!elf_file_section_bytes(binary, ".gnu_debugdata", &packed))
        return;
    size_t capacity = MIN(cursor_left(&packed) * MAX_EXPANSION, MAX_SIZE), read = 0, size = 0;
    uint64_t memory_limit = MAX_SIZE;
    SCOPED_FREE uint8_t *bytes = NEW_ARRAY(uint8_t, capacity);
    if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.at, &read, cursor_left(&packed),
                                  bytes, &size, capacity) == LZMA_OK)
        elf_file_open_copy(embedded, bytes, size);
}
