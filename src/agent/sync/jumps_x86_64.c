// Bytes are searched without decoding. What merely looks like an instruction would have to hold
// the exact distance to a function.
#include "agent/sync/jumps.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    INDIRECT = 0xff,
    CALL_SLOT = 0x15,
    JUMP_SLOT = 0x25,
    BND_PREFIX = 0xf2,
    OPERAND_SIZE = 4,
};

// What the relative operand at `address` points to, if it ends its instruction.
static uint64_t relative(const struct code_module *module, uint64_t address)
{
    return address + OPERAND_SIZE + (uint64_t)(int32_t)jumps_read(module, address, OPERAND_SIZE);
}

static uint64_t through_slot(const struct code_module *module, uint64_t operand)
{
    return jumps_read(module, relative(module, operand), sizeof(uint64_t));
}

uint64_t jumps_past_stub(const struct code_module *module, uint64_t address)
{
    enum {
        MOVE_TO_R11 = 0xbb41 // mold's stubs start with this
    };
    static const uint32_t endbr = 0xfa1e0ff3;
    uint64_t at = address;
    at += jumps_read(module, at, 4) == endbr ? 4 : 0;
    at += jumps_read(module, at, 2) == MOVE_TO_R11 ? 2 + OPERAND_SIZE : 0;
    at += jumps_read(module, at, 1) == BND_PREFIX;
    return jumps_read(module, at, 2) == (JUMP_SLOT << 8 | INDIRECT) ? through_slot(module, at + 2)
                                                                    : address;
}

uint64_t jumps_callee(struct code_reader *reader, uint64_t return_address)
{
    const struct code_module *module = reader->find(reader, return_address - 1);
    uint64_t operand = return_address - OPERAND_SIZE;
    if (jumps_read(module, operand - 1, 1) == CALL)
        return jumps_past_stub(module, relative(module, operand));
    return jumps_read(module, operand - 2, 2) == (CALL_SLOT << 8 | INDIRECT)
               ? through_slot(module, operand)
               : 0;
}

bool jumps_call_is_direct(uint64_t return_address)
{
    const uint8_t *operand = (const uint8_t *)return_address - OPERAND_SIZE;
    bool through_register = operand[2] == INDIRECT && (operand[3] & 0xf8) == 0xd0;
    return !through_register &&
           (operand[-1] == CALL || (operand[-2] == INDIRECT && operand[-1] == CALL_SLOT));
}

uint64_t jumps_read_jump(const struct code_module *module, uint64_t at, uint64_t end,
                         uint64_t *last)
{
    uint64_t first = jumps_read(module, at, 1), second = jumps_read(module, at + 1, 1);
    bool is_branch = first == 0x0f && (second & 0xf0) == 0x80;
    *last = at + OPERAND_SIZE + (first != JUMP);
    if (first == JUMP || is_branch)
        return relative(module, *last + 1 - OPERAND_SIZE);
    if (first == INDIRECT && second == JUMP_SLOT)
        return through_slot(module, at + 2);
    *last = at + 1;
    // This one is too short to tell from chance, except as the very last.
    return first == SHORT_JUMP && at + 2 == end ? end + (uint64_t)(int8_t)second : 0;
}
