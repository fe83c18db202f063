#include "unwind/cfi.h"

#include <dwarf.h>

enum {
    MAX_REMEMBERED = 8,
    // AArch64's. A walk takes the signature off every return address, so it need not know.
    SIGNING_WITH_PC_CHANGES = 0x2c,
    SIGNING_CHANGES
};

struct machine {
    const struct fde *fde;
    uint64_t location;
    struct cursor in;
    struct cfi_row *row;
    int64_t cfa_offset; // outlives a CFA expression, as assemblers expect
    unsigned depth;
    struct cfi_row initial, remembered[MAX_REMEMBERED];
};

static void set_rule(struct machine *machine, uint64_t column, struct cfi_rule rule)
{
    unsigned number = register_of_column(column);
    if (number < REGISTER_COUNT)
        machine->row->registers[number] = rule;
}

static void restore_rule(struct machine *machine, uint64_t column)
{
    unsigned number = register_of_column(column);
    if (number < REGISTER_COUNT)
        machine->row->registers[number] = machine->initial.registers[number];
}

static int64_t read_scaled(struct machine *machine, bool is_signed)
{
    uint64_t factor = is_signed ? (uint64_t)cursor_sleb(&machine->in) : cursor_uleb(&machine->in);
    return (int64_t)(factor * (uint64_t)machine->fde->data_alignment);
}

static struct cfi_rule read_offset_rule(struct machine *machine, enum cfi_how how, bool is_signed)
{
    return (struct cfi_rule){.how = how, .offset = read_scaled(machine, is_signed)};
}

static struct cfi_rule read_expression_rule(struct machine *machine, enum cfi_how how)
{
    struct cursor bytes = cursor_take(&machine->in, cursor_uleb(&machine->in));
    return (struct cfi_rule){
        .how = how, .expression_size = (uint32_t)cursor_left(&bytes), .expression = bytes.at};
}

static struct cfi_rule register_rule(uint64_t column, int64_t offset)
{
    unsigned base = register_of_column(column);
    if (base >= REGISTER_COUNT)
        return (struct cfi_rule){.how = CFI_UNDEFINED};
    return (struct cfi_rule){.how = CFI_IN_REGISTER, .base = (uint8_t)base, .offset = offset};
}

static void define_cfa(struct machine *machine, uint64_t base, int64_t offset)
{
    machine->row->cfa = register_rule(base, offset);
    machine->cfa_offset = offset;
}

static void move_cfa(struct machine *machine, int64_t offset)
{
    machine->cfa_offset = offset;
    if (machine->row->cfa.how == CFI_IN_REGISTER)
        machine->row->cfa.offset = offset;
}

// The instructions whose first operand is a register.
static void execute_on_register(struct machine *machine, uint8_t opcode, uint64_t number)
{
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_rule(machine, number,
                 read_offset_rule(machine, CFI_AT_OFFSET, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_rule(machine, number,
                 read_offset_rule(machine, CFI_IS_OFFSET, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended:
        restore_rule(machine, number);
        break;
    case DW_CFA_undefined:
        set_rule(machine, number, (struct cfi_rule){.how = CFI_UNDEFINED});
        break;
    case DW_CFA_same_value:
        set_rule(machine, number, (struct cfi_rule){.how = CFI_SAME});
        break;
    case DW_CFA_register:
        set_rule(machine, number, register_rule(cursor_uleb(&machine->in), 0));
        break;
    case DW_CFA_expression:
        set_rule(machine, number, read_expression_rule(machine, CFI_AT_EXPRESSION));
        break;
    case DW_CFA_val_expression:
        set_rule(machine, number, read_expression_rule(machine, CFI_IS_EXPRESSION));
        break;
    case DW_CFA_def_cfa:
        define_cfa(machine, number, (int64_t)cursor_uleb(&machine->in));
        break;
    case DW_CFA_def_cfa_sf:
        define_cfa(machine, number, read_scaled(machine, true));
        break;
    case DW_CFA_def_cfa_register:
        define_cfa(machine, number, machine->cfa_offset);
        break;
    default:
        cursor_fail(&machine->in);
    }
}

static void execute_extended(struct machine *machine, uint8_t opcode)
{
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_CFA_nop:
    case SIGNING_CHANGES:
    case SIGNING_WITH_PC_CHANGES:
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location += cursor_unsigned(in, (size_t)1 << (opcode - DW_CFA_advance_loc1)) *
                             machine->fde->code_alignment;
        break;
    case DW_CFA_remember_state:
        if (machine->depth == MAX_REMEMBERED)
            cursor_fail(in);
        else
            machine->remembered[machine->depth++] = *machine->row;
        break;
    case DW_CFA_restore_state:
        if (!machine->depth) {
            cursor_fail(in);
            break;
        }
        *machine->row = machine->remembered[--machine->depth];
        if (machine->row->cfa.how == CFI_IN_REGISTER)
            machine->cfa_offset = machine->row->cfa.offset;
        break;
    case DW_CFA_def_cfa_offset:
        move_cfa(machine, (int64_t)cursor_uleb(in));
        break;
    case DW_CFA_def_cfa_offset_sf:
        move_cfa(machine, read_scaled(machine, true));
        break;
    case DW_CFA_def_cfa_expression:
        machine->row->cfa = read_expression_rule(machine, CFI_IS_EXPRESSION);
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(in);
        break;
    default:
        execute_on_register(machine, opcode, cursor_uleb(in));
    }
}

static bool run(struct machine *machine, struct cursor program, uint64_t target)
{
    machine->in = program;
    while (cursor_left(&machine->in) && machine->location <= target) {
        uint8_t opcode = cursor_byte(&machine->in), operand = opcode & 0x3f;
        if (opcode - operand == DW_CFA_advance_loc)
            machine->location += operand * machine->fde->code_alignment;
        else if (opcode - operand == DW_CFA_offset)
            set_rule(machine, operand, read_offset_rule(machine, CFI_AT_OFFSET, false));
        else if (opcode - operand == DW_CFA_restore)
            restore_rule(machine, operand);
        else
            execute_extended(machine, opcode);
    }
    return !machine->in.failed;
}

bool cfi_row_at(const struct fde *fde, uint64_t link_address, struct cfi_row *row)
{
    *row = (struct cfi_row){.cfa.how = CFI_UNDEFINED};
    struct machine machine; // `remembered` is large, and is written before it is read
    memset(&machine, 0, offsetof(struct machine, remembered));
    machine.fde = fde;
    machine.location = fde->start;
    machine.row = row;
    unsigned holder = register_of_column(fde->return_register);
    if (holder == REGISTER_COUNT || (holder != REGISTER_PC && !HAS_LINK_REGISTER) ||
        !run(&machine, fde->initial_program, link_address))
        return false;
    machine.initial = *row;
    if (!run(&machine, fde->program, link_address))
        return false;
    if (holder != REGISTER_PC) {
        row->registers[REGISTER_PC] = row->registers[holder].how == CFI_SAME
                                          ? register_rule(fde->return_register, 0)
                                          : row->registers[holder];
        row->registers[REGISTER_LINK].how = CFI_UNDEFINED; // the caller's own call overwrote it
    }
    return true;
}
