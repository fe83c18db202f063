// Where the function that holds an address starts and ends, with or without symbols.
#include <sys/param.h>

#include "binary/binary_state.h"
#include "unwind/eh_frame.h"

static void narrow_to_section(const struct elf_file *file, uint64_t address, uint64_t *start,
                              uint64_t *end)
{
    for (uint32_t i = 0; i < file->code.segment_count; i++)
        if (address - file->code.segments[i].link_start < file->code.segments[i].size)
            *start = MAX(*start, file->code.segments[i].link_start);
    struct cursor rest = code_module_code(&file->code, address);
    *end = MIN(*end, address + cursor_left(&rest));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(file, section, SHT_PROGBITS, &header));) {
        if (header.sh_flags & SHF_EXECINSTR && address - header.sh_addr < header.sh_size) {
            *start = MAX(*start, header.sh_addr);
            *end = MIN(*end, header.sh_addr + header.sh_size);
        }
    }
}

// In many kernels' vDSOs each exported function only jumps to its nameless body.
static const struct symbol *find_vdso_alias(struct binary *binary, uint64_t body)
{
    uint64_t target;
    if (strcmp(binary->name, BINARY_VDSO_NAME) == 0)
        VECTOR_EACH(symbol, &binary->symbols.list)
            if (bare_code_is_jump(&binary->machine, symbol->start, &target) && target == body)
                return symbol;
    return NULL;
}

static const struct plt *plt_of(struct binary *binary)
{
    if (!binary->has_plt)
        plt_read(&binary->plt, &binary->machine);
    binary->has_plt = true;
    return &binary->plt;
}

struct holder binary_find_holder(struct binary *binary, uint64_t address)
{
    const struct code_module *code = &binary->file.code;
    uint64_t start = 0, end = UINT64_MAX;
    const struct symbol *label,
        *symbol = symbols_find(&binary->symbols, address, &start, &end, &label);
    // Some linkers name their stubs "sin$plt".
    const struct instruction_set *set = binary->machine.set;
    const struct plt_stub *stub = !symbol || strchr(symbol->name, '$') || set->has_stubs_in_text
                                      ? plt_find(plt_of(binary), address)
                                      : NULL;
    if (stub)
        return (struct holder){.stub = stub, .piece = {stub->start, stub->start + stub->size}};
    if (symbol)
        return (struct holder){symbol, .piece = {symbol->start, symbol->start + symbol->size}};

    uint64_t entry_start, entry_end;
    bool has_entry = eh_frame_extent(code, address, &entry_start, &entry_end);
    start = MAX(start, entry_start);
    end = MIN(end, entry_end);
    if (has_entry && set->has_stubs_in_text) { // one entry may cover them all
        struct piece gap = {start, end};
        plt_narrow(&binary->plt, address, &gap);
        start = gap.start;
        end = gap.end;
    }
    if (!binary->file.elf) {
        start = label ? label->start : address;
    } else if (code_module_code(code, address).failed) { // as when data was decoded as a call
        start = end = address;
    } else if (!has_entry) {
        narrow_to_section(&binary->file, address, &start, &end);
        struct piece stretch = {start, end};
        bool is_one = set->narrow && set->narrow(&binary->machine, address, &stretch);
        plt_narrow(&binary->plt, address, &stretch);
        start = stretch.start;
        end = stretch.end;
        // Where the symbols are complete, a label is followed by nothing but its own code.
        if (!is_one && (!label || label->start != start || !binary->symbols.complete))
            bare_code_function(&binary->bare, &binary->machine, address, &start, &end);
    }
    symbol = label && label->start == start ? label : find_vdso_alias(binary, start);
    return (struct holder){symbol, .piece = {start, end}};
}

static void keep_first(struct piece *first, uint64_t start, uint64_t size, uint64_t after)
{
    if (size && start + size > after && (!first->end || start < first->start))
        *first = (struct piece){start, start + size};
}

struct piece binary_next_section(const struct binary *binary, uint64_t address)
{
    const struct elf_file *file = &binary->file;
    struct piece first = {0};
    GElf_Shdr header;
    Elf_Scn *section = elf_file_next_section(file, NULL, SHT_PROGBITS, &header);
    // Without sections, the segments have to do.
    for (uint32_t i = 0; !section && i < file->code.segment_count; i++)
        if (file->code.segments[i].executable)
            keep_first(&first, file->code.segments[i].link_start, file->code.segments[i].size,
                       address);
    for (; section; section = elf_file_next_section(file, section, SHT_PROGBITS, &header)) {
        struct cursor rest = code_module_code(&file->code, header.sh_addr);
        if (header.sh_flags & SHF_EXECINSTR)
            keep_first(&first, header.sh_addr, MIN(header.sh_size, cursor_left(&rest)), address);
    }
    return first;
}

bool binary_symbol_piece(const struct binary *binary, size_t index, struct piece *piece)
{
    if (index >= binary->symbols.list.count)
        return false;
    const struct symbol *symbol = &binary->symbols.list.items[index];
    *piece = (struct piece){symbol->start, symbol->start + symbol->size};
    return true;
}

struct piece binary_piece(struct binary *binary, uint64_t address)
{
    return binary_find_holder(binary, address).piece;
}

// "f" for "f.cold", and the reverse. The cold part is always private to its file.
static const struct symbol *find_other_part(struct binary *binary, const struct symbol *symbol,
                                            bool *is_cold)
{
    const char *suffix = strstr(symbol->name, ".cold");
    *is_cold = suffix != NULL;
    if (suffix)
        return symbols_origin(&binary->symbols, symbol, (size_t)(suffix - symbol->name));
    const struct symbol *part = symbols_cold_part(&binary->symbols, symbol);
    return part ? part : symbol;
}

size_t binary_pieces(struct binary *binary, uint64_t address,
                     struct piece pieces[BINARY_MAX_PIECES], uint64_t *entry)
{
    struct holder holder = binary_find_holder(binary, address);
    bool is_cold = false;
    const struct symbol *other =
        holder.symbol ? find_other_part(binary, holder.symbol, &is_cold) : NULL;
    pieces[0] = holder.piece;
    *entry = is_cold ? other->start : holder.piece.start;
    if (other == holder.symbol || !other->size)
        return 1;
    bool is_later = other->start > holder.piece.start;
    pieces[!is_later] = holder.piece;
    pieces[is_later] = (struct piece){other->start, other->start + other->size};
    return 2;
}

const char *binary_callee_symbol(struct binary *binary, uint64_t target, bool is_slot)
{
    if (is_slot)
        return plt_slot_symbol(plt_of(binary), target);
    struct holder holder = binary_find_holder(binary, target);
    return holder.stub ? holder.stub->target : holder.symbol ? holder.symbol->name : NULL;
}
