// The control flow of Thumb, and the loads by which it reads data amid its code.
#include "binary/sets/arm.h"
#include "binary/sets/mapping_symbols.h"
#include "binary/sets/range_checks.h"

// The instructions that can name all registers: add, cmp, mov, bx and blx.
static void decode_high(const struct arm_step *step, uint32_t half)
{
    enum {
        ADD,
        CMP,
        MOV,
        EXCHANGE
    };
    uint32_t kind = bits_of(half, 8, 2), source = bits_of(half, 3, 4);
    uint32_t result = kind == EXCHANGE ? ARM_PC : bits_of(half, 7, 1) << 3 | bits_of(half, 0, 3);
    struct held value = step->registers[source];
    if (kind == EXCHANGE && bits_of(half, 7, 1)) {
        step->operation->transfer = TRANSFER_CALL;
    } else if (kind == EXCHANGE && source == ARM_PC) { // on to A32, in the next word
        sweep_expect_data(step->sweep, step->operation->address + 2, 2);
        arm_transfer(step, TRANSFER_JUMP, 0);
        step->sweep->mode = MODE_WORDS;
    } else if (kind >= MOV && result == ARM_PC && source == ARM_LR) {
        arm_return(step);
    } else if (kind != CMP) {
        arm_write(step, result,
                  kind == ADD ? held_sum(step->sweep, step->registers[result], value) : value);
    }
}

static void track_narrow(const struct arm_step *step, uint32_t half)
{
    struct sweep *sweep = step->sweep;
    struct held *registers = step->registers, *low = &registers[bits_of(half, 0, 3)],
                *high = &registers[bits_of(half, 8, 3)], first = registers[bits_of(half, 3, 3)];
    uint32_t group = half >> 11;
    if (group == 0x09) // ldr of a literal
        *high = held_load(sweep, arm_base(step, ARM_PC, 4 * bits_of(half, 0, 8)), 4, false);
    else if (group == 0x05) // cmp
        range_compare(registers, bits_of(half, 8, 3), bits_of(half, 0, 8));
    else if (group == 0x14) // adr
        *high = arm_base(step, ARM_PC, 4 * bits_of(half, 0, 8));
    else if (group == 0x0d) // ldr
        *low = held_load(sweep, held_offset(sweep, first, 4 * bits_of(half, 6, 5)), 4, false);
    else if (half >> 9 == 0x2c) // the same with an index
        *low = held_load(sweep, held_sum(sweep, first, registers[bits_of(half, 6, 3)]), 4, false);
    else if (half >> 9 == 0x0c) // adds
        *low = held_sum(sweep, first, registers[bits_of(half, 6, 3)]);
    else if (group == 0x04 || group == 0x06 || group == 0x07 || group == 0x13 || group == 0x15)
        *high = (struct held){0};
    else if (group <= 0x03 || group == 0x08 || group == 0x0b || group == 0x0f || group == 0x11 ||
             half >> 8 == 0xb2 || half >> 8 == 0xba)
        *low = (struct held){0};
    else if (group == 0x19 || half >> 8 == 0xbc) // ldm, pop
        tracking_forget(registers, bits_of(half, 0, 8));
}

static void decode_narrow(const struct arm_step *step, uint32_t half)
{
    enum {
        NOP = 0xbf00,
        OLD_NOP = 0x46c0
    };
    struct operation *operation = step->operation;
    if (half >> 6 == 0x10a || half >> 8 == 0x45) // cmp of registers
        step->registers[RANGE_COMPARED] = (struct held){0};
    operation->is_padding = half == NOP || half == OLD_NOP;
    operation->is_zeros = !half;
    operation->leaves_frame = half >> 8 == 0xbc || half >> 7 == 0x160; // pop, add to sp
    if (half >> 8 == 0xbf && half & 0xf)                               // it
        step->sweep->conditions = (uint8_t)half;
    else if (half >> 8 == 0xde) // udf
        operation->transfer = TRANSFER_END;
    else if (half >> 12 == 0xd && bits_of(half, 8, 4) < ARM_ALWAYS)
        arm_transfer(step, TRANSFER_BRANCH, 2 * signed_bits_of(half, 0, 8));
    else if (half >> 11 == 0x1c)
        arm_transfer(step, TRANSFER_JUMP, 2 * signed_bits_of(half, 0, 11));
    else if ((half & 0xf500) == 0xb100) // cbz, cbnz
        arm_transfer(step, TRANSFER_BRANCH, bits_of(half, 9, 1) << 6 | bits_of(half, 3, 5) << 1);
    else if (half >> 8 == 0xbd) // pop with the program counter
        arm_return(step);
    else if (half >> 10 == 0x11)
        decode_high(step, half);
    else
        track_narrow(step, half);
    if (half >> 12 == 0xd)
        range_branch(step->registers, bits_of(half, 8, 4));
}

static bool is_unconditional(uint32_t second)
{
    return second & 0x5000;
}

static int64_t branch_offset(uint32_t first, uint32_t second)
{
    uint32_t sign = bits_of(first, 10, 1), j1 = bits_of(second, 13, 1), j2 = bits_of(second, 11, 1);
    uint32_t high = is_unconditional(second) ? sign << 12 | (j1 == sign) << 11 |
                                                   (j2 == sign) << 10 | bits_of(first, 0, 10)
                                             : sign << 8 | j2 << 7 | j1 << 6 | bits_of(first, 0, 6);
    return 2 * signed_bits_of(high << 11 | bits_of(second, 0, 11), 0,
                              is_unconditional(second) ? 24 : 20);
}

void arm_move_thumb_target(const struct relocation *branch, uint64_t distance)
{
    uint32_t second = branch->word >> 16;
    uint64_t halves = (distance + (uint64_t)branch_offset(branch->word & 0xffff, second)) >> 1;
    bool is_far = is_unconditional(second);
    uint64_t sign = halves >> 23 & 1;
    relocation_write(branch, 0, is_far ? 10 : 6, halves >> 11);
    relocation_write(branch, 10, 1, sign);
    relocation_write(branch, 16, 11, halves);
    relocation_write(branch, 16 + 13, 1, is_far ? ~(halves >> 22 ^ sign) : halves >> 17);
    relocation_write(branch, 16 + 11, 1, is_far ? ~(halves >> 21 ^ sign) : halves >> 18);
}

static void decode_branch(const struct arm_step *step, uint32_t first, uint32_t second)
{
    bool links = bits_of(second, 14, 1), stays_thumb = bits_of(second, 12, 1);
    if (is_unconditional(second)) {
        arm_transfer(step, links ? TRANSFER_CALL : TRANSFER_JUMP, branch_offset(first, second));
        step->operation->target -= stays_thumb ? 0 : step->operation->target % 4;
    } else if (bits_of(first, 6, 4) < ARM_ALWAYS) {
        arm_transfer(step, TRANSFER_BRANCH, branch_offset(first, second));
        range_branch(step->registers, bits_of(first, 6, 4));
    } else if (first >> 4 == 0xf7f && second >> 12 == 0xa) { // udf
        step->operation->transfer = TRANSFER_END;
    }
    step->operation->is_padding = first == 0xf3af && second == 0x8000;
}

static void load(const struct arm_step *step, uint32_t first, uint32_t second)
{
    uint32_t base = bits_of(first, 0, 4), result = second >> 12;
    unsigned size = 1U << bits_of(first, 5, 2);
    bool is_far = bits_of(first, 7, 1);
    struct held address = {0};
    if (base == ARM_PC || is_far)
        address = arm_base(step, base, (is_far ? 1 : -1) * (int64_t)bits_of(second, 0, 12));
    else if (!bits_of(second, 6, 6))
        address =
            held_sum(step->sweep, step->registers[base],
                     held_shifted(step->registers[bits_of(second, 0, 4)], bits_of(second, 4, 2)));
    else if (bits_of(second, 8, 1)) // it moves its base
        step->registers[base] = (struct held){0};
    step->operation->leaves_frame = base == ARM_SP && result == ARM_LR;
    if (result == ARM_PC && size != 4) // a prefetch
        return;
    if (result == ARM_PC && base == ARM_SP)
        arm_return(step);
    else
        arm_write(step, result, held_load(step->sweep, address, size, bits_of(first, 8, 1)));
}

// tbb and tbh, whose entries count halves from the next instruction.
static void jump_by_table(const struct arm_step *step, uint32_t base, uint32_t index,
                          bool has_halves)
{
    struct held table = step->registers[base];
    arm_write(step, ARM_PC,
              (struct held){table.number, step->registers[ARM_PC].number,
                            step->registers[index].count,
                            .kind = table.kind == HELD_CONSTANT ? HELD_ENTRY : HELD_UNKNOWN,
                            .size = has_halves ? 2 : 1, .shift = 1});
}

static void compute(const struct arm_step *step, uint32_t first, uint32_t second)
{
    uint32_t base = bits_of(first, 0, 4), result = bits_of(second, 8, 4);
    int64_t number =
        bits_of(first, 10, 1) << 11 | bits_of(second, 12, 3) << 8 | bits_of(second, 0, 8);
    struct held value = {0};
    if ((first & 0xfbf0) == 0xf200 || (first & 0xfbf0) == 0xf2a0) // addw, subw, and so adr
        value = arm_base(step, base, bits_of(first, 7, 1) ? -number : number);
    else if ((first & 0xffe0) == 0xeb00 && !(second & 0x7030)) // add
        value =
            held_sum(step->sweep, step->registers[base],
                     held_shifted(step->registers[bits_of(second, 0, 4)], bits_of(second, 6, 2)));
    else if (first >> 4 == 0xf1b && second >> 8 == 0x0f) // cmp
        range_compare(step->registers, base, bits_of(second, 0, 8));
    if (result != ARM_PC) // that is a test
        step->registers[result] = value;
}

static void decode_wide(const struct arm_step *step, uint32_t first, uint32_t second)
{
    uint32_t base = bits_of(first, 0, 4);
    if (first >> 11 == 0x1e && second >> 15) {
        decode_branch(step, first, second);
    } else if (first >> 4 == 0xe8d && second >> 5 == 0x780) {
        jump_by_table(step, base, bits_of(second, 0, 4), bits_of(second, 4, 1));
    } else if ((first & 0xffd0) == 0xe890 || (first & 0xffd0) == 0xe910) { // ldm
        step->operation->leaves_frame = base == ARM_SP;
        tracking_forget(step->registers, bits_of(second, 0, 15));
        if (second >> 15)
            arm_return(step);
    } else if ((first & 0xfe50) == 0xe850) { // ldrd, ldrex
        int64_t offset = (bits_of(first, 7, 1) ? 4 : -4) * (int64_t)bits_of(second, 0, 8);
        if (bits_of(first, 8, 1))
            held_load(step->sweep, arm_base(step, base, offset), 8, false);
        tracking_forget(step->registers, 1U << (second >> 12) | 1U << bits_of(second, 8, 4));
    } else if ((first & 0xfe10) == 0xf810) {
        load(step, first, second);
    } else if ((first & 0xff30) == 0xed10 && (second & 0x0e00) == 0x0a00) {
        arm_load_vector(step, first << 16 | second, false);
    } else if ((first & 0xffb0) == 0xf920) {
        arm_load_vector(step, first << 16 | second, true);
    } else if (first >> 11 == 0x1e || first >> 9 == 0x75 || first >> 9 == 0x7d) {
        compute(step, first, second);
    } else if ((first & 0xff10) == 0xee10 && second & 0x10) { // from a coprocessor
        tracking_forget(step->registers, 1U << (second >> 12));
    }
}

void arm_decode_thumb(const struct arm_step *step, uint32_t first, uint32_t second)
{
    if (step->operation->length == 2)
        decode_narrow(step, first);
    else
        decode_wide(step, first, second);
}
