// The control flow of A32, and the loads by which it reads data amid its code.
#include "binary/sets/arm.h"
#include "binary/sets/range_checks.h"

// The last operand, where it is a register that is at most shifted left.
static struct held shifted_register(const struct arm_step *step, uint32_t word)
{
    return bits_of(word, 4, 3)
               ? (struct held){0}
               : held_shifted(step->registers[bits_of(word, 0, 4)], bits_of(word, 7, 5));
}

// GCC's position-independent switch has a jump for each case, one after the other.
static void jump_into_jumps(const struct arm_step *step)
{
    uint64_t first = step->registers[ARM_PC].number;
    sweep_add_table(
        step->sweep, step->operation,
        (struct jump_table){.address = first,
                            .base = first,
                            .count = (uint32_t)step->registers[RANGE_COMPARED].number + 1,
                            .entry_size = 4,
                            .is_code = true});
}

static void compute(const struct arm_step *step, uint32_t word)
{
    enum {
        SUB = 2,
        ADD = 4,
        FIRST_TEST = 8,
        CMP = 10,
        LAST_TEST = 11,
        MOV = 13
    };
    uint32_t kind = bits_of(word, 21, 4), result = bits_of(word, 12, 4);
    uint32_t rotation = 2 * bits_of(word, 8, 4), byte = bits_of(word, 0, 8);
    int64_t number = byte >> rotation | byte << (32 - rotation) % 32;
    bool has_number = bits_of(word, 25, 1);
    struct held first = step->registers[bits_of(word, 16, 4)], value = {0};
    if (kind >= FIRST_TEST && kind <= LAST_TEST) { // their place also holds movw, clz and others
        if (!bits_of(word, 20, 1) && result != ARM_PC)
            step->registers[result] = value;
        else if (has_number && kind == CMP)
            range_compare(step->registers, bits_of(word, 16, 4), (uint32_t)number);
        else
            step->registers[RANGE_COMPARED] = value;
        return;
    }
    if (has_number && (kind == ADD || kind == SUB))
        value = held_offset(step->sweep, first, kind == ADD ? number : -number);
    else if (!has_number && kind == ADD)
        value = held_sum(step->sweep, first, shifted_register(step, word));
    else if (!has_number && kind == MOV)
        value = shifted_register(step, word);
    step->operation->leaves_frame = kind == ADD && result == ARM_SP;
    if ((word & 0x0fffffff) == 0x01a0f00e) // mov pc, lr
        arm_return(step);
    else if ((word & 0xfffffff0) == 0x908ff100 &&
             step->registers[RANGE_COMPARED].kind == HELD_CONSTANT)
        jump_into_jumps(step); // addls pc, pc, INDEX, lsl #2
    else
        arm_write(step, result, value);
}

static void load(const struct arm_step *step, uint32_t word)
{
    uint32_t base = bits_of(word, 16, 4), result = bits_of(word, 12, 4);
    int64_t offset = (bits_of(word, 23, 1) ? 1 : -1) * (int64_t)bits_of(word, 0, 12);
    bool adds_first = bits_of(word, 24, 1);
    struct held address = bits_of(word, 25, 1) ? held_sum(step->sweep, step->registers[base],
                                                          shifted_register(step, word))
                                               : arm_base(step, base, adds_first ? offset : 0);
    if (base != ARM_PC && (!adds_first || bits_of(word, 21, 1)))
        step->registers[base] = (struct held){0};
    if (result == ARM_PC && base == ARM_SP)
        arm_return(step);
    else
        arm_write(step, result,
                  held_load(step->sweep, address, bits_of(word, 22, 1) ? 1 : 4, false));
}

// Multiplications, and loads and stores of other sizes.
static void decode_extra(const struct arm_step *step, uint32_t word)
{
    uint32_t result = bits_of(word, bits_of(word, 5, 2) ? 12 : 16, 4);
    int64_t offset =
        (bits_of(word, 23, 1) ? 1 : -1) * (int64_t)(bits_of(word, 8, 4) << 4 | bits_of(word, 0, 4));
    if ((word & 0x015000f0) == 0x014000d0) { // ldrd
        held_load(step->sweep, arm_base(step, bits_of(word, 16, 4), offset), 8, false);
        step->registers[result | 1] = (struct held){0};
    }
    step->registers[result] = (struct held){0};
}

void arm_decode_a32(const struct arm_step *step, uint32_t word)
{
    static const uint32_t NOP = 0xe320f000, OLD_NOP = 0xe1a00000, FILLER_OF_LLD = 0xd4d4d4d4;
    struct operation *operation = step->operation;
    operation->is_padding = word == NOP || word == OLD_NOP || word == FILLER_OF_LLD;
    operation->is_zeros = !word;
    if (word >> 25 == 0x7d) { // blx, to Thumb
        arm_transfer(step, TRANSFER_CALL,
                     4 * signed_bits_of(word, 0, 24) + 2 * bits_of(word, 24, 1));
    } else if ((word & 0xffb00000) == 0xf4200000) {
        arm_load_vector(step, word, true);
    } else if (word >> 28 == 0xf || operation->is_padding) {
        return;
    } else if ((word & 0x0e000000) == 0x0a000000) { // b, bl
        arm_transfer(step, bits_of(word, 24, 1) ? TRANSFER_CALL : TRANSFER_JUMP,
                     4 * signed_bits_of(word, 0, 24));
    } else if ((word & 0x0fffffff) == 0x012fff1e || (word & 0x0e108000) == 0x08108000) {
        arm_return(step); // bx lr, or a load of several with the program counter
    } else if ((word & 0x0ffffff0) == 0x012fff10) { // bx
        arm_write(step, ARM_PC, step->registers[bits_of(word, 0, 4)]);
    } else if ((word & 0x0ffffff0) == 0x012fff30) { // blx
        operation->transfer = TRANSFER_CALL;
    } else if ((word & 0xfff000f0) == 0xe7f000f0) { // udf
        operation->transfer = TRANSFER_END;
    } else if ((word & 0x0e100000) == 0x08100000) { // ldm
        operation->leaves_frame = bits_of(word, 16, 4) == ARM_SP;
        tracking_forget(step->registers, bits_of(word, 0, 15));
    } else if ((word & 0x0f300e00) == 0x0d100a00) {
        arm_load_vector(step, word, false);
    } else if ((word & 0x0e000010) == 0x06000010) { // for media
        step->registers[bits_of(word, 12, 4)] = (struct held){0};
    } else if ((word & 0x0c100000) == 0x04100000) {
        load(step, word);
    } else if ((word & 0x0e000090) == 0x00000090) {
        decode_extra(step, word);
    } else if ((word & 0x0c000000) == 0) {
        compute(step, word);
    }
    // Before blx there was `mov lr, pc` and a jump.
    if (operation->transfer >= TRANSFER_INDIRECT && step->registers[ARM_LR].kind == HELD_CONSTANT &&
        step->registers[ARM_LR].number == operation->address + 4)
        *operation = (struct operation){operation->address, .length = 4, .transfer = TRANSFER_CALL};
}
