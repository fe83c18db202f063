// AArch64's control flow. The encodings are those of the Arm Architecture Reference Manual's index.
#include "binary/sets/aarch64.h"

#include "binary/plt.h"
#include "binary/sets/capstone.h"
#include "binary/sets/mapping_symbols.h"
#include "binary/sets/range_checks.h"

enum {
    ZERO = 31, // or the stack pointer
    CALLER_SAVED = 0x4007ffff,
};

static uint64_t relative(const struct operation *operation, int64_t words)
{
    return operation->address + (uint64_t)(4 * words);
}

static void read_register_branch(struct sweep *sweep, struct held *registers, uint32_t word,
                                 struct operation *operation)
{
    uint32_t kind = bits_of(word, 21, 3), target = bits_of(word, 5, 5); // signed pointers or not
    if (kind == 0) {
        tracking_jump(sweep, operation, registers[target]);
    } else if (kind == 1) {
        tracking_call(operation, registers[target]);
    } else {
        operation->transfer = TRANSFER_END;
        operation->returns = true;
    }
}

static void read_transfer(struct sweep *sweep, struct held *registers, uint32_t word,
                          struct operation *operation)
{
    enum {
        ALWAYS = 14
    };
    if ((word & 0x7c000000) == 0x14000000) { // b, bl
        operation->transfer = word >> 31 ? TRANSFER_CALL : TRANSFER_JUMP;
        operation->target = relative(operation, signed_bits_of(word, 0, 26));
    } else if (word >> 24 == 0x54) { // b.cond
        operation->transfer = bits_of(word, 0, 4) < ALWAYS ? TRANSFER_BRANCH : TRANSFER_JUMP;
        operation->target = relative(operation, signed_bits_of(word, 5, 19));
    } else if ((word & 0x7c000000) == 0x34000000) { // cbz, tbz and their opposites
        operation->transfer = TRANSFER_BRANCH;
        operation->target = relative(operation, signed_bits_of(word, 5, word >> 25 & 1 ? 14 : 19));
    } else if ((word & 0xfe1f0000) == 0xd61f0000) {
        read_register_branch(sweep, registers, word, operation);
    } else if (word >> 16 == 0 || word >> 21 == 0x6a1 || word >> 21 == 0x6a2) { // udf, brk, hlt
        operation->transfer = TRANSFER_END;
    }
    if (operation->transfer)
        registers[RANGE_CHECKED] = (struct held){0};
    if (word >> 24 == 0x54)
        range_branch(registers, bits_of(word, 0, 4));
    if (operation->transfer == TRANSFER_CALL)
        tracking_clobber(registers, CALLER_SAVED);
}

// What is left of an index when only its low bits are kept.
static struct held narrowed(struct held value, uint32_t bits)
{
    enum {
        MAX_BITS = 6 // more are rather a type's width than a table's length
    };
    bool is_less = bits <= MAX_BITS && (!value.count || value.count > 1U << bits);
    return (struct held){.count = is_less ? 1U << bits : value.kind ? 0 : value.count};
}

static struct held compute(const struct sweep *sweep, const struct held *registers, uint32_t word)
{
    struct held first = registers[bits_of(word, 5, 5)], second = registers[bits_of(word, 16, 5)];
    uint32_t rotation = bits_of(word, 16, 6), top = bits_of(word, 10, 6);
    if ((word & 0x1f000000) == 0x10000000) { // adr, adrp
        uint64_t offset = (uint64_t)(signed_bits_of(word, 5, 19) * 4 + bits_of(word, 29, 2));
        return held_constant(word >> 31 ? (sweep->at & ~UINT64_C(0xfff)) + (offset << 12)
                                        : sweep->at + offset);
    }
    if ((word & 0xff800000) == 0x91000000) // add of a number
        return held_offset(sweep, first, bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1));
    if ((word & 0x7fe0ffe0) == 0x2a0003e0) // mov
        return second;
    if ((word & 0xffe00000) == 0x8b000000) // add, shifted
        return held_sum(sweep, first, held_shifted(second, top));
    if ((word & 0xffe00000) == 0x8b200000) { // add, extended
        second.is_signed |= bits_of(word, 15, 1);
        return held_sum(sweep, first, held_shifted(second, bits_of(word, 10, 3)));
    }
    if ((word & 0x7f800000) == 0x12000000 && !rotation) // and with a mask
        return narrowed(first, top + 1);
    if ((word & 0x7f800000) == 0x53000000 && top >= rotation) // ubfx, lsr, uxtb
        return narrowed(rotation ? (struct held){0} : first, top - rotation + 1);
    return (struct held){0};
}

static struct held load(struct sweep *sweep, const struct held *registers, uint32_t word)
{
    struct held base = registers[bits_of(word, 5, 5)];
    unsigned size = 1U << (word >> 30);
    bool is_signed = bits_of(word, 23, 1);
    if ((word & 0x3f000000) == 0x39000000)
        return held_load(sweep, held_offset(sweep, base, (int64_t)bits_of(word, 10, 12) * size),
                         size, is_signed);
    if ((word & 0x3f200c00) != 0x38200800 || base.kind != HELD_CONSTANT)
        return (struct held){0};
    struct held index = registers[bits_of(word, 16, 5)];
    index = (struct held){.count = index.count && !index.kind ? index.count
                                                              : registers[RANGE_CHECKED].count};
    return held_load(sweep, held_sum(sweep, base, index), size, is_signed);
}

static void track(struct sweep *sweep, struct held *registers, uint32_t word, bool loads)
{
    uint32_t result = bits_of(word, 0, 5);
    bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
    if ((word & 0x3b000000) == 0x18000000 && loads) // a literal, which only assembly has amid code
        sweep_expect_data(sweep, sweep->at + (uint64_t)(4 * signed_bits_of(word, 5, 19)),
                          word >> 30 == 2 && !bits_of(word, 26, 1) ? 4 : 4U << (word >> 30));
    if ((word & 0x7fc00000) == 0x71000000) // cmp with a number
        range_compare(registers, result == bits_of(word, 5, 5) ? ZERO : bits_of(word, 5, 5),
                      bits_of(word, 10, 12));
    else if ((word & 0x3e000000) == 0x3a000000 || (word & 0x3f000000) == 0x2b000000 ||
             (word & 0x3f000000) == 0x31000000) // others that set the flags
        registers[RANGE_COMPARED] = (struct held){0};
    if (computes && (word & 0x1fe00000) != 0x1a400000) { // ccmp has no result
        registers[result] = compute(sweep, registers, word);
    } else if (loads && (word & 0x0e000000) == 0x08000000) {
        registers[result] = load(sweep, registers, word);
        if ((word & 0x38000000) == 0x28000000) // of a pair
            registers[bits_of(word, 10, 5)] = (struct held){0};
    }
    registers[ZERO] = (struct held){0};
}

static void decode(struct sweep *sweep, struct cursor bytes, struct operation *operation)
{
    static const uint32_t NOP = 0xd503201f, FILLER_OF_LLD = 0xd4d4d4d4;
    if (mapping_symbols_mode(sweep, bytes, operation) == MODE_DATA)
        return;
    uint32_t word = (uint32_t)cursor_unsigned(&bytes, 4);
    struct held *registers = tracking_step(sweep);
    operation->length = 4;
    operation->effort = aarch64_effort(word);
    operation->is_padding = word == NOP || !word || word == FILLER_OF_LLD;
    operation->is_landing_pad = (word & 0xffffff3f) == 0xd503241f;
    operation->leaves_frame = (word & 0xffc003e0) == 0xa8c003e0 || // ldp that pops
                              (word & 0xff8003ff) == 0x910003ff || // add to sp
                              (word & 0xffffffbf) == 0xd50323bf || // autiasp
                              (word & 0xffe0fffe) == 0xaa0003f0;   // mov to x16, for a tail call
    read_transfer(sweep, registers, word, operation);
    track(sweep, registers, word, operation->effort.loads);
}

static void add_text(struct text *out, struct machine_code *machine,
                     const struct operation *operation, enum syntax syntax)
{
    // Capstone knows these as mere hints, or not at all.
    static const struct {
        uint32_t word;
        const char *text;
    } protections[] = {
        {0xd503233f, "paciasp"},   {0xd503237f, "pacibsp"},   {0xd50323bf, "autiasp"},
        {0xd50323ff, "autibsp"},   {0xd503219f, "autia1716"}, {0xd50321df, "autib1716"},
        {0xd503211f, "pacia1716"}, {0xd503215f, "pacib1716"}, {0xd50320ff, "xpaclri"},
        {0xd65f0bff, "retaa"},     {0xd65f0fff, "retab"},     {0xd503241f, "bti"},
        {0xd503245f, "bti c"},     {0xd503249f, "bti j"},     {0xd50324df, "bti jc"}};
    (void)syntax;
    struct cursor bytes = code_module_code(machine->code, operation->address);
    uint32_t word = (uint32_t)cursor_unsigned(&bytes, 4);
    for (size_t i = 0; i < COUNT_OF(protections); i++) {
        if (protections[i].word == word) {
            text_add(out, protections[i].text);
            return;
        }
    }
    if (!capstone_add_or_words(out, machine, CAPSTONE_AARCH64, operation) && aarch64_sve_name(word))
        text_format(out, " // SVE %s", aarch64_sve_name(word));
}

static void relocate(const struct relocation *relocation)
{
    uint64_t value = relocation->value, distance = value - relocation->address;
    uint64_t pages = (value >> 12) - (relocation->address >> 12);
    switch (relocation->type) {
    case R_AARCH64_ABS64:
    case R_AARCH64_ABS32:
        relocation_write(relocation, 0, relocation->type == R_AARCH64_ABS64 ? 64 : 32, value);
        break;
    case R_AARCH64_PREL64:
    case R_AARCH64_PREL32:
        relocation_write(relocation, 0, relocation->type == R_AARCH64_PREL64 ? 64 : 32, distance);
        break;
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
        relocation_write(relocation, 0, 26, distance >> 2);
        break;
    case R_AARCH64_CONDBR19:
    case R_AARCH64_TSTBR14:
        relocation_write(relocation, 5, relocation->type == R_AARCH64_CONDBR19 ? 19 : 14,
                         distance >> 2);
        break;
    case R_AARCH64_ADR_PREL_PG_HI21:
        relocation_write(relocation, 29, 2, pages);
        relocation_write(relocation, 5, 19, pages >> 2);
        break;
    case R_AARCH64_ADD_ABS_LO12_NC:
        relocation_write(relocation, 10, 12, value);
        break;
    }
}

const struct instruction_set set_aarch64 = {.name = "AArch64",
                                            .word_size = 8,
                                            .alignment = 4,
                                            .function_alignment = 16,
                                            .counts_arithmetic = true,
                                            .jump_slot = R_AARCH64_JUMP_SLOT,
                                            .global_data = R_AARCH64_GLOB_DAT,
                                            .indirect_function = R_AARCH64_IRELATIVE,
                                            .prepare = mapping_symbols_read,
                                            .decode = decode,
                                            .add_text = add_text,
                                            .find_stubs = plt_sweep_stubs,
                                            .relocate = relocate};
