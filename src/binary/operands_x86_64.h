// An instruction with its operands, which cost as much again to decode.
#pragma once

#include "unwind/decoder.h"

struct whole_instruction {
    struct instruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; // in Intel's order, the hidden ones last
};

// False if `link_address` holds no valid instruction.
static inline bool operands_read(const struct decoder *decoder, const struct code_module *code,
                                 uint64_t link_address, struct whole_instruction *whole)
{
    return decoder_read(decoder, code, link_address, &whole->head) &&
           ZYAN_SUCCESS(decoder->decode_operands(&decoder->state, &whole->head.context,
                                                 &whole->head.info, whole->operands,
                                                 whole->head.info.operand_count));
}
