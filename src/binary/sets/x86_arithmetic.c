// What x86 instructions compute, by their mnemonics.
#include <Zydis/Mnemonic.h>
#include <sys/param.h>

#include "binary/sets/x86.h"

struct meaning {
    uint8_t kind, flops; // for each element
    uint8_t element_bits;
    bool is_packed;
};

// How the mnemonics of one meaning start.
struct family {
    const char *stems[6];
    struct meaning meaning;
};

static struct meaning find_family(const char *name, const struct family *family)
{
    for (; family->stems[0]; family++)
        for (size_t i = 0; i < COUNT_OF(family->stems) && family->stems[i]; i++)
            if (string_starts_with(name, family->stems[i]))
                return family->meaning;
    return (struct meaning){0};
}

// Mnemonics are regular: an optional v, the operation, then s or p for scalar or packed, and the
// precision.
static struct meaning meaning_of(const char *name)
{
    static const struct family x87[] = {
        {{"fadd", "fsub", "fiadd", "fisub"}, {ARITHMETIC_ADD, 1, 64}},
        {{"fmul", "fimul"}, {ARITHMETIC_MULTIPLY, 1, 64}},
        {{"fdiv", "fidiv", "fsqrt"}, {ARITHMETIC_DIVIDE, 1, 64}},
        {{0}}};
    // Logic, comparisons and shifts are left out: scalar code clears and masks registers by them.
    static const struct family integer[] = {
        {{"padd", "psub", "phadd", "phsub", "pmin", "pmax"}, {ARITHMETIC_INTEGER, 0, 8, true}},
        {{"pmul", "pmadd", "pdp", "psad", "pavg", "pabs"}, {ARITHMETIC_INTEGER, 0, 8, true}},
        {{0}}};
    static const struct family floating[] = {
        // The element of these is a pair of 16-bit numbers, complex or to be summed.
        {{"fmaddc", "fcmaddc"}, {ARITHMETIC_FMA, 8, 32}},
        {{"fmulc", "fcmulc"}, {ARITHMETIC_MULTIPLY, 6, 32}},
        {{"dpbf16"}, {ARITHMETIC_FMA, 4, 32}},
        {{"4fmadd", "4fnmadd"}, {ARITHMETIC_FMA, 8}},
        {{"fmadd", "fmsub", "fnmadd", "fnmsub", "dpp"}, {ARITHMETIC_FMA, 2}},
        {{"add", "sub", "hadd", "hsub"}, {ARITHMETIC_ADD, 1}},
        {{"min", "max", "range"}, {ARITHMETIC_ADD, 1}},
        {{"mul", "scalef"}, {ARITHMETIC_MULTIPLY, 1}},
        {{"div", "sqrt", "rsqrt", "rcp"}, {ARITHMETIC_DIVIDE, 1}},
        {{0}}};
    struct meaning meaning = find_family(name, x87);
    name += *name == 'v';
    meaning = meaning.kind ? meaning : find_family(name, integer);
    size_t length = strlen(name);
    const char *ending = length > 2 ? name + length - 2 : "  ";
    if (meaning.kind || !strchr("sp", ending[0]) || !strchr("hsd", ending[1]))
        return meaning;
    meaning = find_family(name, floating);
    if (!meaning.element_bits)
        meaning.element_bits = ending[1] == 'd' ? 64 : ending[1] == 's' ? 32 : 16;
    meaning.is_packed = meaning.kind && ending[0] == 'p';
    return meaning;
}

static void count_accesses(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operands,
                           struct effort *effort)
{
    if (info->mnemonic == ZYDIS_MNEMONIC_NOP || info->meta.category == ZYDIS_CATEGORY_PREFETCH ||
        info->meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
        return;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + info->operand_count;
         operand++) {
        bool is_access = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                         operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
        effort->loads += is_access && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        effort->stores += is_access && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    }
}

static struct effort classify(const struct x86_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!x86_read_operands(instruction, operands))
        return (struct effort){0};
    struct meaning meaning = meaning_of(ZydisMnemonicGetString(info->mnemonic));
    struct effort effort = {.kind = meaning.kind, .is_double = meaning.element_bits == 64};
    // A scalar's operand may be a whole register too, so only the mnemonic tells them apart.
    effort.vector_bytes = meaning.is_packed ? (uint8_t)(operands[0].size / 8) : 0;
    if (meaning.flops)
        effort.flops = meaning.flops * MAX(8 * effort.vector_bytes / meaning.element_bits, 1);
    count_accesses(info, operands, &effort);
    return effort;
}

// Operands are slow to decode. But the decoder has one definition for each form of an instruction,
// and the form says how wide they are and which of them are in memory.
struct effort x86_effort(const struct x86_instruction *instruction)
{
    enum {
        KNOWN_FORMS = 1021
    };
    static _Thread_local struct known {
        const void *form;
        struct effort effort;
    } forms[KNOWN_FORMS];
    const void *form = instruction->context.definition;
    struct known *known = &forms[(uintptr_t)form % KNOWN_FORMS];
    if (known->form != form)
        *known = (struct known){form, classify(instruction)};
    return known->effort;
}
