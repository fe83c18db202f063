#include "binary/elf_file.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sys.h"
#include "base/text.h"
#include "binary/frame_index.h"
#include "binary/object_file.h"

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static const uint8_t *read_in_file(const void *context, const Elf64_Phdr *segment)
{
    const struct mapped_file *file = context;
    bool inside =
        segment->p_offset <= file->size && segment->p_filesz <= file->size - segment->p_offset;
    return inside ? file->bytes + segment->p_offset : NULL;
}

static void link_if_object(struct elf_file *file)
{
    GElf_Ehdr header;
    // A cubin is linked by its reader, who chooses where.
    if (!gelf_getehdr(file->elf, &header) || header.e_type != ET_REL ||
        header.e_machine == EM_CUDA || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return;
    struct mapped_file linked = object_file_link(file, 0, 1);
    elf_end(file->elf);
    mapped_file_drop(&file->mapping);
    file->mapping = linked;
    file->elf = linked.bytes ? elf_memory((char *)linked.bytes, linked.size) : NULL;
}

static int read_headers(struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    if (file->mapping.bytes)
        file->elf = elf_memory((char *)file->mapping.bytes, file->mapping.size);
    link_if_object(file);
    size_t count;
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || elf_getphdrnum(file->elf, &count)) {
        elf_file_drop(file);
        return ENOEXEC;
    }
    SCOPED_FREE GElf_Phdr *segments = NEW_ARRAY(GElf_Phdr, count);
    for (size_t i = 0; i < count; i++)
        gelf_getphdr(file->elf, (int)i, &segments[i]);
    module_id_compute(&file->id, segments, count, read_in_file, &file->mapping);
    code_module_init(&file->code, segments, count, 0, read_in_file, &file->mapping);
    GElf_Shdr frames;
    if (!file->code.eh_frame_hdr && elf_file_find_section(file, ".eh_frame", &frames))
        file->code.index = frame_index_build(&file->code, frames.sh_addr, frames.sh_size);
    return 0;
}

int elf_file_open(struct elf_file *file, const char *path)
{
    *file = (struct elf_file){0};
    int error = mapped_file_open(&file->mapping, path);
    if (error)
        return error;
    file->path = string_copy(path);
    return read_headers(file);
}

int elf_file_open_mapping(struct elf_file *file, struct mapped_file mapping)
{
    *file = (struct elf_file){.mapping = mapping};
    return read_headers(file);
}

int elf_file_open_copy(struct elf_file *file, const void *bytes, size_t size)
{
    uint8_t *copy = sys_map_zeroed(size);
    if (copy)
        memcpy(copy, bytes, size);
    return elf_file_open_mapping(file, (struct mapped_file){copy, size});
}

void elf_file_borrow(struct elf_file *file, const struct elf_file *original)
{
    *file = *original;
    file->is_borrowed = true;
    if (original->elf)
        file->elf = elf_memory((char *)file->mapping.bytes, file->mapping.size);
}

enum {
    MAX_HASHED = 128 << 20,
    HASHED_AT_ONCE = 4 << 20
};

struct hashing {
    const struct mapped_file *file;
    uint64_t parts[MAX_HASHED / HASHED_AT_ONCE];
};

static void hash_part(void *context, size_t index)
{
    struct hashing *hashing = context;
    size_t start = index * HASHED_AT_ONCE;
    hashing->parts[index] =
        XXH3_64bits(hashing->file->bytes + start, MIN(hashing->file->size - start, HASHED_AT_ONCE));
}

uint64_t elf_file_fingerprint(const struct elf_file *file)
{
    struct stat status;
    if (file->mapping.size > MAX_HASHED && file->path && !stat(file->path, &status))
        return hash_pair(file->mapping.size, sys_nanoseconds(status.st_mtim));
    if (!file->elf || file->mapping.size > MAX_HASHED)
        return file->elf ? XXH3_64bits(file->mapping.bytes, file->mapping.size) : 0;
    struct hashing hashing = {&file->mapping};
    parallel_for(howmany(file->mapping.size, HASHED_AT_ONCE), hash_part, &hashing);
    return XXH3_64bits(hashing.parts, sizeof hashing.parts);
}

void elf_file_evict_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(file, section, SHT_PROGBITS, &header));)
        if (string_starts_with(elf_file_section_name(file, &header), ".debug_"))
            mapped_file_evict(&file->mapping, header.sh_offset, header.sh_size);
}

bool elf_file_section_bytes(const struct elf_file *file, const char *name, struct cursor *bytes)
{
    GElf_Shdr header;
    if (!elf_file_find_section(file, name, &header))
        return false;
    struct cursor whole = cursor_over(file->mapping.bytes, file->mapping.size);
    cursor_take(&whole, header.sh_offset);
    *bytes = cursor_take(&whole, header.sh_size);
    return !bytes->failed;
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Word type,
                               GElf_Shdr *header)
{
    while (file->elf && (previous = elf_nextscn(file->elf, previous)))
        if (gelf_getshdr(previous, header) && header->sh_type == type)
            return previous;
    return NULL;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(file->elf, &names) ? NULL : elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

static bool is_string_table(const struct elf_file *file, size_t index)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(file->elf, index), &header) && header.sh_type == SHT_STRTAB;
}

bool elf_file_is_damaged(const struct elf_file *file)
{
    GElf_Ehdr elf;
    size_t names, size = file->mapping.size;
    if (!gelf_getehdr(file->elf, &elf) || !elf.e_shoff)
        return false;
    if (elf_getshdrstrndx(file->elf, &names) || !is_string_table(file, names))
        return true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header))
            return true;
        bool has_symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
        bool is_inside = header.sh_offset <= size && header.sh_size <= size - header.sh_offset;
        if ((header.sh_type != SHT_NOBITS && !is_inside) ||
            (has_symbols && !is_string_table(file, header.sh_link)))
            return true;
    }
    return false;
}

bool elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            strcmp(elf_file_section_name(file, header), name) == 0)
            return true;
    return false;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    return elf_file_find_section(file, name, &header);
}

uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_next_section(file, NULL, SHT_DYNAMIC, &header), NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

bool elf_file_needs(const struct elf_file *file, const char *prefix)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(elf_file_next_section(file, NULL, SHT_DYNAMIC, &header), NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED
                               ? elf_strptr(file->elf, header.sh_link, entry.d_un.d_val)
                               : NULL;
        if (name && string_starts_with(name, prefix))
            return true;
    }
    return false;
}

void elf_file_drop(struct elf_file *file)
{
    elf_end(file->elf);
    if (!file->is_borrowed) {
        free((void *)file->code.index.entries);
        free(file->path);
        mapped_file_drop(&file->mapping);
    }
    *file = (struct elf_file){0};
}
