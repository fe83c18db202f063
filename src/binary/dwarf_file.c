#include "binary/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <endian.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "base/parallel.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/vector.h"
#include "binary/debug_file.h"

enum {
    COMPRESSED_BY_ZSTD = 2,
    MAX_EXPANSION = 2048, // more than DWARF ever shrinks
};

struct section {
    GElf_Shdr header; // as it will be
    struct cursor stored;
    uint32_t method; // 0 if it is not compressed
    bool failed;
};

struct expansion {
    const struct elf_file *file;
    VECTOR(struct section) sections;
    uint8_t *image;
};

// Compressed in the way that came before SHF_COMPRESSED.
static bool is_of_gnu_kind(const char *name)
{
    return string_starts_with(name, ".zdebug_");
}

// Locations of variables are a third of the whole, and of no use here.
static bool is_needed(const char *name)
{
    static const char *const needed[] = {"info",   "abbrev",   "str",  "line",        "line_str",
                                         "ranges", "rnglists", "addr", "str_offsets", "types"};
    name = string_starts_with(name, ".debug_") || is_of_gnu_kind(name) ? strchr(name, '_') : NULL;
    for (size_t i = 0; name && i < COUNT_OF(needed); i++)
        if (strcmp(name + 1, needed[i]) == 0)
            return true;
    return false;
}

static struct section plan_section(const struct elf_file *file, GElf_Shdr header)
{
    struct cursor whole = cursor_over(file->mapping.bytes, file->mapping.size);
    cursor_take(&whole, header.sh_offset);
    struct section section = {header, cursor_take(&whole, header.sh_size)};
    uint64_t size = cursor_left(&section.stored);
    if (header.sh_flags & SHF_COMPRESSED) {
        section.method = (uint32_t)cursor_unsigned(&section.stored, 8);
        size = cursor_unsigned(&section.stored, 8);
        cursor_take(&section.stored, 8);
    } else if (is_of_gnu_kind(elf_file_section_name(file, &header))) {
        section.method = ELFCOMPRESS_ZLIB;
        cursor_take(&section.stored, strlen("ZLIB"));
        size = be64toh(cursor_unsigned(&section.stored, 8));
    }
    section.header.sh_size = MIN(size, cursor_left(&section.stored) * MAX_EXPANSION);
    section.header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return section;
}

// libdeflate is over twice as fast, but only zlib gives what is whole of a damaged stream.
static bool inflate_all(uint8_t *out, unsigned long size, const uint8_t *in, size_t stored)
{
#ifdef HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_done = decompressor && libdeflate_zlib_decompress(decompressor, in, stored, out, size,
                                                              NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    if (is_done)
        return true;
#endif
    return uncompress(out, &size, in, stored) == Z_OK;
}

static void expand_section(void *context, size_t index)
{
    const struct expansion *expansion = context;
    struct section *section = &expansion->sections.items[index];
    uint8_t *out = expansion->image + section->header.sh_offset;
    const uint8_t *in = section->stored.at;
    unsigned long size = section->header.sh_size, stored = cursor_left(&section->stored);
    if (section->method == COMPRESSED_BY_ZSTD)
        section->failed = ZSTD_isError(ZSTD_decompress(out, size, in, stored));
    else if (section->method)
        section->failed = !inflate_all(out, size, in, stored);
    else if (size)
        memcpy(out, in, size);
    if (stored)
        mapped_file_evict(&expansion->file->mapping, (size_t)(in - expansion->file->mapping.bytes),
                          stored);
}

// libdw would decompress every section, one after the other, and older ones know no zstd. So it
// gets an ELF image of its own.
static void expand(struct dwarf_file *result, struct expansion *work)
{
    Elf64_Ehdr header = *elf64_getehdr(work->file->elf);
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = sizeof header;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = (Elf64_Half)(work->sections.count + 1);
    header.e_shstrndx = 1;
    size_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    VECTOR_EACH(section, &work->sections) {
        section->header.sh_offset = size;
        size += roundup(section->header.sh_size, sizeof(uint64_t));
    }
    work->image = sys_map_zeroed(size);
    result->is_damaged = !work->image;
    if (!work->image)
        return;
    madvise(work->image, size, MADV_HUGEPAGE);
    memcpy(work->image, &header, sizeof header);
    parallel_for(work->sections.count, expand_section, work);
    Elf64_Shdr *place = (Elf64_Shdr *)(work->image + header.e_shoff);
    VECTOR_EACH(section, &work->sections) {
        *++place = section->header;
        result->is_damaged |= section->failed;
    }
    elf_file_open_mapping(&result->plain, (struct mapped_file){work->image, size});
}

static void open_own(struct dwarf_file *result, const struct elf_file *file)
{
    enum {
        MAX_SECTIONS = 64
    };
    *result = (struct dwarf_file){0};
    struct expansion work = {file};
    bool is_compressed = false;
    size_t names;
    GElf_Shdr header;
    if (gelf_getclass(file->elf) == ELFCLASS64 && !elf_getshdrstrndx(file->elf, &names) &&
        gelf_getshdr(elf_getscn(file->elf, names), &header)) {
        *VECTOR_ADD(&work.sections) = plan_section(file, header);
        for (Elf_Scn *section = NULL;
             work.sections.count < MAX_SECTIONS &&
             (section = elf_file_next_section(file, section, SHT_PROGBITS, &header));) {
            const char *name = elf_file_section_name(file, &header);
            is_compressed |= header.sh_flags & SHF_COMPRESSED || is_of_gnu_kind(name);
            if (is_needed(name))
                *VECTOR_ADD(&work.sections) = plan_section(file, header);
        }
    }
    if (is_compressed)
        expand(result, &work);
    VECTOR_FREE(&work.sections);
    Elf *elf = is_compressed ? result->plain.elf : file->elf;
    result->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

void dwarf_file_open(struct dwarf_file *result, const struct elf_file *file)
{
    open_own(result, file);
    if (!result->dwarf || !elf_file_has_section(file, ".gnu_debugaltlink"))
        return;
    debug_file_find_shared(&result->shared_file, &result->shared_id, file);
    result->shared = NEW(struct dwarf_file);
    open_own(result->shared, &result->shared_file);
    if (result->shared->dwarf)
        dwarf_setalt(result->dwarf, result->shared->dwarf);
}

static void borrow_own(struct dwarf_file *result, const struct elf_file *file,
                       const struct dwarf_file *original)
{
    *result = (struct dwarf_file){0};
    elf_file_borrow(&result->plain, &original->plain);
    if (original->dwarf)
        result->dwarf =
            dwarf_begin_elf(result->plain.elf ? result->plain.elf : file->elf, DWARF_C_READ, NULL);
}

void dwarf_file_borrow(struct dwarf_file *result, const struct elf_file *file,
                       const struct dwarf_file *original)
{
    borrow_own(result, file, original);
    if (!original->shared)
        return;
    elf_file_borrow(&result->shared_file, &original->shared_file);
    result->shared = NEW(struct dwarf_file);
    borrow_own(result->shared, &result->shared_file, original->shared);
    if (result->dwarf && result->shared->dwarf)
        dwarf_setalt(result->dwarf, result->shared->dwarf);
}

bool dwarf_file_has_split_units(const struct dwarf_file *file)
{
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         file->dwarf && !dwarf_get_units(file->dwarf, unit, &unit, NULL, &type, NULL, NULL);)
        if (type == DW_UT_skeleton)
            return true;
    return false;
}

static void close_own(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_file_drop(&file->plain);
}

void dwarf_file_drop(struct dwarf_file *file)
{
    close_own(file);
    if (file->shared)
        close_own(file->shared);
    free(file->shared);
    elf_file_drop(&file->shared_file);
    *file = (struct dwarf_file){0};
}
