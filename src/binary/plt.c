// Each linker lays its stubs out differently, so they are decoded: a stub jumps through a slot,
// and the slot's relocation names the target.
#include "binary/plt.h"

#include <sys/param.h>

#include "binary/sweep.h"

Elf_Scn *plt_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Shdr *header)
{
    while ((previous = elf_file_next_section(file, previous, SHT_PROGBITS, header))) {
        const char *name = elf_file_section_name(file, header);
        if (string_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0)
            break;
    }
    return previous;
}

void plt_sweep_stubs(struct plt *plt, struct machine_code *machine)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = plt_next_section(machine->file, section, &header));) {
        SCOPED(sweep) sweep =
            sweep_over(machine, (struct piece){header.sh_addr, header.sh_addr + header.sh_size});
        sweep.spans_functions = true;
        struct plt_stub *stub = NULL;
        bool has_ended = true;
        for (struct operation operation; sweep_next(&sweep, &operation);) {
            if (!stub || (has_ended && !operation.is_padding)) {
                (stub = VECTOR_ADD(&plt->stubs))->start = operation.address;
                has_ended = false;
            }
            stub->size = sweep.at - stub->start;
            stub->slot = operation.through_slot ? operation.target : stub->slot;
            has_ended |= operation.transfer >= TRANSFER_INDIRECT;
        }
    }
}

// Without an addend of its own, it has the word that it changes as one.
static bool read_relocation(const struct machine_code *machine, Elf_Data *data, int index,
                            GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    struct cursor word = code_module_bytes(machine->code, plain.r_offset);
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info,
                              (int64_t)cursor_unsigned(&word, machine->set->word_size)};
    return true;
}

static void name_stubs(struct plt *plt, const struct map *by_slot,
                       const struct machine_code *machine, Elf_Scn *relocations,
                       const GElf_Shdr *header)
{
    const struct instruction_set *set = machine->set;
    Elf *elf = machine->file->elf;
    Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
    Elf_Data *data = elf_getdata(relocations, NULL), *symbol_data = elf_getdata(symbols, NULL);
    GElf_Shdr symbol_header;
    GElf_Rela relocation;
    for (int i = 0; data && read_relocation(machine, data, i, &relocation); i++) {
        uint64_t info =
            set->standard_info ? set->standard_info(relocation.r_info) : relocation.r_info;
        uint64_t type = GELF_R_TYPE(info);
        bool is_indirect = type == set->indirect_function;
        if (!type || (!is_indirect && type != set->jump_slot && type != set->global_data))
            continue;
        GElf_Sym symbol;
        const char *name = NULL;
        if (!is_indirect && gelf_getshdr(symbols, &symbol_header) &&
            gelf_getsym(symbol_data, (int)GELF_R_SYM(info), &symbol))
            name = elf_strptr(elf, symbol_header.sh_link, symbol.st_name);
        if (name && !*name)
            continue;
        *VECTOR_ADD(&plt->slots) = (struct plt_slot){relocation.r_offset, name};
        for (uint32_t nth = 0, index; (index = map_find(by_slot, nth, relocation.r_offset)) != NONE;
             nth++) {
            plt->stubs.items[index].target = name;
            if (is_indirect)
                plt->stubs.items[index].resolver =
                    (uint64_t)relocation.r_addend & ~(uint64_t)set->mode_bits;
        }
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

void plt_read(struct plt *plt, struct machine_code *machine)
{
    enum {
        MAX_STUBS_OF_A_SLOT = 64 // a large program has one within reach of each of its parts
    };
    static const GElf_Word types[] = {SHT_RELA, SHT_REL};
    if (machine->set->find_stubs)
        machine->set->find_stubs(plt, machine);
    SCOPED(map) by_slot = {0};
    for (uint32_t i = 0; i < plt->stubs.count; i++)
        for (uint32_t nth = 0; plt->stubs.items[i].slot && nth < MAX_STUBS_OF_A_SLOT &&
                               map_intern(&by_slot, nth, plt->stubs.items[i].slot, i) != i;)
            nth++;
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        for (Elf_Scn *section = NULL;
             (section = elf_file_next_section(machine->file, section, types[i], &header));)
            name_stubs(plt, &by_slot, machine, section, &header);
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

void plt_narrow(const struct plt *plt, uint64_t address, struct piece *stretch)
{
    size_t rank = VECTOR_RANK(&plt->stubs, start, address);
    const struct plt_stub *stubs = plt->stubs.items;
    if (rank)
        stretch->start = MAX(stretch->start, stubs[rank - 1].start + stubs[rank - 1].size);
    if (rank < plt->stubs.count)
        stretch->end = MIN(stretch->end, stubs[rank].start);
}

void plt_drop(struct plt *plt)
{
    VECTOR_FREE(&plt->stubs);
    VECTOR_FREE(&plt->slots);
}
