// 32-bit Arm: which kind of code lies where, and what A32 and Thumb have in common.
#include "binary/sets/arm.h"

#include "binary/plt.h"
#include "binary/sets/capstone.h"
#include "binary/sets/mapping_symbols.h"

void arm_write(const struct arm_step *step, uint32_t number, struct held value)
{
    if (number == ARM_PC)
        tracking_jump(step->sweep, step->operation, value);
    else
        step->registers[number] = value;
}

void arm_return(const struct arm_step *step)
{
    step->operation->transfer = TRANSFER_END;
    step->operation->returns = true;
}

void arm_transfer(const struct arm_step *step, enum transfer transfer, int64_t offset)
{
    step->operation->transfer = transfer;
    step->operation->target = (uint32_t)(step->registers[ARM_PC].number + (uint64_t)offset);
}

struct held arm_base(const struct arm_step *step, uint32_t number, int64_t offset)
{
    struct held base = step->registers[number];
    base.number -= number == ARM_PC ? base.number % 4 : 0;
    return held_offset(step->sweep, base, offset);
}

void arm_load_vector(const struct arm_step *step, uint32_t word, bool is_structure)
{
    enum {
        ONE_REGISTER = 7,
        TWO_REGISTERS = 10
    };
    uint32_t type = bits_of(word, 8, 4);
    int64_t offset = (bits_of(word, 23, 1) ? 4 : -4) * (int64_t)bits_of(word, 0, 8);
    unsigned size = !is_structure           ? 4U << (type & 1)
                    : type == ONE_REGISTER  ? 8
                    : type == TWO_REGISTERS ? 16
                                            : 0;
    held_load(step->sweep, arm_base(step, bits_of(word, 16, 4), is_structure ? 0 : offset), size,
              false);
}

// Without symbols the code itself must tell. Most of A32's words start with the condition "always",
// and most of those are of a form that in Thumb would be a run of jumps.
static enum code_mode guess_mode(const struct sweep *sweep, struct cursor bytes)
{
    enum {
        WINDOW = 16,
        BX_PC = 0x4778,
        BX_LR = 0x4770
    };
    if (sweep->at % 4)
        return MODE_THUMB;
    unsigned count = 0, score = 0;
    while (count < WINDOW && cursor_left(&bytes) >= 4 && sweep->at + 4 * count < sweep->piece.end) {
        uint32_t word = (uint32_t)cursor_unsigned(&bytes, 4), top = word >> 24;
        if (!count++ && (word & 0xffff) == BX_PC && top != 0xe5)
            return MODE_THUMB;
        bool saves = word >> 16 == 0xe92d || word >> 16 == 0xe8bd;
        score += top >> 4 != ARM_ALWAYS ? 0 : top < 0xe8 || top == 0xea || saves ? 4 : 2;
        bool ends_a32 = word == 0xe12fff1e || (word & 0xffff8000) == 0xe8bd8000 || top == 0xea ||
                        (word & 0xff10f000) == 0xe510f000 || word == 0xe49df004;
        if (ends_a32 || word >> 16 == BX_LR || top == 0xbd || (word & 0xffff) == BX_LR)
            break;
    }
    // It takes more to change the mode than to keep it.
    unsigned needed = sweep->mode == MODE_WORDS ? 4 : sweep->mode == MODE_THUMB ? 11 : 9;
    return 4 * score >= needed * count ? MODE_WORDS : MODE_THUMB;
}

static enum code_mode find_mode(struct sweep *sweep, struct cursor bytes,
                                struct operation *operation)
{
    enum code_mode mode = mapping_symbols_mode(sweep, bytes, operation);
    const struct operation *previous = &sweep->previous;
    bool may_be_entry = sweep->spans_functions && (!operation_runs_on(previous) ||
                                                   previous->is_padding || previous->is_zeros);
    if (!mode)
        mode = sweep->mode && !may_be_entry ? sweep->mode : guess_mode(sweep, bytes);
    return mode;
}

static bool is_wide(uint32_t half)
{
    return half >> 11 >= 0x1d;
}

// Takes the condition of the next instruction of an IT block.
static uint32_t take_condition(struct sweep *sweep, struct operation *operation)
{
    uint8_t state = sweep->conditions;
    if (!(state & 0xf))
        return ARM_ALWAYS;
    sweep->conditions = state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0;
    operation->mode |= ARM_IS_IN_IT_BLOCK | (state >> 4) << ARM_CONDITION_SHIFT;
    return state >> 4;
}

static void decode(struct sweep *sweep, struct cursor bytes, struct operation *operation)
{
    enum {
        CALLER_SAVED = 0x500f
    };
    enum code_mode mode = find_mode(sweep, bytes, operation);
    if (mode == MODE_DATA)
        return;
    sweep->mode = mode;
    uint64_t room = cursor_left(&bytes);
    uint32_t first = (uint32_t)cursor_unsigned(&bytes, 2),
             second = (uint32_t)cursor_unsigned(&bytes, 2);
    operation->length = mode == MODE_WORDS || is_wide(first) ? 4 : 2;
    if (operation->length > room || (mode == MODE_WORDS && sweep->at % 4)) {
        sweep_take_data(operation, sweep->at + 2);
        return;
    }
    struct arm_step step = {sweep, tracking_step(sweep), operation};
    step.registers[ARM_PC] = held_constant(sweep->at + (mode == MODE_WORDS ? 8 : 4));
    uint32_t condition = second >> 12;
    if (mode == MODE_WORDS) {
        arm_decode_a32(&step, second << 16 | first);
    } else {
        operation->mode = ARM_IS_THUMB;
        condition = take_condition(sweep, operation);
        arm_decode_thumb(&step, first, second);
    }
    if (condition < ARM_ALWAYS && operation->transfer == TRANSFER_JUMP)
        operation->transfer = TRANSFER_BRANCH;
    else
        operation->is_conditional = condition < ARM_ALWAYS && operation->transfer;
    if (operation->transfer == TRANSFER_CALL)
        tracking_clobber(step.registers, CALLER_SAVED);
}

static void add_text(struct text *out, struct machine_code *machine,
                     const struct operation *operation, enum syntax syntax)
{
    (void)syntax;
    if (!(operation->mode & ARM_IS_THUMB)) {
        capstone_add_or_words(out, machine, CAPSTONE_ARM, operation);
        return;
    }
    // An instruction of an IT block is spelled with its condition, so it gets a block of its own.
    uint16_t halves[3] = {0xbf08 | (operation->mode >> ARM_CONDITION_SHIFT) << 4};
    memcpy(halves + 1, code_module_code(machine->code, operation->address).at, operation->length);
    size_t lead = operation->mode & ARM_IS_IN_IT_BLOCK ? 1 : 0;
    if (capstone_add(out, machine, CAPSTONE_THUMB,
                     cursor_over(halves + 1 - lead, operation->length + 2 * lead),
                     operation->address - 2 * lead))
        return;
    if (operation->length == 2)
        text_format(out, ".inst.n 0x%04x", halves[1]);
    else
        text_format(out, ".inst.w 0x%04x%04x", halves[1], halves[2]);
}

static void prepare(struct machine_code *machine, const struct elf_file *symbols)
{
    mapping_symbols_read(machine, symbols);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(machine->file->elf, i, &segment); i++)
        if (segment.p_type == PT_ARM_EXIDX)
            machine->function_index =
                (struct piece){segment.p_vaddr, segment.p_vaddr + segment.p_filesz};
}

static void relocate(const struct relocation *relocation)
{
    uint32_t type = relocation->type;
    uint64_t distance = (relocation->target & ~UINT64_C(1)) - relocation->address;
    if (type == R_ARM_ABS32)
        relocation_write(relocation, 0, 32, relocation->value);
    else if (type == R_ARM_REL32)
        relocation_write(relocation, 0, 32, relocation->value - relocation->address);
    else if (type == R_ARM_CALL || type == R_ARM_JUMP24) // rounded up, to stay in a Thumb function
        relocation_write(relocation, 0, 24, ((distance + 2) >> 2) + relocation->word);
    else if (type == R_ARM_THM_PC22 || type == R_ARM_THM_JUMP24 || type == R_ARM_THM_JUMP19)
        arm_move_thumb_target(relocation, distance);
}

const struct instruction_set set_arm = {.name = "Arm",
                                        .word_size = 4,
                                        .alignment = 2,
                                        .function_alignment = 4,
                                        .mode_bits = 1,
                                        .jump_slot = R_ARM_JUMP_SLOT,
                                        .global_data = R_ARM_GLOB_DAT,
                                        .indirect_function = R_ARM_IRELATIVE,
                                        .prepare = prepare,
                                        .decode = decode,
                                        .add_text = add_text,
                                        .find_stubs = plt_sweep_stubs,
                                        .narrow = arm_narrow,
                                        .relocate = relocate};
