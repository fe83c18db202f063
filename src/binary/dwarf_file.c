#include "binary/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/vector.h"
#include "binary/compression.h"
#include "binary/debug_file.h"

struct expansion {
    const struct elf_file *file;
    VECTOR(struct packed_section) sections;
    uint8_t *image;
    _Atomic bool failed;
};

// Locations of variables are a third of the whole, and of no use here.
static bool is_needed(const char *name)
{
    static const char *const needed[] = {"info",   "abbrev",   "str",  "line",        "line_str",
                                         "ranges", "rnglists", "addr", "str_offsets", "types"};
    name = string_starts_with(name, ".debug_") || compression_is_in_name(name) ? strchr(name, '_')
                                                                               : NULL;
    for (size_t i = 0; name && i < COUNT_OF(needed); i++)
        if (strcmp(name + 1, needed[i]) == 0)
            return true;
    return false;
}

static void expand_section(void *context, size_t index)
{
    struct expansion *expansion = context;
    const struct packed_section *section = &expansion->sections.items[index];
    const struct mapped_file *mapping = &expansion->file->mapping;
    if (!compression_expand(section, expansion->image + section->header.sh_offset))
        expansion->failed = true;
    if (cursor_left(&section->stored))
        mapped_file_evict(mapping, (size_t)(section->stored.at - mapping->bytes),
                          cursor_left(&section->stored));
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
    VECTOR_EACH(section, &work->sections)
        *++place = section->header;
    result->is_damaged = work->failed;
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
        *VECTOR_ADD(&work.sections) = compression_read(file, header);
        for (Elf_Scn *section = NULL;
             work.sections.count < MAX_SECTIONS &&
             (section = elf_file_next_section(file, section, SHT_PROGBITS, &header));) {
            const char *name = elf_file_section_name(file, &header);
            is_compressed |= header.sh_flags & SHF_COMPRESSED || compression_is_in_name(name);
            if (is_needed(name))
                *VECTOR_ADD(&work.sections) = compression_read(file, header);
        }
    }
    if (is_compressed)
        expand(result, &work);
    VECTOR_FREE(&work.sections);
    Elf *elf = is_compressed ? result->plain.elf : file->elf;
    result->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

// libdw looks for .dwo files beside the binary too, but only knows where that is from a descriptor.
static void reopen_for_split_units(struct dwarf_file *result, const struct elf_file *file)
{
    int fd = file->mapping.is_on_disk ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
    if (dwarf) {
        dwarf_end(result->dwarf);
        result->dwarf = dwarf;
    }
    if (fd >= 0)
        close(fd); // it has mapped the file
}

static bool has_split_units(Dwarf *dwarf)
{
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL);)
        if (type == DW_UT_skeleton)
            return true;
    return false;
}

void dwarf_file_open(struct dwarf_file *result, const struct elf_file *file)
{
    open_own(result, file);
    result->has_supplement = elf_file_has_section(file, ".debug_sup");
    result->has_split_units = has_split_units(result->dwarf);
    if (result->has_split_units)
        reopen_for_split_units(result, file);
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
    result->has_supplement = original->has_supplement;
    if (original->has_split_units)
        reopen_for_split_units(result, file);
    if (!original->shared)
        return;
    elf_file_borrow(&result->shared_file, &original->shared_file);
    result->shared = NEW(struct dwarf_file);
    borrow_own(result->shared, &result->shared_file, original->shared);
    if (result->dwarf && result->shared->dwarf)
        dwarf_setalt(result->dwarf, result->shared->dwarf);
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
