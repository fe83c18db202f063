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
    const struct instruction_set *set;
    bool is_narrow; // of 32 bits. Its headers are widened here, until they are written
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

static size_t count_symbols(const struct image *image, const Elf64_Shdr *table)
{
    return (size_t)(table->sh_size / (image->is_narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym)));
}

static Elf64_Sym get_symbol(const struct image *image, const Elf64_Shdr *table, size_t index)
{
    if (!image->is_narrow)
        return ((const Elf64_Sym *)contents_of(image, table))[index];
    Elf32_Sym symbol = ((const Elf32_Sym *)contents_of(image, table))[index];
    return (Elf64_Sym){symbol.st_name,  symbol.st_info,  symbol.st_other,
                       symbol.st_shndx, symbol.st_value, symbol.st_size};
}

static void put_symbol(const struct image *image, const Elf64_Shdr *table, size_t index,
                       Elf64_Sym symbol)
{
    if (image->is_narrow)
        ((Elf32_Sym *)contents_of(image, table))[index] = (Elf32_Sym){symbol.st_name,
                                                                      (Elf32_Addr)symbol.st_value,
                                                                      (Elf32_Word)symbol.st_size,
                                                                      symbol.st_info,
                                                                      symbol.st_other,
                                                                      symbol.st_shndx};
    else
        ((Elf64_Sym *)contents_of(image, table))[index] = symbol;
}

// What the object does not define gets a place of its own after the code, so that calls have names.
static void place_symbols(const struct image *image, const Elf64_Shdr *table)
{
    const Elf64_Shdr *long_indexes = find_long_indexes(image);
    uint64_t spacing = image->set->alignment > 1 ? sizeof(uint32_t) : 1;
    for (size_t i = 1; i < count_symbols(image, table); i++) {
        Elf64_Sym symbol = get_symbol(image, table, i);
        size_t index = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : image->count;
        if (symbol.st_shndx == SHN_XINDEX && i < long_indexes->sh_size / sizeof(Elf64_Word))
            index = ((const Elf64_Word *)contents_of(image, long_indexes))[i];
        if (index == SHN_UNDEF)
            symbol = (Elf64_Sym){.st_name = symbol.st_name,
                                 .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                 .st_shndx = SHN_COMMON,
                                 .st_value = image->base + image->loaded_end + i * spacing,
                                 .st_size = spacing};
        else if (index < image->count)
            symbol.st_value += image->sections[index].sh_addr;
        put_symbol(image, table, i, symbol);
    }
}

static void relocate(const struct image *image, const Elf64_Shdr *table)
{
    if (table->sh_info >= image->count || table->sh_link >= image->count)
        return;
    const Elf64_Shdr *target = &image->sections[table->sh_info],
                     *symbols = &image->sections[table->sh_link];
    size_t size = image->is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
    bool has_addends = table->sh_type == SHT_RELA;
    struct cursor entries = cursor_over(contents_of(image, table), (size_t)table->sh_size);
    while (cursor_left(&entries)) {
        uint64_t offset = cursor_unsigned(&entries, size), info = cursor_unsigned(&entries, size);
        int64_t addend = has_addends ? cursor_signed(&entries, size) : 0;
        info = image->is_narrow            ? ELF64_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info))
               : image->set->standard_info ? image->set->standard_info(info)
                                           : info;
        if (entries.failed || ELF64_R_SYM(info) >= count_symbols(image, symbols) ||
            offset >= target->sh_size)
            continue;
        struct relocation relocation = {
            .type = ELF64_R_TYPE(info),
            .address = target->sh_addr + offset,
            .target = get_symbol(image, symbols, ELF64_R_SYM(info)).st_value + (uint64_t)addend,
            .bytes = (uint8_t *)contents_of(image, target) + offset,
            .room = (size_t)(target->sh_size - offset)};
        uint64_t present = 0; // bits past the field's width do not reach the field
        if (!has_addends)
            memcpy(&present, relocation.bytes, MIN(sizeof present, relocation.room));
        relocation.word = (uint32_t)present;
        relocation.value = relocation.target + present;
        image->set->relocate(&relocation);
    }
}

static void write_narrow_headers(const struct image *image, const Elf64_Ehdr *wide,
                                 const Elf64_Phdr *segment)
{
    Elf32_Ehdr header = {.e_type = wide->e_type,
                         .e_machine = wide->e_machine,
                         .e_version = wide->e_version,
                         .e_phoff = sizeof header,
                         .e_shoff = (Elf32_Off)wide->e_shoff,
                         .e_flags = wide->e_flags,
                         .e_ehsize = sizeof header,
                         .e_phentsize = sizeof(Elf32_Phdr),
                         .e_phnum = 1,
                         .e_shentsize = sizeof(Elf32_Shdr),
                         .e_shnum = wide->e_shnum,
                         .e_shstrndx = wide->e_shstrndx};
    memcpy(header.e_ident, wide->e_ident, EI_NIDENT);
    memcpy(image->memory.bytes, &header, sizeof header);
    Elf32_Word start = (Elf32_Word)segment->p_vaddr, size = (Elf32_Word)segment->p_filesz;
    *(Elf32_Phdr *)(image->memory.bytes + header.e_phoff) =
        (Elf32_Phdr){PT_LOAD, OBJECT_FILE_BASE, start, start, size, size, segment->p_flags};
    Elf32_Shdr *place = (Elf32_Shdr *)(image->memory.bytes + wide->e_shoff);
    for (const Elf64_Shdr *each = image->sections; each < image->sections + image->count; each++)
        *place++ = (Elf32_Shdr){each->sh_name,
                                each->sh_type,
                                (Elf32_Word)each->sh_flags,
                                (Elf32_Addr)each->sh_addr,
                                (Elf32_Off)each->sh_offset,
                                (Elf32_Word)each->sh_size,
                                each->sh_link,
                                each->sh_info,
                                (Elf32_Word)each->sh_addralign,
                                (Elf32_Word)each->sh_entsize};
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
    if (image->is_narrow) {
        write_narrow_headers(image, &header, &segment);
        return;
    }
    memcpy(image->memory.bytes, &header, sizeof header);
    memcpy(image->memory.bytes + header.e_phoff, &segment, sizeof segment);
    memcpy(image->memory.bytes + header.e_shoff, image->sections,
           image->count * sizeof *image->sections);
}

struct mapped_file object_file_link(const struct elf_file *object, uint64_t base,
                                    uint64_t code_alignment)
{
    struct image image = {.set = instruction_set_of(object),
                          .is_narrow = gelf_getclass(object->elf) == ELFCLASS32,
                          .base = base,
                          .code_alignment = code_alignment};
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
    for (size_t i = 1; image.set->relocate && i < image.count; i++)
        if (sections[i].sh_type == SHT_RELA || sections[i].sh_type == SHT_REL)
            relocate(&image, &sections[i]);
    gelf_getshdr(elf_getscn(object->elf, 0),
                 &sections[0]); // holds the counts that the header cannot
    write_headers(&image, header);
    return image.memory;
}
