#include "binary/disassembly.h"

#include <Zydis/Formatter.h>
#include <Zydis/Mnemonic.h>

#include "binary/names.h"

static void prepare(ZydisFormatter *formatter, enum syntax syntax)
{
    static const ZydisFormatterProperty unpadded[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisFormatterInit(formatter, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL
                                                         : ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    for (size_t i = 0; i < COUNT_OF(unpadded); i++)
        ZydisFormatterSetProperty(formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
}

static void add_target(struct text *out, const struct structure *structure,
                       const struct operation *operation)
{
    if (!operation->transfer || operation->transfer == TRANSFER_INDIRECT || !operation->target)
        return;
    if (operation->through_slot) {
        const char *symbol = binary_callee_symbol(structure->binary, operation->target, true);
        SCOPED_FREE char *name = symbol ? name_demangle(symbol, strcspn(symbol, "@"), false) : NULL;
        if (name)
            text_format(out, " <%s>", name);
    } else if (operation->target == structure->entry ||
               flow_block_at(&structure->flow, operation->target) == NONE) {
        text_format(out, " <%s>", binary_name(structure->binary, operation->target).function);
    }
}

// Zydis gives every AT&T mnemonic with a memory operand a size, which vector instructions lack.
static void remove_vector_suffix(char *text, const struct instruction *instruction,
                                 const ZydisDecodedOperand *operands)
{
    bool has_vector = false;
    for (int i = 0; i < instruction->info.operand_count_visible; i++)
        has_vector |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      operands[i].reg.value >= ZYDIS_REGISTER_MM0 &&
                      operands[i].reg.value <= ZYDIS_REGISTER_ZMM31;
    const char *mnemonic = ZydisMnemonicGetString(instruction->info.mnemonic);
    char *end = text + strlen(mnemonic);
    if (has_vector && string_starts_with(text, mnemonic) && *end && *end != ' ' &&
        !strstr(mnemonic, "si2"))
        memmove(end, end + 1, strlen(end));
}

void disassembly_add(struct text *out, const struct structure *structure,
                     const struct operation *operation, enum syntax syntax)
{
    const struct decoder *decoder = &structure->decoder;
    struct instruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisFormatter formatter;
    char text[256];
    prepare(&formatter, syntax);
    bool is_valid =
        decoder_read(decoder, binary_code(structure->binary), operation->address, &instruction) &&
        ZYAN_SUCCESS(decoder->decode_operands(&decoder->state, &instruction.context,
                                              &instruction.info, operands,
                                              instruction.info.operand_count)) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction.info, operands,
                                                     instruction.info.operand_count_visible, text,
                                                     sizeof text, operation->address, NULL));
    if (is_valid && syntax == SYNTAX_ATT)
        remove_vector_suffix(text, &instruction, operands);
    text_add(out, is_valid ? text : "(bad)");
    add_target(out, structure, operation);
}
