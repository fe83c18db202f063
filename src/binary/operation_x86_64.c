#include "binary/operation.h"

#include <Zydis/Mnemonic.h>
#include <pthread.h>
#include <sys/param.h>

#include "base/text.h"

struct meaning {
    uint8_t kind, element_bits;
    bool is_packed;
};

static struct meaning meanings[ZYDIS_MNEMONIC_MAX_VALUE + 1];

struct stem {
    const char *name;
    enum arithmetic_kind kind;
};

static enum arithmetic_kind kind_by_stem(const char *name, const struct stem *stems)
{
    while (stems->name && !string_starts_with(name, stems->name))
        stems++;
    return stems->kind;
}

// Mnemonics are regular: an optional v, the operation, then s or p for scalar or packed, and the
// precision.
static struct meaning meaning_of(const char *name)
{
    static const struct stem floating[] = {{"add", ARITHMETIC_ADD},
                                           {"sub", ARITHMETIC_ADD},
                                           {"hadd", ARITHMETIC_ADD},
                                           {"hsub", ARITHMETIC_ADD},
                                           {"min", ARITHMETIC_ADD},
                                           {"max", ARITHMETIC_ADD},
                                           {"mul", ARITHMETIC_MULTIPLY},
                                           {"fmadd", ARITHMETIC_FMA},
                                           {"fmsub", ARITHMETIC_FMA},
                                           {"fnmadd", ARITHMETIC_FMA},
                                           {"fnmsub", ARITHMETIC_FMA},
                                           {"dpp", ARITHMETIC_FMA},
                                           {"div", ARITHMETIC_DIVIDE},
                                           {"sqrt", ARITHMETIC_DIVIDE},
                                           {"rsqrt", ARITHMETIC_DIVIDE},
                                           {"rcp", ARITHMETIC_DIVIDE},
                                           {0}};
    static const struct stem x87[] = {{"fadd", ARITHMETIC_ADD},      {"fsub", ARITHMETIC_ADD},
                                      {"fiadd", ARITHMETIC_ADD},     {"fisub", ARITHMETIC_ADD},
                                      {"fmul", ARITHMETIC_MULTIPLY}, {"fimul", ARITHMETIC_MULTIPLY},
                                      {"fdiv", ARITHMETIC_DIVIDE},   {"fidiv", ARITHMETIC_DIVIDE},
                                      {"fsqrt", ARITHMETIC_DIVIDE},  {0}};
    static const struct stem integer[] = {
        {"padd", ARITHMETIC_INTEGER},  {"psub", ARITHMETIC_INTEGER}, {"pmul", ARITHMETIC_INTEGER},
        {"pmadd", ARITHMETIC_INTEGER}, {"pmin", ARITHMETIC_INTEGER}, {"pmax", ARITHMETIC_INTEGER},
        {"pdp", ARITHMETIC_INTEGER},   {"psad", ARITHMETIC_INTEGER}, {0}};
    if (kind_by_stem(name, x87))
        return (struct meaning){kind_by_stem(name, x87), 64, false};
    name += *name == 'v';
    if (kind_by_stem(name, integer))
        return (struct meaning){ARITHMETIC_INTEGER, 0, true};
    size_t length = strlen(name);
    const char *ending = length > 2 ? name + length - 2 : "  ";
    if (!strchr("sp", ending[0]) || !strchr("hsd", ending[1]))
        return (struct meaning){0};
    return (struct meaning){kind_by_stem(name, floating),
                            ending[1] == 'd'   ? 64
                            : ending[1] == 's' ? 32
                                               : 16,
                            ending[0] == 'p'};
}

static void learn_meanings(void)
{
    for (int mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
        meanings[mnemonic] = meaning_of(ZydisMnemonicGetString((ZydisMnemonic)mnemonic));
}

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

struct accesses {
    const void *form;
    uint8_t loads, stores;
};

// Operands are slow to decode. But the decoder has one definition for each form of an instruction,
// and the form says which of them are in memory.
static struct accesses find_accesses(const struct decoder *decoder,
                                     const struct instruction *instruction)
{
    enum {
        KNOWN_FORMS = 1021
    };
    static _Thread_local struct accesses known[KNOWN_FORMS];
    const void *form = instruction->context.definition;
    struct accesses *accesses = &known[(uintptr_t)form % KNOWN_FORMS];
    if (accesses->form == form)
        return *accesses;
    *accesses = (struct accesses){form};
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint8_t count = instruction->info.operand_count;
    if (!ZYAN_SUCCESS(decoder->decode_operands(&decoder->state, &instruction->context,
                                               &instruction->info, operands, count)))
        return *accesses;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + count; operand++) {
        bool is_access = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                         operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
        accesses->loads += is_access && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        accesses->stores += is_access && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    }
    return *accesses;
}

struct operation operation_decode(const struct decoder *decoder, const struct code_module *code,
                                  uint64_t address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_meanings);
    struct instruction instruction;
    if (!decoder_read(decoder, code, address, &instruction))
        return (struct operation){
            .address = address, .length = 1, .transfer = TRANSFER_END, .returns = true};
    const ZydisDecodedInstruction *info = &instruction.info;
    struct meaning meaning = meanings[info->mnemonic];
    struct operation operation = {.address = address,
                                  .length = info->length,
                                  .is_padding = info->mnemonic == ZYDIS_MNEMONIC_NOP ||
                                                info->mnemonic == ZYDIS_MNEMONIC_INT3,
                                  .leaves_frame = leaves_frame(info),
                                  .kind = meaning.kind,
                                  .element_bits = meaning.element_bits};
    if (meaning.kind && meaning.is_packed) // only VEX and EVEX say, and the older ones have 128
        operation.vector_bits = MAX(info->avx.vector_length, 128);
    if (!operation.is_padding) {
        struct accesses accesses = find_accesses(decoder, &instruction);
        operation.loads = accesses.loads;
        operation.stores = accesses.stores;
    }
    find_transfer(&operation, &instruction);
    operation.returns = operation.transfer == TRANSFER_END && !instruction_traps(&instruction);
    find_table_role(&operation, &instruction);
    return operation;
}

void operation_count(const struct operation *operation, struct arithmetic *sums)
{
    sums->loads += operation->loads;
    sums->stores += operation->stores;
    sums->vector_bits = MAX(sums->vector_bits, operation->vector_bits);
    if (operation->kind <= ARITHMETIC_INTEGER)
        return;
    uint32_t flops = MAX(operation->vector_bits / operation->element_bits, 1U);
    flops *= operation->kind == ARITHMETIC_FMA ? 2 : 1;
    sums->flops[operation->kind] += flops;
    *(operation->element_bits == 64 ? &sums->in_double : &sums->in_single) += flops;
    sums->in_vectors += operation->vector_bits ? flops : 0;
}
