// The instruction decoder, as a value: the agent loads Zydis at run time, the commands link it.
#pragma once

#include <Zydis/Decoder.h>

#include "unwind/code_module.h"

struct decoder {
    ZydisDecoder state;
    __typeof__(ZydisDecoderDecodeInstruction) *decode;
    __typeof__(ZydisDecoderDecodeOperands) *decode_operands;
};

struct instruction {
    ZydisDecodedInstruction info;
    ZydisDecoderContext context;
    uint64_t next; // the link-time address after it
};

static inline void decoder_init(struct decoder *decoder, __typeof__(ZydisDecoderInit) *init,
                                __typeof__(ZydisDecoderDecodeInstruction) *decode,
                                __typeof__(ZydisDecoderDecodeOperands) *decode_operands)
{
    init(&decoder->state, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decoder->decode = decode;
    decoder->decode_operands = decode_operands;
}

#define DECODER_INIT_LINKED(decoder)                                       \
    decoder_init(decoder, ZydisDecoderInit, ZydisDecoderDecodeInstruction, \
                 ZydisDecoderDecodeOperands)

// False if `link_address` holds no valid instruction. Signal-safe.
static inline bool decoder_read(const struct decoder *decoder, const struct code_module *module,
                                uint64_t link_address, struct instruction *instruction)
{
    struct cursor code = code_module_code(module, link_address);
    if (code.failed ||
        !ZYAN_SUCCESS(decoder->decode(&decoder->state, &instruction->context, code.at,
                                      cursor_left(&code), &instruction->info)))
        return false;
    instruction->next = link_address + instruction->info.length;
    return true;
}

// Whether a jump or call names its target, and which.
static inline bool instruction_target(const struct instruction *instruction, uint64_t *target)
{
    *target = instruction->next + instruction->info.raw.imm[0].value.u;
    return instruction->info.raw.imm[0].is_relative;
}

// Whether it goes through a word at a fixed address, as a PLT stub's jump does, and which.
static inline bool instruction_slot(const struct instruction *instruction, uint64_t *slot)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    *slot = instruction->next + (uint64_t)info->raw.disp.value;
    return info->attributes & ZYDIS_ATTRIB_HAS_MODRM && info->raw.modrm.mod == 0 &&
           info->raw.modrm.rm == 5;
}

// Whether execution never goes on after it, though it is no jump or return.
static inline bool instruction_traps(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_UD1 ||
           mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3;
}
