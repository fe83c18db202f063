#include "binary/cuda/line_program.h"

#include <dwarf.h>

enum {
    INLINED_CALL = 0x90, // NVIDIA's extended opcodes
    FUNCTION_NAME = 0x91,
};

struct machine {
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
    struct cursor operand_counts;
    uint64_t names; // where the program's own start in .debug_str
    struct program_row row;
    struct line_sequence sequence;
};

static const struct program_row FIRST_ROW = {.file = 1, .line = 1};

// False if it is empty, as the one that ends a list is.
static bool skip_string(struct cursor *bytes)
{
    bool has_text = cursor_byte(bytes);
    while (has_text && cursor_byte(bytes))
        ;
    return has_text;
}

static bool read_header(struct machine *machine, struct cursor *program)
{
    uint64_t version = cursor_unsigned(program, 2);
    struct cursor header = cursor_take(program, cursor_unsigned(program, 4));
    machine->address_step = cursor_byte(&header);
    cursor_take(&header, version >= 4 ? 2 : 1);
    machine->line_base = (int8_t)cursor_byte(&header);
    machine->line_range = cursor_byte(&header);
    machine->first_special = cursor_byte(&header);
    machine->operand_counts = cursor_take(&header, machine->first_special - 1U);
    while (skip_string(&header)) // directories
        ;
    while (skip_string(&header)) // files, each with its directory, time and size
        for (int i = 0; i < 3; i++)
            cursor_uleb(&header);
    bool is_whole = !header.failed;
    machine->names = cursor_unsigned(&header, 4);
    return is_whole && version >= 2 && version <= 4 && machine->line_range;
}

// True if it ends the sequence.
static bool run_extended(struct machine *machine, struct cursor operation)
{
    uint8_t opcode = cursor_byte(&operation);
    if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_unsigned(&operation, sizeof(uint64_t));
    if (opcode == INLINED_CALL)
        machine->row.context = cursor_uleb(&operation);
    if (opcode == INLINED_CALL || opcode == FUNCTION_NAME)
        machine->row.name = machine->names + cursor_uleb(&operation);
    return opcode == DW_LNE_end_sequence;
}

// True if it adds a row.
static bool run_plain(struct machine *machine, uint8_t opcode, struct cursor *program)
{
    struct program_row *row = &machine->row;
    bool is_special = opcode >= machine->first_special;
    unsigned special = (is_special ? opcode : UINT8_MAX) - machine->first_special;
    if (is_special || opcode == DW_LNS_const_add_pc) {
        row->address += (uint64_t)machine->address_step * (special / machine->line_range);
        row->line += is_special ? (uint64_t)machine->line_base + special % machine->line_range : 0;
    } else if (opcode == DW_LNS_advance_pc) {
        row->address += machine->address_step * cursor_uleb(program);
    } else if (opcode == DW_LNS_fixed_advance_pc) {
        row->address += cursor_unsigned(program, 2);
    } else if (opcode == DW_LNS_advance_line) {
        row->line += (uint64_t)cursor_sleb(program);
    } else if (opcode == DW_LNS_set_file) {
        row->file = cursor_uleb(program);
    } else {
        for (uint8_t left = machine->operand_counts.at[opcode - 1]; left; left--)
            cursor_uleb(program);
    }
    return is_special || opcode == DW_LNS_copy;
}

void line_program_run(struct cursor section, line_sequence_visitor *visit, void *context)
{
    struct machine machine = {0};
    for (const uint8_t *start = section.at; cursor_left(&section);) {
        machine.sequence.program = (uint64_t)(section.at - start);
        machine.sequence.rows.count = 0;
        machine.row = FIRST_ROW;
        struct cursor program = cursor_take(&section, cursor_unsigned(&section, 4));
        for (bool is_known = read_header(&machine, &program); is_known && cursor_left(&program);) {
            uint8_t opcode = cursor_byte(&program);
            bool ends =
                !opcode && run_extended(&machine, cursor_take(&program, cursor_uleb(&program)));
            if (ends || (opcode && run_plain(&machine, opcode, &program)))
                *VECTOR_ADD(&machine.sequence.rows) = machine.row;
            if (ends) {
                visit(context, &machine.sequence);
                machine.sequence.rows.count = 0;
                machine.row = FIRST_ROW;
            }
        }
    }
    VECTOR_FREE(&machine.sequence.rows);
}
