#include "binary/object_file.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/sys.h"
#include "binary/compression.h"
#include "binary/instruction_set.h"

enum {
    ALIGNMENT = 16
};

// Sections keep their numbers, and each one's address is its offset plus the base.
struct image {
    struct mapped_file memory;
    Elf64_Shdr *sections;
    size_t count;
    uint64_t base, code_alignment, loaded_end;
};

static struct packed_section read_section(const struct elf_file *object, size_t index)
{
    GElf_Shdr header = {0};
    gelf_getshdr(elf_getscn(object->elf, index), &header);
    if (header.sh_type == SHT_NOBITS)
        header.sh_size = 0;
    return compression_read(object, header);
}

// What the program would load comes first, which keeps it within reach of 32-bit relocations.
static uint64_t place_sections(const struct image *image, const struct elf_file *object,
                               uint64_t end, bool loaded)
{
    for (size_t i = 1; i < image->count; i++) {
        GElf_Shdr header = read_section(object, i).header;
        if (loaded != !!(header.sh_flags & SHF_ALLOC))
            continue;
        if (header.sh_flags & SHF_EXECINSTR && header.sh_size)
            end = roundup(end, image->code_alignment);
        header.sh_offset = end;
        header.sh_addr = loaded ? image->base + end : 0;
        image->sections[i] = header;
        end += roundup(header.sh_size, ALIGNMENT);
    }
    return end;
}

static void *contents_of(const struct image *image, const Elf64_Shdr *section)
{
    return image->memory.bytes + section->sh_offset;
}

static void copy_sections(const struct image *image, const struct elf_file *object)
{
    for (size_t i = 1; i < image->count; i++) {
        struct packed_section section = read_section(object, i);
        compression_expand(&section, contents_of(image, &image->sections[i]));
    }
    // ".zdebug_info" becomes ".debug_info", now that it is expanded.
    size_t names;
    if (elf_getshdrstrndx(object->elf, &names) || names >= image->count)
        return;
    for (Elf64_Shdr *section = image->sections; section < image->sections + image->count; section++)
        if (compression_is_in_name(elf_file_section_name(object, section)) &&
            section->sh_name + (uint64_t)1 < image->sections[names].sh_size)
            ((char *)contents_of(image, &image->sections[names]))[++section->sh_name] = '.';
}

static const Elf64_Shdr *find_long_indexes(const struct image *image)
{
    for (size_t i = 0; i < image->count; i++)
        if (image->sections[i].sh_type == SHT_SYMTAB_SHNDX)
            return &image->sections[i];
    return &image->sections[0];
}

// What the object does not define gets a byte of its own after the code, so that calls have names.
static void place_symbols(const struct image *image, const Elf64_Shdr *table)
{
    const Elf64_Shdr *long_indexes = find_long_indexes(image);
    Elf64_Sym *symbols = contents_of(image, table);
    for (size_t i = 1; i < table->sh_size / sizeof *symbols; i++) {
        Elf64_Sym *symbol = &symbols[i];
        size_t index = symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx : image->count;
        if (symbol->st_shndx == SHN_XINDEX && i < long_indexes->sh_size / sizeof(Elf64_Word))
            index = ((const Elf64_Word *)contents_of(image, long_indexes))[i];
        if (index == SHN_UNDEF)
            *symbol = (Elf64_Sym){.st_name = symbol->st_name,
                                  .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                  .st_shndx = SHN_COMMON,
                                  .st_value = image->base + image->loaded_end + i,
                                  .st_size = 1};
        else if (index < image->count)
            symbol->st_value += image->sections[index].sh_addr;
    }
}

static void relocate(const struct image *image, const struct instruction_set *set,
                     const Elf64_Shdr *table)
{
    if (table->sh_info >= image->count || table->sh_link >= image->count)
        return;
    const Elf64_Shdr *target = &image->sections[table->sh_info],
                     *symbol_table = &image->sections[table->sh_link];
    const Elf64_Sym *symbols = contents_of(image, symbol_table);
    bool has_addends = table->sh_type == SHT_RELA;
    struct cursor entries = cursor_over(contents_of(image, table), (size_t)table->sh_size);
    for (;;) {
        Elf64_Rela entry = {.r_offset = cursor_unsigned(&entries, 8)};
        entry.r_info = cursor_unsigned(&entries, 8);
        entry.r_addend = has_addends ? cursor_signed(&entries, 8) : 0;
        if (entries.failed)
            return;
        // Without one, what is there counts. Bits past the field's width do not reach the field.
        if (!has_addends && entry.r_offset < target->sh_size)
            memcpy(&entry.r_addend, (uint8_t *)contents_of(image, target) + entry.r_offset,
                   (size_t)MIN(sizeof entry.r_addend, target->sh_size - entry.r_offset));
        uint64_t info = set->standard_info ? set->standard_info(entry.r_info) : entry.r_info;
        size_t symbol = ELF64_R_SYM(info);
        if (symbol < symbol_table->sh_size / sizeof *symbols && entry.r_offset < target->sh_size)
            set->relocate(&(struct relocation){
                ELF64_R_TYPE(info), symbols[symbol].st_value + (uint64_t)entry.r_addend,
                target->sh_addr + entry.r_offset,
                (uint8_t *)contents_of(image, target) + entry.r_offset,
                (size_t)(target->sh_size - entry.r_offset)});
    }
}

static void write_headers(const struct image *image, Elf64_Ehdr header)
{
    const Elf64_Phdr segment = {.p_type = PT_LOAD,
                                .p_flags = PF_R | PF_X,
                                .p_offset = OBJECT_FILE_BASE,
                                .p_vaddr = image->base + OBJECT_FILE_BASE,
                                .p_filesz = image->loaded_end - OBJECT_FILE_BASE,
                                .p_memsz = image->loaded_end - OBJECT_FILE_BASE};
    header.e_type = ET_EXEC;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof segment;
    header.e_phnum = 1;
    header.e_shoff = image->memory.size - image->count * sizeof *image->sections;
    memcpy(image->memory.bytes, &header, sizeof header);
    memcpy(image->memory.bytes + header.e_phoff, &segment, sizeof segment);
    memcpy(image->memory.bytes + header.e_shoff, image->sections,
           image->count * sizeof *image->sections);
}

struct mapped_file object_file_link(const struct elf_file *object, uint64_t base,
                                    uint64_t code_alignment)
{
    struct image image = {.base = base, .code_alignment = code_alignment};
    GElf_Ehdr header;
    if (!gelf_getehdr(object->elf, &header) || elf_getshdrnum(object->elf, &image.count) ||
        !image.count)
        return image.memory;
    SCOPED_FREE Elf64_Shdr *sections = image.sections = NEW_ARRAY(Elf64_Shdr, image.count);
    image.loaded_end = place_sections(&image, object, OBJECT_FILE_BASE, true);
    uint64_t size =
        place_sections(&image, object, image.loaded_end, false) + image.count * sizeof *sections;
    if (size == (size_t)size)
        image.memory = (struct mapped_file){sys_map_zeroed((size_t)size), (size_t)size};
    if (!image.memory.bytes)
        return (struct mapped_file){0};
    copy_sections(&image, object);
    for (size_t i = 1; i < image.count; i++)
        if (sections[i].sh_type == SHT_SYMTAB)
            place_symbols(&image, &sections[i]);
    const struct instruction_set *set = instruction_set_of(object);
    for (size_t i = 1; set->relocate && i < image.count; i++)
        if (sections[i].sh_type == SHT_RELA || sections[i].sh_type == SHT_REL)
            relocate(&image, set, &sections[i]);
    gelf_getshdr(elf_getscn(object->elf, 0),
                 &sections[0]); // holds the counts that the header cannot
    write_headers(&image, header);
    return image.memory;
}
