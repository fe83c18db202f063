#include "unwind/steps.h"

enum opcode {
    PREFIX = 1,
    ADDI = 14,
    ADDIS,
    BRANCH_IF,
    BRANCH = 18,
    BRANCH_TO_REGISTER,
    ORI = 24,
    EXTENDED = 31,
    LOAD = 58,
    STORE = 62,
};

enum {
    TO_LINK = 16,
    STORE_AND_ADD = 181,
    ADD = 266,
    OR = 444,
    TO_COUNT = 528,
    TRAP = 0x7fe00008,
    FROM_LINK_FORM = 0x7c0802a6,
    TO_LINK_FORM = 0x7c0803a6,
    COUNT_FROM_R12 = 0x7d8903a6, // as before every call through a pointer
};

static void decode_extended(struct steps *steps, uint32_t word)
{
    unsigned first = bits_of(word, 21, 5), second = bits_of(word, 16, 5),
             third = bits_of(word, 11, 5);
    unsigned kind = bits_of(word, 1, 10), form = word & 0xfc1fffff;
    if (form == FROM_LINK_FORM)
        steps_add(steps, STEP_ADD, first, REGISTER_LINK, 0);
    else if (form == TO_LINK_FORM)
        steps_add(steps, STEP_ADD, REGISTER_LINK, first, 0);
    else if (kind == OR)
        steps_add(steps, first == third ? STEP_ADD : STEP_FORGET, second, first, 0);
    else if (kind == ADD)
        steps_add_other(steps, first, second, third, 1);
    else if (kind == STORE_AND_ADD)
        steps_add_other(steps, second, second, third, 1);
}

static void decode_branch(const struct code_module *module, struct steps *steps, uint32_t word)
{
    uint64_t address = steps->next - 4;
    enum opcode opcode = word >> 26;
    bool links = word & 1, is_certain = opcode == BRANCH || (bits_of(word, 21, 5) & 0x14) == 0x14;
    unsigned kind = bits_of(word, 1, 10);
    struct cursor before = code_module_code(module, address - 4);
    if (opcode != BRANCH_TO_REGISTER)
        steps_go(steps,
                 links        ? FLOW_CALL
                 : is_certain ? FLOW_JUMP
                              : FLOW_BRANCH,
                 steps_displace(address,
                                signed_bits_of(word, 2, opcode == BRANCH ? 24 : 14) * INT64_C(4)));
    else if (links && (kind == TO_LINK || kind == TO_COUNT))
        steps_go(steps, FLOW_CALL, 0);
    else if (kind == TO_LINK) // a conditional return is a way out too
        steps_go_through(steps, FLOW_RETURN, REGISTER_LINK);
    else if (kind == TO_COUNT && is_certain)
        steps_go_through(steps,
                         cursor_unsigned(&before, 4) == COUNT_FROM_R12 ? FLOW_TAIL : FLOW_INDIRECT,
                         REGISTER_SP);
}

void steps_decode(const struct code_module *module, uint64_t address, struct steps *steps)
{
    uint32_t word = steps_begin(steps, module, address, 4);
    unsigned subject = bits_of(word, 21, 5), base = bits_of(word, 16, 5);
    int32_t number = signed_bits_of(word, 0, 16);
    enum opcode opcode = word >> 26;
    if (!opcode || word == TRAP) {
        steps_go(steps, FLOW_STOP, 0);
    } else if (opcode == PREFIX) {
        steps->next += 4;
    } else if (opcode == ADDI || opcode == ADDIS) {
        steps_add(steps, base ? STEP_ADD : STEP_SET, subject, base,
                  opcode == ADDI ? number : number * 0x10000);
    } else if (opcode == ORI) {
        steps_add(steps, STEP_ADD, base, subject, (uint16_t)number);
    } else if ((opcode == LOAD || opcode == STORE) && !(word & 2) && base) {
        steps_add(steps, opcode == LOAD ? STEP_LOAD : STEP_STORE, subject, base, number & ~3);
        if (word & 1)
            steps_add(steps, STEP_ADD, base, base, number & ~3);
    } else if (opcode == EXTENDED) {
        decode_extended(steps, word);
    } else if (opcode == BRANCH || opcode == BRANCH_IF || opcode == BRANCH_TO_REGISTER) {
        decode_branch(module, steps, word);
    }
}
