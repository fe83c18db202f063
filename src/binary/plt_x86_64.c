// Each linker lays its stubs out differently, so they are decoded: a stub jumps through a slot,
// and the slot's relocation names the target.
#include "binary/plt.h"

#include "base/map.h"
#include "base/text.h"
#include "unwind/decoder.h"

enum {
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8
};

// The slot's address, or 0. The stub ends at the jump, padded to a multiple of the short size.
static uint64_t find_slot(const struct decoder *decoder, const struct code_module *code,
                          uint64_t start, uint64_t *end)
{
    struct instruction instruction = {.next = start};
    uint64_t slot;
    while (instruction.next < start + STUB_SIZE &&
           decoder_read(decoder, code, instruction.next, &instruction)) {
        if (instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP) {
            *end = instruction.next;
            return instruction_slot(&instruction, &slot) ? slot : 0;
        }
    }
    return 0;
}

static void add_stubs(struct plt *plt, struct map *by_slot, const struct elf_file *file,
                      const GElf_Shdr *section)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    uint64_t size = section->sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
    for (uint64_t offset = 0; offset < section->sh_size; offset += size) {
        uint64_t start = section->sh_addr + offset, end = start;
        if (code_module_code(&file->code, start).failed)
            break;
        uint64_t slot = find_slot(&decoder, &file->code, start, &end);
        if (slot && !section->sh_entsize &&
            !strcmp(elf_file_section_name(file, section), ".plt.got"))
            size = end - start <= SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
        if (slot)
            map_intern(by_slot, 0, slot, (uint32_t)plt->stubs.count);
        *VECTOR_ADD(&plt->stubs) = (struct plt_stub){.start = start, .size = size};
    }
}

static void name_stubs(struct plt *plt, const struct map *by_slot, const struct elf_file *file,
                       Elf_Scn *relocations, const GElf_Shdr *header)
{
    Elf_Scn *symbols = elf_getscn(file->elf, header->sh_link);
    Elf_Data *data = elf_getdata(relocations, NULL), *symbol_data = elf_getdata(symbols, NULL);
    GElf_Shdr symbol_header;
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type != R_X86_64_IRELATIVE && type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
            continue;
        GElf_Sym symbol;
        const char *name = NULL;
        if (type != R_X86_64_IRELATIVE && gelf_getshdr(symbols, &symbol_header) &&
            gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol))
            name = elf_strptr(file->elf, symbol_header.sh_link, symbol.st_name);
        *VECTOR_ADD(&plt->slots) = (struct plt_slot){relocation.r_offset, name};
        uint32_t index = map_find(by_slot, 0, relocation.r_offset);
        if (index == NONE)
            continue;
        plt->stubs.items[index].target = name;
        if (type == R_X86_64_IRELATIVE)
            plt->stubs.items[index].resolver = (uint64_t)relocation.r_addend;
    }
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct plt_stub *)a)->start, ((const struct plt_stub *)b)->start);
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct plt_slot *)a)->address, ((const struct plt_slot *)b)->address);
}

void plt_read(struct plt *plt, const struct elf_file *file)
{
    SCOPED(map) by_slot = {0};
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    while ((section = elf_file_next_section(file, section, SHT_PROGBITS, &header))) {
        const char *name = elf_file_section_name(file, &header);
        if (string_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0)
            add_stubs(plt, &by_slot, file, &header);
    }
    while ((section = elf_file_next_section(file, section, SHT_RELA, &header)))
        name_stubs(plt, &by_slot, file, section, &header);
    VECTOR_SORT(&plt->stubs, by_start);
    VECTOR_SORT(&plt->slots, by_address);
}

const char *plt_slot_symbol(const struct plt *plt, uint64_t address)
{
    size_t rank = VECTOR_RANK(&plt->slots, address, address);
    return rank && plt->slots.items[rank - 1].address == address ? plt->slots.items[rank - 1].target
                                                                 : NULL;
}

const struct plt_stub *plt_find(const struct plt *plt, uint64_t address)
{
    size_t rank = VECTOR_RANK(&plt->stubs, start, address);
    const struct plt_stub *stub = rank ? &plt->stubs.items[rank - 1] : NULL;
    return stub && address - stub->start < stub->size ? stub : NULL;
}

void plt_drop(struct plt *plt)
{
    VECTOR_FREE(&plt->stubs);
    VECTOR_FREE(&plt->slots);
}
