#include "unwind/eh_frame.h"

#include <dwarf.h>

// A cursor that knows its link-time address, as pc-relative pointers need.
struct located {
    struct cursor bytes;
    uint64_t displacement;
};

static struct located locate(const struct code_module *module, uint64_t address)
{
    struct cursor bytes = code_module_bytes(module, address);
    return (struct located){bytes, address - (uintptr_t)bytes.at};
}

static uint64_t address_of(const struct located *in)
{
    return (uintptr_t)in->bytes.at + in->displacement;
}

static uint64_t read_encoded(struct cursor *bytes, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return cursor_uleb(bytes);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(bytes);
    case DW_EH_PE_udata2:
        return cursor_unsigned(bytes, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)cursor_signed(bytes, 2);
    case DW_EH_PE_udata4:
        return cursor_unsigned(bytes, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed(bytes, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(bytes, 8);
    default:
        cursor_fail(bytes);
        return 0;
    }
}

static uint64_t read_pointer(struct located *in, uint8_t encoding)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address_of(in) : 0;
    return base + read_encoded(&in->bytes, encoding);
}

static struct located read_entry(const struct code_module *module, uint64_t address)
{
    struct located in = locate(module, address);
    uint64_t length = cursor_unsigned(&in.bytes, 4);
    if (length == UINT32_MAX)
        length = cursor_unsigned(&in.bytes, 8);
    in.bytes = cursor_take(&in.bytes, length);
    return in;
}

static bool parse_common(struct cursor cie, struct fde *fde, uint8_t *encoding, bool *augmented)
{
    uint64_t id = cursor_unsigned(&cie, 4);
    uint8_t version = cursor_byte(&cie);
    const uint8_t *letters = cie.at;
    while (cursor_byte(&cie))
        ;
    fde->code_alignment = cursor_uleb(&cie);
    fde->data_alignment = cursor_sleb(&cie);
    fde->return_register = version == 1 ? cursor_byte(&cie) : cursor_uleb(&cie);
    if (cie.failed || id != 0 || (version != 1 && version != 3) || (*letters && *letters != 'z'))
        return false;
    *augmented = *letters == 'z';
    struct cursor data = cursor_take(&cie, *augmented ? cursor_uleb(&cie) : 0);
    for (; *letters; letters++) {
        if (*letters == 'R')
            *encoding = cursor_byte(&data);
        else if (*letters == 'L')
            cursor_byte(&data);
        else if (*letters == 'P')
            read_encoded(&data, cursor_byte(&data));
        else if (*letters == 'S')
            fde->signal_frame = true;
    }
    fde->initial_program = cie;
    return !data.failed;
}

static bool parse_entry(const struct code_module *module, uint64_t address, struct fde *fde)
{
    *fde = (struct fde){0};
    struct located in = read_entry(module, address);
    uint64_t common = address_of(&in);
    common -= cursor_unsigned(&in.bytes, 4);
    uint8_t encoding = DW_EH_PE_absptr;
    bool augmented = false;
    if (in.bytes.failed ||
        !parse_common(read_entry(module, common).bytes, fde, &encoding, &augmented))
        return false;
    fde->start = read_pointer(&in, encoding);
    fde->end = fde->start + read_encoded(&in.bytes, encoding);
    if (augmented)
        cursor_take(&in.bytes, cursor_uleb(&in.bytes));
    fde->program = in.bytes;
    return !in.bytes.failed;
}

static struct search_table open_table(const struct code_module *module)
{
    if (module->index.count || !module->eh_frame_hdr)
        return module->index;
    struct cursor in = code_module_bytes(module, module->eh_frame_hdr);
    uint8_t version = cursor_byte(&in), pointer_encoding = cursor_byte(&in);
    uint8_t count_encoding = cursor_byte(&in), table_encoding = cursor_byte(&in);
    read_encoded(&in, pointer_encoding);
    uint64_t count = read_encoded(&in, count_encoding);
    // Every linker writes this one encoding.
    if (in.failed || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > cursor_left(&in) / 8)
        return (struct search_table){0};
    return (struct search_table){in.at, count, module->eh_frame_hdr};
}

enum column {
    COLUMN_CODE,
    COLUMN_ENTRY
};

static uint64_t table_address(struct search_table table, uint64_t row, enum column column)
{
    struct cursor offset = cursor_over(table.entries + (row * 2 + column) * 4, 4);
    return table.base + (uint64_t)cursor_signed(&offset, 4);
}

// How many entries start at or before `address`.
static uint64_t table_rank(struct search_table table, uint64_t address)
{
    uint64_t low = 0, high = table.count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (table_address(table, middle, COLUMN_CODE) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool parse_last_of(const struct code_module *module, struct search_table table,
                          uint64_t rank, struct fde *fde)
{
    return rank && parse_entry(module, table_address(table, rank - 1, COLUMN_ENTRY), fde);
}

bool eh_frame_find(const struct code_module *module, uint64_t address, struct fde *fde)
{
    struct search_table table = open_table(module);
    return parse_last_of(module, table, table_rank(table, address), fde) && address >= fde->start &&
           address < fde->end;
}

bool eh_frame_extent(const struct code_module *module, uint64_t address, uint64_t *start,
                     uint64_t *end)
{
    struct search_table table = open_table(module);
    uint64_t rank = table_rank(table, address);
    struct fde fde;
    bool preceded = parse_last_of(module, table, rank, &fde) && fde.start <= address;
    if (preceded && address < fde.end) {
        *start = fde.start;
        *end = fde.end;
        return true;
    }
    *start = preceded ? fde.end : 0;
    *end = rank < table.count ? table_address(table, rank, COLUMN_CODE) : UINT64_MAX;
    return false;
}

bool eh_frame_next(const struct code_module *module, uint64_t *address, struct fde *fde)
{
    struct located in = read_entry(module, *address);
    if (!cursor_left(&in.bytes))
        return false;
    if (!parse_entry(module, *address, fde))
        *fde = (struct fde){0};
    *address = address_of(&in) + cursor_left(&in.bytes);
    return true;
}
