// Writes x86 instructions in either syntax.
#include <Zydis/Register.h>
#include <inttypes.h>

#include "binary/sets/x86.h"

struct writer {
    struct text *out;
    const struct whole_instruction *instruction;
    bool is_att;
};

static void add_register(const struct writer *writer, ZydisRegister name)
{
    text_format(writer->out, "%s%s", writer->is_att ? "%" : "", ZydisRegisterGetString(name));
}

static void add_register_operand(const struct writer *writer, const ZydisDecodedOperand *operand)
{
    if (ZydisRegisterGetClass(operand->reg.value) != ZYDIS_REGCLASS_X87) {
        add_register(writer, operand->reg.value);
        return;
    }
    text_add(writer->out, writer->is_att ? "%st" : "st");
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
        text_format(writer->out, "(%d)", ZydisRegisterGetId(operand->reg.value));
}

static void add_displacement(struct text *out, const ZydisDecodedOperandMem *memory,
                             const char *plus)
{
    uint64_t value = (uint64_t)memory->disp.value;
    bool is_negative = memory->disp.value < 0 && (memory->base || memory->index);
    if (memory->disp.has_displacement)
        text_format(out, "%s0x%" PRIx64, is_negative ? "-" : plus, is_negative ? -value : value);
}

static void add_att_address(const struct writer *writer, const ZydisDecodedOperandMem *memory)
{
    add_displacement(writer->out, memory, "");
    if (!memory->base && !memory->index)
        return;
    text_add(writer->out, "(");
    if (memory->base)
        add_register(writer, memory->base);
    if (memory->index)
        text_format(writer->out, ",%%%s,%d", ZydisRegisterGetString(memory->index), memory->scale);
    text_add(writer->out, ")");
}

static void add_intel_address(const struct writer *writer, const ZydisDecodedOperandMem *memory)
{
    text_add(writer->out, "[");
    if (memory->base)
        add_register(writer, memory->base);
    if (memory->index)
        text_format(writer->out, "%s%s*%d", memory->base ? "+" : "",
                    ZydisRegisterGetString(memory->index), memory->scale);
    add_displacement(writer->out, memory, memory->base || memory->index ? "+" : "");
    text_add(writer->out, "]");
}

static void add_memory(const struct writer *writer, const ZydisDecodedOperand *operand)
{
    static const struct {
        unsigned bits;
        const char *name;
    } sizes[] = {{8, "byte"},   {16, "word"},     {32, "dword"},    {64, "qword"},
                 {80, "tbyte"}, {128, "xmmword"}, {256, "ymmword"}, {512, "zmmword"}};
    const ZydisDecodedOperandMem *memory = &operand->mem;
    const ZydisDecodedInstructionAvx *avx = &writer->instruction->head.info.avx;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (!writer->is_att && memory->type != ZYDIS_MEMOP_TYPE_AGEN &&
            sizes[i].bits == operand->size)
            text_format(writer->out, "%s ptr ", sizes[i].name);
    if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS) {
        add_register(writer, memory->segment);
        text_add(writer->out, ":");
    }
    (writer->is_att ? add_att_address : add_intel_address)(writer, memory);
    if (avx->broadcast.mode && !avx->broadcast.is_static)
        text_format(writer->out, "{1to%d}",
                    2 << (avx->broadcast.mode - ZYDIS_BROADCAST_MODE_1_TO_2));
}

static void add_immediate(const struct writer *writer, const ZydisDecodedOperand *operand)
{
    const struct x86_instruction *head = &writer->instruction->head;
    uint64_t value = operand->imm.value.u + (operand->imm.is_relative ? head->next : 0);
    if (operand->imm.is_relative && !x86_is_64_bit(&head->info))
        value = (uint32_t)value;
    if (!operand->imm.is_relative && head->info.operand_width < 64)
        value &= (UINT64_C(1) << head->info.operand_width) - 1;
    text_format(writer->out, "%s0x%" PRIx64, writer->is_att && !operand->imm.is_relative ? "$" : "",
                value);
}

static void add_mask(const struct writer *writer)
{
    const ZydisDecodedInstructionAvx *avx = &writer->instruction->head.info.avx;
    if (!avx->mask.reg || avx->mask.reg == ZYDIS_REGISTER_K0)
        return;
    text_add(writer->out, "{");
    add_register(writer, avx->mask.reg);
    text_add(writer->out, writer->instruction->head.info.raw.evex.z ? "}{z}" : "}");
}

static void add_operand(const struct writer *writer, const ZydisDecodedOperand *operand)
{
    ZydisInstructionCategory category = writer->instruction->head.info.meta.category;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        add_immediate(writer, operand);
        return;
    }
    if (writer->is_att && (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR))
        text_add(writer->out, "*");
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        add_register_operand(writer, operand);
    else
        add_memory(writer, operand);
    if (operand == writer->instruction->operands)
        add_mask(writer);
}

static void add_operands(const struct writer *writer, size_t count)
{
    static const char *const roundings[] = {"{sae}", "{rn-sae}", "{rd-sae}", "{ru-sae}",
                                            "{rz-sae}"};
    const ZydisDecodedInstructionAvx *avx = &writer->instruction->head.info.avx;
    const ZydisDecodedOperand *operands = writer->instruction->operands;
    // In Intel's order; NULL stands for the rounding, which follows the vector registers.
    const ZydisDecodedOperand *list[ZYDIS_MAX_OPERAND_COUNT + 1];
    size_t listed = 0;
    bool rounds = avx->has_sae || avx->rounding.mode;
    for (size_t i = 0; i <= count; i++) {
        if (rounds && (i == count || operands[i].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)) {
            list[listed++] = NULL;
            rounds = false;
        }
        if (i < count && operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK)
            list[listed++] = &operands[i];
    }
    for (size_t i = 0; i < listed; i++) {
        const ZydisDecodedOperand *operand = list[writer->is_att ? listed - 1 - i : i];
        text_add(writer->out, i ? ", " : " ");
        if (operand)
            add_operand(writer, operand);
        else
            text_add(writer->out, roundings[avx->rounding.mode]);
    }
}

void x86_add_text(struct text *out, struct machine_code *machine, const struct operation *operation,
                  enum syntax syntax)
{
    struct whole_instruction instruction;
    if (!x86_read(machine, operation->address, &instruction.head) ||
        !x86_read_operands(&instruction.head, instruction.operands)) {
        text_add(out, "(bad)");
        return;
    }
    size_t count = x86_add_mnemonic(out, &instruction, syntax);
    add_operands(&(struct writer){out, &instruction, syntax == SYNTAX_ATT}, count);
}
