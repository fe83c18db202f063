// Spells mnemonics as compilers and objdump do.
#include <Zydis/Mnemonic.h>
#include <Zydis/Register.h>

#include "binary/sets/x86.h"

static const char *translate(const char *name, const char *const (*pairs)[2])
{
    while ((*pairs)[0] && strcmp((*pairs)[0], name) != 0)
        pairs++;
    return (*pairs)[0] ? (*pairs)[1] : name;
}

static void add_prefixes(struct text *out, ZydisInstructionAttributes attributes)
{
    static const struct {
        ZydisInstructionAttributes attribute;
        const char *name;
    } prefixes[] = {{ZYDIS_ATTRIB_HAS_LOCK, "lock "}, {ZYDIS_ATTRIB_HAS_REP, "rep "},
                    {ZYDIS_ATTRIB_HAS_REPZ, "repz "}, {ZYDIS_ATTRIB_HAS_REPNZ, "repnz "},
                    {ZYDIS_ATTRIB_HAS_BND, "bnd "},   {ZYDIS_ATTRIB_HAS_NOTRACK, "notrack "}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        text_add(out, attributes & prefixes[i].attribute ? prefixes[i].name : "");
}

static bool add_conditional(struct text *out, const char *name)
{
    static const char *const stems[] = {"j", "set", "cmov"};
    static const char *const conditions[][2] = {
        {"z", "e"}, {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}, {0}};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (string_starts_with(name, stems[i])) {
            text_format(out, "%s%s", stems[i], translate(name + strlen(stems[i]), conditions));
            return true;
        }
    }
    return false;
}

// The immediate of a vector comparison goes into its name.
static bool add_comparison(struct text *out, const char *name, const ZydisDecodedInstruction *info)
{
    static const char *const predicates[] = {
        "eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
        "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
        "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
        "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us"};
    enum {
        OPCODE_FLOATING = 0xc2,
        BASIC_PREDICATES = 8
    };
    const char *stem = strstr(name, "cmp");
    uint64_t predicate = info->raw.imm[0].value.u;
    bool is_named = info->opcode == OPCODE_FLOATING
                        ? predicate < (*name == 'v' ? COUNT_OF(predicates) : BASIC_PREDICATES)
                        : info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                              predicate < BASIC_PREDICATES && predicate % 4 != 3;
    if (!stem || !info->raw.imm[0].size || !is_named)
        return false;
    stem += strlen("cmp");
    text_format(out, "%.*s%s%s", (int)(stem - name), name, predicates[predicate], stem);
    return true;
}

static const char *integer_suffix(unsigned bits)
{
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory, const char *name)
{
    if (string_starts_with(name, "fi"))
        return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
    if (string_starts_with(name, "fb"))
        return "";
    return memory->size == 32 ? "s" : memory->size == 64 ? "l" : memory->size == 80 ? "t" : "";
}

// Where no register tells the size of the operand in memory, a suffix does.
static const char *size_suffix(const struct whole_instruction *instruction, const char *name)
{
    const ZydisDecodedInstruction *info = &instruction->head.info;
    const ZydisDecodedOperand *operands = instruction->operands, *memory = NULL;
    bool has_register = false;
    for (int i = 0; i < info->operand_count_visible; i++) {
        memory = operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY ? &operands[i] : memory;
        has_register |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        (operands[i].visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT ||
                         (info->mnemonic == ZYDIS_MNEMONIC_MOV && !x86_is_64_bit(info)));
    }
    if (!memory || string_starts_with(name, "movnt"))
        return "";
    if (info->meta.isa_ext == ZYDIS_ISA_EXT_X87 || info->mnemonic == ZYDIS_MNEMONIC_FISTTP)
        return x87_suffix(memory, name);
    if (strstr(name, "si2s") || info->mnemonic == ZYDIS_MNEMONIC_CRC32 ||
        info->mnemonic == ZYDIS_MNEMONIC_NOP)
        return integer_suffix(memory->size);
    bool narrows = (string_starts_with(name, "vcvt") && memory->element_size == 64 &&
                    ZydisRegisterGetClass(operands[0].reg.value) == ZYDIS_REGCLASS_XMM &&
                    operands[0].element_size < 64) ||
                   string_starts_with(name, "vfpclassp");
    if (narrows)
        return memory->size == 128   ? "x"
               : memory->size == 256 ? "y"
               : memory->size == 512 ? "z"
                                     : "";
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SHIFT:
        return has_register ? "" : integer_suffix(memory->size);
    default:
        return "";
    }
}

static void add_att(struct text *out, const struct whole_instruction *instruction, const char *name)
{
    static const char *const widening[][2] = {{"cbw", "cbtw"},
                                              {"cwde", "cwtl"},
                                              {"cdqe", "cltq"},
                                              {"cwd", "cwtd"},
                                              {"cdq", "cltd"},
                                              {"cqo", "cqto"},
                                              {0}};
    // AT&T's assembler mixed these up where the result does not go to the top of the stack.
    static const char *const reversed[][2] = {
        {"fsub", "fsubr"},   {"fsubr", "fsub"},   {"fsubp", "fsubrp"},
        {"fsubrp", "fsubp"}, {"fdiv", "fdivr"},   {"fdivr", "fdiv"},
        {"fdivp", "fdivrp"}, {"fdivrp", "fdivp"}, {0}};
    const ZydisDecodedInstruction *info = &instruction->head.info;
    const ZydisDecodedOperand *operands = instruction->operands;
    if (string_starts_with(name, "movsx") || string_starts_with(name, "movzx"))
        text_format(out, "%.4s%s%s", name, integer_suffix(operands[1].size),
                    integer_suffix(operands[0].size));
    else if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
        text_format(out, "%.4s%s", name, integer_suffix(info->operand_width));
    else if (info->meta.isa_ext == ZYDIS_ISA_EXT_X87 &&
             operands[0].encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM &&
             operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
        text_add(out, translate(name, reversed));
    else
        text_format(out, "%s%s", translate(name, widening), size_suffix(instruction, name));
}

size_t x86_add_mnemonic(struct text *out, const struct whole_instruction *instruction,
                        enum syntax syntax)
{
    const ZydisDecodedInstruction *info = &instruction->head.info;
    const char *name = ZydisMnemonicGetString(info->mnemonic);
    size_t count = info->operand_count_visible;
    add_prefixes(out, info->attributes);
    if (add_comparison(out, name, info))
        return count - 1;
    if (add_conditional(out, name))
        return count;
    if (info->raw.imm[0].size == 64 || info->raw.disp.size == 64)
        text_add(out, "movabs");
    else if (syntax == SYNTAX_ATT)
        add_att(out, instruction, name);
    else
        text_add(out, name);
    // A long one names a register that it does not use.
    return info->mnemonic == ZYDIS_MNEMONIC_NOP && count ? 1 : count;
}
