// What the files for x86-64 and i386 share. Only these need Zydis.
#pragma once

#include <Zydis/Decoder.h>

#include "binary/instruction_set.h"

struct x86_instruction {
    const ZydisDecoder *decoder;
    ZydisDecodedInstruction info;
    ZydisDecoderContext context;
    uint64_t next; // the link-time address after it
};

// An instruction with its operands, which cost as much again to decode.
struct whole_instruction {
    struct x86_instruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; // in Intel's order, the hidden ones last
};

// False if `address` holds no valid instruction.
bool x86_read(const struct machine_code *machine, uint64_t address,
              struct x86_instruction *instruction);

static inline bool x86_read_operands(const struct x86_instruction *head,
                                     ZydisDecodedOperand *operands)
{
    return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(head->decoder, &head->context, &head->info,
                                                   operands, head->info.operand_count));
}

static inline bool x86_is_64_bit(const ZydisDecodedInstruction *info)
{
    return info->machine_mode == ZYDIS_MACHINE_MODE_LONG_64;
}

struct effort x86_effort(const struct x86_instruction *instruction);
void x86_add_text(struct text *out, struct machine_code *machine, const struct operation *operation,
                  enum syntax syntax);
// Adds the prefixes and the mnemonic as compilers and objdump spell them. Zydis does not: its AT&T
// style drops sizes, and its fsubp is their fsubrp. Gives the number of operands left to write.
size_t x86_add_mnemonic(struct text *out, const struct whole_instruction *instruction,
                        enum syntax syntax);
