#include "unwind/steps.h"

enum {
    ZERO = 31, // where it is not the stack pointer
    FIRST_CALL_SCRATCH = 16,
    LAST_CALL_SCRATCH = 17
};

enum indexing {
    INDEX_AFTER = 1,
    INDEX_NONE,
    INDEX_BEFORE
};

// `moved` has the registers that are whole words, or ZERO.
static void add_transfer(struct steps *steps, uint32_t word, const unsigned moved[2],
                         enum indexing indexing, int32_t offset)
{
    unsigned base = bits_of(word, 5, 5);
    enum step_kind kind = bits_of(word, 22, 1) ? STEP_LOAD : STEP_STORE;
    int32_t first = indexing == INDEX_AFTER ? 0 : offset;
    for (int turn = 0; turn < 2; turn++) {
        int i = moved[0] == base ? 1 - turn : turn; // the base is overwritten last
        if (moved[i] != ZERO)
            steps_add(steps, kind, moved[i], base, first + i * WORD_SIZE);
    }
    if (indexing == INDEX_AFTER || indexing == INDEX_BEFORE)
        steps_add(steps, STEP_ADD, base, base, offset);
}

static void decode_transfer(struct steps *steps, uint32_t word)
{
    bool is_vector = bits_of(word, 26, 1), is_word = (word & 0xc4800000) == 0xc0000000;
    unsigned single[] = {is_word ? bits_of(word, 0, 5) : ZERO, ZERO};
    if ((word & 0x3a000000) == 0x28000000) { // ldp, stp
        unsigned size = bits_of(word, 30, 2);
        bool are_words = !is_vector && size == 2;
        unsigned pair[] = {are_words ? bits_of(word, 0, 5) : ZERO,
                           are_words ? bits_of(word, 10, 5) : ZERO};
        add_transfer(steps, word, pair, bits_of(word, 23, 2),
                     signed_bits_of(word, 15, 7) * (is_vector   ? 4 << size
                                                    : are_words ? 8
                                                                : 4));
    } else if ((word & 0x3b000000) == 0x39000000) { // ldr, str with a scaled offset
        add_transfer(steps, word, single, INDEX_NONE, (int32_t)bits_of(word, 10, 12) * WORD_SIZE);
    } else if ((word & 0x3b200000) == 0x38000000) { // with an unscaled one
        add_transfer(steps, word, single, bits_of(word, 10, 2), signed_bits_of(word, 12, 9));
    }
}

static void decode_arithmetic(struct steps *steps, uint32_t word)
{
    unsigned subject = bits_of(word, 0, 5), base = bits_of(word, 5, 5),
             other = bits_of(word, 16, 5);
    int32_t sign = bits_of(word, 30, 1) ? -1 : 1;
    unsigned shift = bits_of(word, 21, 2) * 16;
    bool is_wide_move = (word & 0x5f800000) == 0x52800000 && subject != ZERO; // movz, movk
    if ((word & 0xbf800000) == 0x91000000) // add, sub with a number
        steps_add(steps, STEP_ADD, subject, base,
                  sign * (int32_t)(bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1)));
    else if ((word & 0xbfe01c00) == 0x8b200000 && other != ZERO) // with a register
        steps_add_other(steps, subject, base, other, sign);
    else if ((word & 0xffe0ffe0) == 0xaa0003e0 && other != ZERO && subject != ZERO) // mov
        steps_add(steps, STEP_ADD, subject, other, 0);
    else if (is_wide_move && shift < 32)
        steps_add(steps, bits_of(word, 29, 1) ? STEP_ADD : STEP_SET, subject, subject,
                  (int32_t)(bits_of(word, 5, 16) << shift));
    else if (is_wide_move || (word & 0xbfe00000) == 0x8b200000 ||
             (word & 0xff800000) == 0x92000000 || // and
             (word & 0xffa0f800) == 0x04205000)   // addvl, addpl
        steps_add(steps, STEP_FORGET, subject, 0, 0);
}

static void decode_through_register(struct steps *steps, uint32_t word)
{
    unsigned through = bits_of(word, 5, 5), kind = bits_of(word, 21, 3);
    if (kind == 1)
        steps_go(steps, FLOW_CALL, 0);
    else if (kind == 2) // the forms that check a signature name no register
        steps_go_through(steps, FLOW_RETURN, through == ZERO ? REGISTER_LINK : through);
    else if (kind == 0 && (through == FIRST_CALL_SCRATCH || through == LAST_CALL_SCRATCH))
        steps_go(steps, FLOW_TAIL, 0);
    else
        steps_go_through(steps, kind ? FLOW_STOP : FLOW_INDIRECT, through);
}

void steps_decode(const struct code_module *module, uint64_t address, struct steps *steps)
{
    uint32_t word = steps_begin(steps, module, address, 4);
    if (word >> 16 == 0 || (word & 0xffa00000) == 0xd4200000 ||
        (word & 0xffe00000) == 0xd4400000) // udf, brk, hlt
        steps_go(steps, FLOW_STOP, 0);
    else if ((word & 0x7c000000) == 0x14000000) // b, bl
        steps_go(steps, word >> 31 ? FLOW_CALL : FLOW_JUMP,
                 steps_displace(address, signed_bits_of(word, 0, 26) * INT64_C(4)));
    else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) // b.cond, cbz
        steps_go(steps, FLOW_BRANCH,
                 steps_displace(address, signed_bits_of(word, 5, 19) * INT64_C(4)));
    else if ((word & 0x7e000000) == 0x36000000) // tbz
        steps_go(steps, FLOW_BRANCH,
                 steps_displace(address, signed_bits_of(word, 5, 14) * INT64_C(4)));
    else if ((word & 0xfe1f0000) == 0xd61f0000)
        decode_through_register(steps, word);
    else if ((word & 0x0a000000) == 0x08000000)
        decode_transfer(steps, word);
    else
        decode_arithmetic(steps, word);
}
