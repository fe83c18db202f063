// Conditions are ignored, but for those of branches. The conditional instructions that change a
// frame come right before a return of the same condition, so doing them all is one real path.
#include "unwind/steps.h"

enum {
    CALL_SCRATCH = 12,
    ALWAYS = 14
};

// How a load or a store finds its address.
struct addressing {
    unsigned base;
    bool before, upward, writes_back;
};

struct decoding {
    const struct code_module *module;
    struct steps *steps;
    uint64_t pc; // as the instruction reads it
};

static void jump_through(struct steps *steps, unsigned through)
{
    steps_go_through(steps,
                     through == REGISTER_LINK  ? FLOW_RETURN
                     : through == CALL_SCRATCH ? FLOW_TAIL
                                               : FLOW_INDIRECT,
                     through);
}

static void note_load_of_pc(struct steps *steps, unsigned base)
{
    steps_go_through(steps, base == CALL_SCRATCH ? FLOW_TAIL : FLOW_RETURN, REGISTER_PC);
}

static void add_many(struct steps *steps, bool loads, uint32_t list, struct addressing how)
{
    int32_t size = __builtin_popcount(list) * WORD_SIZE;
    int32_t offset = (how.upward ? 0 : -size) + (how.before == how.upward ? WORD_SIZE : 0);
    int32_t own = 0; // the base is overwritten last
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (number == how.base)
            own = offset;
        else if (list >> number & 1)
            steps_add(steps, loads ? STEP_LOAD : STEP_STORE, number, how.base, offset);
        offset += (int32_t)(list >> number & 1) * WORD_SIZE;
    }
    if (list >> how.base & 1)
        steps_add(steps, loads ? STEP_LOAD : STEP_STORE, how.base, how.base, own);
    else if (how.writes_back)
        steps_add(steps, STEP_ADD, how.base, how.base, how.upward ? size : -size);
    if (loads && list >> REGISTER_PC & 1)
        note_load_of_pc(steps, how.base);
}

// `second` is REGISTER_COUNT unless two words move.
static void add_transfer(const struct decoding *decoding, bool loads, unsigned first,
                         unsigned second, struct addressing how, uint32_t distance)
{
    struct steps *steps = decoding->steps;
    int32_t offset = how.upward ? (int32_t)distance : -(int32_t)distance;
    if (how.base == REGISTER_PC) {
        struct cursor literal =
            code_module_code(decoding->module, steps_displace(decoding->pc & ~UINT64_C(3), offset));
        if (loads && first == REGISTER_PC) // as a linker's stub for a far call does
            steps_go(steps, FLOW_TAIL, 0);
        else if (loads)
            steps_add(steps, STEP_SET, first, 0, (int32_t)cursor_signed(&literal, WORD_SIZE));
        return;
    }
    enum step_kind kind = loads ? STEP_LOAD : STEP_STORE;
    steps_add(steps, kind, first, how.base, how.before ? offset : 0);
    if (second < REGISTER_COUNT)
        steps_add(steps, kind, second, how.base, (how.before ? offset : 0) + WORD_SIZE);
    if (how.writes_back || !how.before)
        steps_add(steps, STEP_ADD, how.base, how.base, offset);
    if (loads && first == REGISTER_PC)
        note_load_of_pc(steps, how.base);
}

// These bits are the same in the long forms of both instruction sets.
static struct addressing addressing_of(uint32_t word)
{
    return (struct addressing){bits_of(word, 16, 4), bits_of(word, 24, 1), bits_of(word, 23, 1),
                               bits_of(word, 21, 1)};
}

// False unless it is vpush or vpop.
static bool decode_vector_stack(struct steps *steps, uint32_t word)
{
    bool pushes = (word & 0x0fbf0e00) == 0x0d2d0a00;
    if (!pushes && (word & 0x0fbf0e00) != 0x0cbd0a00)
        return false;
    steps_add(steps, STEP_ADD, REGISTER_SP, REGISTER_SP,
              (int32_t)bits_of(word, 0, 8) * (pushes ? -4 : 4));
    return true;
}

static uint32_t rotated(uint32_t number, unsigned right)
{
    return right ? number >> right | number << (32 - right) : number;
}

enum action {
    ACTION_OTHER,
    ACTION_ADD,
    ACTION_SUBTRACT,
    ACTION_MOVE
};

static void add_with_number(struct steps *steps, enum action action, unsigned subject,
                            unsigned base, uint32_t number)
{
    if (action == ACTION_MOVE)
        steps_add(steps, STEP_SET, subject, 0, (int32_t)number);
    else if (action == ACTION_OTHER || base == REGISTER_PC)
        steps_add(steps, STEP_FORGET, subject, 0, 0);
    else
        steps_add(steps, STEP_ADD, subject, base,
                  (int32_t)(action == ACTION_ADD ? number : -number));
}

static void add_with_register(struct steps *steps, enum action action, unsigned subject,
                              unsigned base, unsigned other)
{
    if (subject == REGISTER_PC)
        jump_through(steps, action == ACTION_MOVE ? other : REGISTER_SP);
    else if (action == ACTION_OTHER || other == REGISTER_PC)
        steps_add(steps, STEP_FORGET, subject, 0, 0);
    else if (action == ACTION_MOVE)
        steps_add(steps, STEP_ADD, subject, other, 0);
    else
        steps_add_other(steps, subject, base, other, action == ACTION_ADD ? 1 : -1);
}

static void decode_arm_arithmetic(struct steps *steps, uint32_t word)
{
    static const uint8_t actions[16] = {
        [2] = ACTION_SUBTRACT, [4] = ACTION_ADD, [13] = ACTION_MOVE};
    unsigned opcode = bits_of(word, 21, 4), base = bits_of(word, 16, 4),
             subject = bits_of(word, 12, 4);
    bool has_number = bits_of(word, 25, 1), compares = opcode >> 2 == 2;
    if ((word & 0x0fb00000) == 0x03000000) // movw, movt
        steps_add(steps, bits_of(word, 22, 1) ? STEP_ADD : STEP_SET, subject, subject,
                  (int32_t)((base << 12 | bits_of(word, 0, 12)) << 16 * bits_of(word, 22, 1)));
    else if (!compares && has_number && subject != REGISTER_PC)
        add_with_number(steps, actions[opcode], subject, base,
                        rotated(bits_of(word, 0, 8), 2 * bits_of(word, 8, 4)));
    else if (!compares && (word & 0x02000090) != 0x90) // not a multiplication
        add_with_register(steps, has_number || bits_of(word, 4, 8) ? ACTION_OTHER : actions[opcode],
                          subject, base, bits_of(word, 0, 4));
}

static void decode_arm(const struct decoding *decoding, uint32_t word)
{
    struct steps *steps = decoding->steps;
    unsigned condition = word >> 28, subject = bits_of(word, 12, 4);
    bool loads = bits_of(word, 20, 1);
    uint64_t target = steps_displace(decoding->pc, signed_bits_of(word, 0, 24) * INT64_C(4));
    if ((word & 0x0e000000) == 0x0a000000) // b, bl, blx
        steps_go(steps,
                 bits_of(word, 24, 1) || condition > ALWAYS ? FLOW_CALL
                 : condition == ALWAYS                      ? FLOW_JUMP
                                                            : FLOW_BRANCH,
                 condition > ALWAYS ? target + 2 * (uint64_t)bits_of(word, 24, 1) + 1 : target);
    else if (condition > ALWAYS || decode_vector_stack(steps, word))
        return;
    else if ((word & 0xfff000f0) == 0xe7f000f0) // udf
        steps_go(steps, FLOW_STOP, 0);
    else if ((word & 0x0ffffff0) == 0x012fff30) // blx
        steps_go(steps, FLOW_CALL, 0);
    else if ((word & 0x0ffffff0) == 0x012fff10) // bx
        jump_through(steps, bits_of(word, 0, 4));
    else if ((word & 0x0e000000) == 0x08000000) // ldm, stm
        add_many(steps, loads, bits_of(word, 0, 16), addressing_of(word));
    else if ((word & 0x0e400000) == 0x04000000) // ldr, str
        add_transfer(decoding, loads, subject, REGISTER_COUNT, addressing_of(word),
                     bits_of(word, 0, 12));
    else if ((word & 0x0e50f010) == 0x0610f000) // ldr pc, from a table
        jump_through(steps, REGISTER_SP);
    else if ((word & 0x0e5000d0) == 0x004000d0) // ldrd, strd
        add_transfer(decoding, !bits_of(word, 5, 1), subject, subject + 1, addressing_of(word),
                     bits_of(word, 8, 4) << 4 | bits_of(word, 0, 4));
    else if (!bits_of(word, 26, 2))
        decode_arm_arithmetic(steps, word);
    if (steps->flow == FLOW_INDIRECT && condition < ALWAYS)
        steps_go(steps, FLOW_ON, 0);
}

static void decode_short_special(const struct decoding *decoding, uint32_t half)
{
    struct steps *steps = decoding->steps;
    unsigned subject = bits_of(half, 7, 1) << 3 | bits_of(half, 0, 3), other = bits_of(half, 3, 4);
    if (half >> 8 == 0x44 || half >> 8 == 0x46) // add, mov
        add_with_register(steps, half >> 8 == 0x44 ? ACTION_ADD : ACTION_MOVE, subject, subject,
                          other);
    else if (half >> 7 == 0x8f) // blx
        steps_go(steps, FLOW_CALL, 0);
    else if (half >> 7 == 0x8e && other == REGISTER_PC) // bx pc, into Arm's own instructions
        steps_go(steps, FLOW_JUMP, decoding->pc & ~UINT64_C(3));
    else if (half >> 7 == 0x8e)
        jump_through(steps, other);
}

static void decode_short(const struct decoding *decoding, uint32_t half)
{
    struct steps *steps = decoding->steps;
    unsigned high = bits_of(half, 8, 3), group = half >> 11;
    uint32_t number = bits_of(half, 0, 8);
    if (half >> 10 == 7) // adds, subs with three bits
        add_with_number(steps, bits_of(half, 9, 1) ? ACTION_SUBTRACT : ACTION_ADD,
                        bits_of(half, 0, 3), bits_of(half, 3, 3), bits_of(half, 6, 3));
    else if (group == 4 || group == 6 || group == 7) // movs, adds, subs with eight
        add_with_number(steps,
                        group == 4   ? ACTION_MOVE
                        : group == 6 ? ACTION_ADD
                                     : ACTION_SUBTRACT,
                        high, high, number);
    else if (half >> 10 == 0x11)
        decode_short_special(decoding, half);
    else if (group == 9 || group == 18 || group == 19) // ldr from the code; str, ldr on the stack
        add_transfer(decoding, group & 1, high, REGISTER_COUNT,
                     (struct addressing){group == 9 ? REGISTER_PC : REGISTER_SP, true, true},
                     4 * number);
    else if (group == 21)
        steps_add(steps, STEP_ADD, high, REGISTER_SP, 4 * (int32_t)number);
    else if (half >> 8 == 0xb0)
        steps_add(steps, STEP_ADD, REGISTER_SP, REGISTER_SP,
                  (int32_t)bits_of(half, 0, 7) * (half & 0x80 ? -4 : 4));
    else if (half >> 9 == 0x5a) // push
        add_many(steps, false, number | bits_of(half, 8, 1) << REGISTER_LINK,
                 (struct addressing){REGISTER_SP, true, false, true});
    else if (half >> 9 == 0x5e) // pop
        add_many(steps, true, number | bits_of(half, 8, 1) << REGISTER_PC,
                 (struct addressing){REGISTER_SP, false, true, true});
    else if ((half & 0xf500) == 0xb100) // cbz
        steps_go(steps, FLOW_BRANCH,
                 decoding->pc + (bits_of(half, 9, 1) << 6 | bits_of(half, 3, 5) << 1));
    else if (half >> 8 == 0xde) // udf
        steps_go(steps, FLOW_STOP, 0);
    else if (half >> 12 == 0xd && half >> 8 != 0xdf)
        steps_go(steps, FLOW_BRANCH,
                 steps_displace(decoding->pc, signed_bits_of(half, 0, 8) * INT64_C(2)));
    else if (group == 28)
        steps_go(steps, FLOW_JUMP,
                 steps_displace(decoding->pc, signed_bits_of(half, 0, 11) * INT64_C(2)));
}

static void decode_long_branch(const struct decoding *decoding, uint32_t word)
{
    uint32_t sign = bits_of(word, 26, 1), first = bits_of(word, 13, 1),
             second = bits_of(word, 11, 1);
    bool links = bits_of(word, 14, 1), stays = bits_of(word, 12, 1);
    uint32_t near =
        sign << 19 | second << 18 | first << 17 | bits_of(word, 16, 6) << 11 | bits_of(word, 0, 11);
    uint32_t far = sign << 23 | (first ^ sign ^ 1) << 22 | (second ^ sign ^ 1) << 21 |
                   bits_of(word, 16, 10) << 11 | bits_of(word, 0, 11);
    if (links || stays)
        steps_go(decoding->steps, links ? FLOW_CALL : FLOW_JUMP,
                 steps_displace(stays ? decoding->pc : decoding->pc & ~UINT64_C(3),
                                signed_bits_of(far, 0, 24) * INT64_C(2)));
    else if (bits_of(word, 22, 4) < ALWAYS)
        steps_go(decoding->steps, FLOW_BRANCH,
                 steps_displace(decoding->pc, signed_bits_of(near, 0, 20) * INT64_C(2)));
}

static void decode_long_arithmetic(struct steps *steps, uint32_t word)
{
    static const uint8_t actions[16] = {[8] = ACTION_ADD, [13] = ACTION_SUBTRACT};
    static const uint32_t spreads[] = {1, 0x10001, 0x1000100, 0x1010101};
    unsigned opcode = bits_of(word, 21, 4), base = bits_of(word, 16, 4),
             subject = bits_of(word, 8, 4);
    uint32_t low = bits_of(word, 0, 8),
             number = bits_of(word, 26, 1) << 11 | bits_of(word, 12, 3) << 8 | low;
    enum action action = opcode == 2 && base == REGISTER_PC ? ACTION_MOVE : actions[opcode];
    unsigned plain = bits_of(word, 20, 5);
    if (subject == REGISTER_PC) // it compares
        return;
    if (word >> 25 == 0x75)
        add_with_register(steps, word & 0x70f0 ? ACTION_OTHER : action, subject, base,
                          bits_of(word, 0, 4));
    else if (!bits_of(word, 25, 1))
        add_with_number(steps, action, subject, base,
                        number >> 10 ? rotated(0x80 | low, number >> 7)
                                     : low * spreads[number >> 8]);
    else if (plain == 4 || plain == 12) // movw, movt
        steps_add(steps, plain == 4 ? STEP_SET : STEP_ADD, subject, subject,
                  (int32_t)((base << 12 | number) << (plain == 4 ? 0 : 16)));
    else
        add_with_number(steps,
                        plain == 0    ? ACTION_ADD
                        : plain == 10 ? ACTION_SUBTRACT
                                      : ACTION_OTHER,
                        subject, base, number);
}

static void decode_long_transfer(const struct decoding *decoding, uint32_t word)
{
    struct addressing how = addressing_of(word);
    bool loads = bits_of(word, 20, 1);
    unsigned subject = bits_of(word, 12, 4);
    if (how.upward || how.base == REGISTER_PC)
        add_transfer(decoding, loads, subject, REGISTER_COUNT,
                     (struct addressing){how.base, true, how.upward}, bits_of(word, 0, 12));
    else if (bits_of(word, 11, 1))
        add_transfer(decoding, loads, subject, REGISTER_COUNT,
                     (struct addressing){how.base, bits_of(word, 10, 1), bits_of(word, 9, 1),
                                         bits_of(word, 8, 1)},
                     bits_of(word, 0, 8));
    else if (loads && subject == REGISTER_PC)
        jump_through(decoding->steps, REGISTER_SP);
}

// The first half is the upper.
static void decode_long(const struct decoding *decoding, uint32_t word)
{
    struct steps *steps = decoding->steps;
    struct addressing how = addressing_of(word);
    bool loads = bits_of(word, 20, 1);
    if (word >> 28 == ALWAYS && decode_vector_stack(steps, word))
        return;
    if ((word & 0xfe400000) == 0xe8000000) // ldm, stm
        add_many(steps, loads, bits_of(word, 0, 16), how);
    else if ((word & 0xfff0ffe0) == 0xe8d0f000) // tbb, tbh
        jump_through(steps, REGISTER_SP);
    else if ((word & 0xfe400000) == 0xe8400000 && (how.before || how.writes_back)) // ldrd, strd
        add_transfer(decoding, loads, bits_of(word, 12, 4), bits_of(word, 8, 4), how,
                     4 * bits_of(word, 0, 8));
    else if ((word & 0xf8008000) == 0xf0008000)
        decode_long_branch(decoding, word);
    else if (word >> 27 == 0x1e || word >> 25 == 0x75)
        decode_long_arithmetic(steps, word);
    else if ((word & 0xff600000) == 0xf8400000) // ldr, str
        decode_long_transfer(decoding, word);
}

void steps_decode(const struct code_module *module, uint64_t address, struct steps *steps)
{
    enum {
        FIRST_LONG = 0xe800
    };
    bool is_thumb = address & 1;
    struct decoding decoding = {module, steps, address + (is_thumb ? 4 : 8)};
    uint32_t word = steps_begin(steps, module, address, is_thumb ? 2 : 4);
    if (is_thumb && word >= FIRST_LONG)
        word = rotated(steps_begin(steps, module, address, 4), 16);
    if (steps->flow == FLOW_STOP)
        return;
    if (!is_thumb)
        decode_arm(&decoding, word);
    else
        (word >> 16 ? decode_long : decode_short)(&decoding, word);
}
