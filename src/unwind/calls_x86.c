// The calls of x86-64 and of i386, which are encoded alike.
#include "unwind/analysis.h"

enum {
    CALL_OPCODE = 0xe8,
    JUMP_OPCODE = 0xe9,
    SHORT_JUMP_OPCODE = 0xeb,
    CALL_LENGTH = 5,
    LONGEST_INDIRECT = 7
};

// The length of "call *OPERAND" from its opcode on, or 0 if `code` holds something else.
static uint64_t indirect_call_length(struct cursor code)
{
    uint8_t opcode = cursor_byte(&code), modrm = cursor_byte(&code), sib = cursor_byte(&code);
    unsigned mod = modrm >> 6, rm = modrm & 7;
    if (opcode != 0xff || (modrm >> 3 & 7) != 2)
        return 0;
    if (mod == 3)
        return 2;
    bool has_sib = rm == 4, has_no_base = mod == 0 && (has_sib ? sib & 7 : rm) == 5;
    return 2 + has_sib + (mod == 1) + (mod == 2 || has_no_base ? 4 : 0);
}

bool analysis_find_call(const struct code_module *module, uint64_t link_address, uint64_t *target)
{
    struct cursor code = code_module_code(module, link_address - CALL_LENGTH);
    bool is_call = cursor_byte(&code) == CALL_OPCODE;
    *target = link_address + (uint64_t)cursor_signed(&code, 4);
    return is_call;
}

bool analysis_may_jump(const struct code_module *module, uint64_t start, uint64_t end,
                       uint64_t target)
{
    for (uint64_t at = start; at < end; at++) {
        struct cursor bytes = code_module_code(module, at);
        uint8_t opcode = cursor_byte(&bytes);
        size_t size = opcode == JUMP_OPCODE ? 4 : opcode == SHORT_JUMP_OPCODE;
        if (size && at + 1 + size + (uint64_t)cursor_signed(&bytes, size) == target)
            return true;
    }
    return false;
}

// This decodes by hand, because it runs in every sample and must work without Zydis.
bool analysis_is_return_address(const struct code_module *module, uint64_t link_address)
{
    uint64_t target;
    if (analysis_find_call(module, link_address, &target) &&
        !code_module_code(module, target).failed)
        return true;
    for (uint64_t length = 2; length <= LONGEST_INDIRECT; length++)
        if (indirect_call_length(code_module_code(module, link_address - length)) == length)
            return true;
    // The kernel calls handlers with no instruction.
    return analysis_is_signal_return(module, link_address);
}
