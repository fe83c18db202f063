#include "binary/operation.h"

#include <sys/param.h>

static void find_transfer(struct operation *operation, const struct instruction *instruction)
{
    ZydisInstructionCategory category = instruction->info.meta.category;
    bool is_call = category == ZYDIS_CATEGORY_CALL;
    bool is_jump = instruction->info.mnemonic == ZYDIS_MNEMONIC_JMP;
    uint64_t target;
    if (category == ZYDIS_CATEGORY_RET || instruction_traps(instruction)) {
        operation->transfer = TRANSFER_END;
    } else if (!is_call && !is_jump && category != ZYDIS_CATEGORY_COND_BR) {
        return;
    } else if (instruction_target(instruction, &target)) {
        operation->transfer = is_call ? TRANSFER_CALL : is_jump ? TRANSFER_JUMP : TRANSFER_BRANCH;
        operation->target = target;
    } else if (is_call || is_jump) {
        operation->through_slot = instruction_slot(instruction, &target);
        operation->target = operation->through_slot ? target : 0;
        operation->transfer = is_call                   ? TRANSFER_CALL
                              : operation->through_slot ? TRANSFER_END
                                                        : TRANSFER_INDIRECT;
    }
}

static void find_table_role(struct operation *operation, const struct instruction *instruction)
{
    enum {
        NO_BASE = 5
    };
    const ZydisDecodedInstruction *info = &instruction->info;
    bool is_indexed = info->attributes & ZYDIS_ATTRIB_HAS_SIB;
    uint64_t address;
    if (info->mnemonic == ZYDIS_MNEMONIC_LEA && instruction_slot(instruction, &address)) {
        operation->table_role = TABLE_ADDRESS;
        operation->base = (uint8_t)(info->raw.modrm.reg | info->raw.rex.R << 3);
        operation->target = address;
    } else if (info->mnemonic == ZYDIS_MNEMONIC_MOVSXD && is_indexed && info->raw.sib.scale == 2) {
        operation->table_role = TABLE_RELATIVE;
        operation->base = (uint8_t)(info->raw.sib.base | info->raw.rex.B << 3);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_MOV && is_indexed && !info->raw.sib.scale &&
               !info->raw.modrm.mod && info->operand_width == 32) {
        // Without optimization GCC scales the index first, and has the table in second place.
        operation->table_role = TABLE_RELATIVE;
        operation->base = (uint8_t)(info->raw.sib.index | info->raw.rex.X << 3);
    } else if ((info->mnemonic == ZYDIS_MNEMONIC_MOV || info->mnemonic == ZYDIS_MNEMONIC_JMP) &&
               is_indexed && info->raw.sib.scale == 3 && info->raw.sib.base == NO_BASE &&
               !info->raw.modrm.mod) {
        operation->table_role = TABLE_ABSOLUTE;
        operation->target = (uint64_t)info->raw.disp.value;
    }
}

static bool leaves_frame(const ZydisDecodedInstruction *info)
{
    enum {
        ENCODED_SP = 4,
        REGISTER_FORM = 3
    };
    return info->mnemonic == ZYDIS_MNEMONIC_POP || info->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
           (info->mnemonic == ZYDIS_MNEMONIC_ADD && info->raw.modrm.mod == REGISTER_FORM &&
            info->raw.modrm.rm == ENCODED_SP && !info->raw.rex.B);
}

struct operation operation_decode(const struct decoder *decoder, const struct code_module *code,
                                  uint64_t address)
{
    struct instruction instruction;
    if (!decoder_read(decoder, code, address, &instruction))
        return (struct operation){
            .address = address, .length = 1, .transfer = TRANSFER_END, .returns = true};
    const ZydisDecodedInstruction *info = &instruction.info;
    struct operation operation = {.address = address,
                                  .length = info->length,
                                  .is_padding = info->mnemonic == ZYDIS_MNEMONIC_NOP ||
                                                info->mnemonic == ZYDIS_MNEMONIC_INT3,
                                  .leaves_frame = leaves_frame(info),
                                  .effort = arithmetic_of(decoder, &instruction)};
    find_transfer(&operation, &instruction);
    operation.returns = operation.transfer == TRANSFER_END && !instruction_traps(&instruction);
    find_table_role(&operation, &instruction);
    return operation;
}

void operation_count(const struct operation *operation, struct arithmetic *sums)
{
    const struct effort *effort = &operation->effort;
    sums->loads += effort->loads;
    sums->stores += effort->stores;
    sums->vector_bits = MAX(sums->vector_bits, 8U * effort->vector_bytes);
    sums->flops[effort->kind] += effort->flops;
    *(effort->is_double ? &sums->in_double : &sums->in_single) += effort->flops;
    sums->in_vectors += effort->vector_bytes ? effort->flops : 0;
}
