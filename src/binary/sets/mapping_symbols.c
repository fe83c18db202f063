#include "binary/sets/mapping_symbols.h"

#include <sys/param.h>

static enum code_mode mode_of(const char *name)
{
    if (!name || name[0] != '$' || !name[1] || (name[2] && name[2] != '.'))
        return MODE_UNKNOWN;
    return name[1] == 'd' ? MODE_DATA : name[1] == 't' ? MODE_THUMB : MODE_WORDS;
}

// Data may be empty, so at one address code has the last word.
static int by_address(const void *left, const void *right)
{
    const struct code_mark *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->mode, a->mode);
}

void mapping_symbols_read(struct machine_code *machine, const struct elf_file *symbols)
{
    GElf_Shdr header = {0};
    Elf_Scn *table = elf_file_next_section(symbols, NULL, SHT_SYMTAB, &header);
    if (!table)
        table = elf_file_next_section(symbols = machine->file, NULL, SHT_DYNSYM, &header);
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        enum code_mode mode = mode_of(elf_strptr(symbols->elf, header.sh_link, symbol.st_name));
        uint64_t address = symbol.st_value;
        GElf_Shdr section;
        if (!gelf_getshdr(elf_getscn(symbols->elf, symbol.st_shndx), &section) ||
            !(section.sh_flags & SHF_EXECINSTR))
            continue;
        machine->has_all_marks |= mode != MODE_UNKNOWN;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
            mode = address & machine->set->mode_bits ? MODE_THUMB : MODE_WORDS;
            address &= ~(uint64_t)machine->set->mode_bits;
        }
        if (mode)
            *VECTOR_ADD(&machine->marks) = (struct code_mark){address, mode};
    }
    VECTOR_SORT(&machine->marks, by_address);
}

enum code_mode mapping_symbols_mode(const struct sweep *sweep, struct cursor bytes,
                                    struct operation *operation)
{
    const struct machine_code *machine = sweep->machine;
    size_t rank = VECTOR_RANK(&machine->marks, address, sweep->at);
    const struct code_mark *mark = rank ? &machine->marks.items[rank - 1] : NULL;
    if (!mark || (!machine->has_all_marks && mark->address != sweep->at))
        return MODE_UNKNOWN;
    uint64_t end = MIN(sweep->piece.end, sweep->at + cursor_left(&bytes));
    if (mark->mode == MODE_DATA)
        sweep_take_data(operation, rank < machine->marks.count ? MIN(end, mark[1].address) : end);
    return mark->mode;
}
