#include "unwind/steps.h"

enum {
    CALL_REGISTER = 25
};

enum opcode {
    SPECIAL,
    COMPARE_WITH_ZERO,
    J,
    JAL,
    BEQ,
    BGTZ = 7,
    ADDIU = 9,
    ORI = 13,
    LUI = 15,
    COPROCESSOR_1 = 17,
    BEQL = 20,
    BGTZL = 23,
    DADDIU = 25,
    LOAD_WORD = WORD_SIZE == 8 ? 55 : 35,
    STORE_WORD = WORD_SIZE == 8 ? 63 : 43,
};

enum special {
    JR = 8,
    JALR,
    BREAK = 13,
    ADDU = 0x21,
    SUBU = 0x23,
    AND,
    OR,
    DADDU = 0x2d,
    DSUBU = 0x2f
};

static void decode_special(struct steps *steps, uint32_t word)
{
    unsigned first = bits_of(word, 21, 5), second = bits_of(word, 16, 5),
             subject = bits_of(word, 11, 5);
    enum special special = bits_of(word, 0, 6);
    bool adds = special == ADDU || special == DADDU;
    if ((adds || special == OR) && (!first || !second))
        steps_add(steps, first || second ? STEP_ADD : STEP_SET, subject, first | second, 0);
    else if (adds || special == SUBU || special == DSUBU)
        steps_add_other(steps, subject, first, second, adds ? 1 : -1);
    else if (special == AND || special == OR)
        steps_add(steps, STEP_FORGET, subject, 0, 0);
    else if (special == BREAK)
        steps_go(steps, FLOW_STOP, 0);
}

static void decode_plain(struct steps *steps, uint32_t word)
{
    unsigned base = bits_of(word, 21, 5), subject = bits_of(word, 16, 5);
    int32_t number = signed_bits_of(word, 0, 16);
    enum opcode opcode = word >> 26;
    if (opcode == SPECIAL)
        decode_special(steps, word);
    else if (opcode == ADDIU || opcode == DADDIU || opcode == ORI)
        steps_add(steps, base ? STEP_ADD : STEP_SET, subject, base,
                  opcode == ORI ? (uint16_t)number : number);
    else if (opcode == LUI)
        steps_add(steps, STEP_SET, subject, 0, number * 0x10000);
    else if (opcode == LOAD_WORD || opcode == STORE_WORD)
        steps_add(steps, opcode == LOAD_WORD ? STEP_LOAD : STEP_STORE, subject, base, number);
}

// False if it transfers nothing.
static bool decode_transfer(struct steps *steps, uint32_t word)
{
    unsigned first = bits_of(word, 21, 5), second = bits_of(word, 16, 5);
    uint64_t target = steps_displace(steps->next, signed_bits_of(word, 0, 16) * INT64_C(4));
    enum opcode opcode = word >> 26;
    if (opcode == SPECIAL && bits_of(word, 0, 6) == JALR && bits_of(word, 11, 5))
        steps_go(steps, FLOW_CALL, 0);
    else if (opcode == SPECIAL && (bits_of(word, 0, 6) == JR || bits_of(word, 0, 6) == JALR))
        steps_go_through(steps,
                         first == REGISTER_LINK   ? FLOW_RETURN
                         : first == CALL_REGISTER ? FLOW_TAIL
                                                  : FLOW_INDIRECT,
                         first);
    else if (opcode == J || opcode == JAL)
        steps_go(steps, opcode == J ? FLOW_JUMP : FLOW_CALL,
                 steps->next >> 28 << 28 | bits_of(word, 0, 26) << 2);
    else if (opcode == COMPARE_WITH_ZERO && !(second & 0x0c))
        steps_go(steps, second & 0x10 ? FLOW_CALL : FLOW_BRANCH, target);
    else if ((opcode >= BEQ && opcode <= BGTZ) || (opcode >= BEQL && opcode <= BGTZL) ||
             (opcode == COPROCESSOR_1 && first == 8))
        steps_go(steps, opcode == BEQ && first == second ? FLOW_JUMP : FLOW_BRANCH, target);
    else
        return false;
    return true;
}

void steps_decode(const struct code_module *module, uint64_t address, struct steps *steps)
{
    uint32_t word = steps_begin(steps, module, address, 4);
    if (decode_transfer(steps, word)) {
        struct cursor slot = code_module_code(module, steps->next);
        word = (uint32_t)cursor_unsigned(&slot, 4);
        steps->next += 4;
        if (bits_of(word, 0, 6) == BREAK && word >> 26 == SPECIAL) // as after a check for zero
            return;
    }
    decode_plain(steps, word);
}
