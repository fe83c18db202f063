#include "unwind/symbolic.h"

static const struct term unknown = {.base = TERM_UNKNOWN};

// In the order of the encoding, which Zydis keeps.
static const uint8_t dwarf_numbers[] = {
    DWARF_RAX, DWARF_RCX, DWARF_RDX, DWARF_RBX, DWARF_RSP, DWARF_RBP, DWARF_RSI, DWARF_RDI,
    DWARF_R8,  DWARF_R9,  DWARF_R10, DWARF_R11, DWARF_R12, DWARF_R13, DWARF_R14, DWARF_R15};

static const uint8_t scratch_registers[] = {DWARF_RAX, DWARF_RCX, DWARF_RDX, DWARF_RSI, DWARF_RDI,
                                            DWARF_R8,  DWARF_R9,  DWARF_R10, DWARF_R11};

static bool is_whole_register(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
}

// The general register that `name` is part of, or -1.
static int enclosing_register(ZydisRegister name)
{
    if (is_whole_register(name))
        return dwarf_numbers[name - ZYDIS_REGISTER_RAX];
    if (name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_R15D)
        return dwarf_numbers[name - ZYDIS_REGISTER_EAX];
    if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15W)
        return dwarf_numbers[name - ZYDIS_REGISTER_AX];
    if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_R15B) // al to bl come before ah
        return dwarf_numbers[name - ZYDIS_REGISTER_AH];
    if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_BL)
        return dwarf_numbers[name - ZYDIS_REGISTER_AL];
    return -1;
}

bool term_distance(struct term a, struct term b, int64_t *distance)
{
    if (a.base == TERM_UNKNOWN || a.base != b.base || a.loads != b.loads)
        return false;
    *distance = (int64_t)a.offsets[a.loads] - b.offsets[a.loads];
    return memcmp(a.offsets, b.offsets, a.loads * sizeof a.offsets[0]) == 0;
}

static struct term add(struct term term, int64_t addend)
{
    int32_t *offset = &term.offsets[term.loads];
    return term.base == TERM_UNKNOWN || __builtin_add_overflow(*offset, addend, offset) ? unknown
                                                                                        : term;
}

void symbolic_init(struct symbolic *state)
{
    for (unsigned number = 0; number < REGISTER_PC; number++)
        state->registers[number] = term_initial(number);
    state->store_count = 0;
    state->next_base = REGISTER_COUNT;
}

static int find_store(const struct symbolic *state, struct term address)
{
    for (int i = 0; i < state->store_count; i++)
        if (term_equal(state->stores[i].address, address))
            return i;
    return -1;
}

struct term symbolic_load(const struct symbolic *state, struct term address)
{
    int stored = find_store(state, address);
    if (stored >= 0)
        return state->stores[stored].value;
    if (address.base >= REGISTER_COUNT || address.loads == TERM_MAX_LOADS)
        return unknown;
    address.loads++;
    return address;
}

// Whether a value can matter to a walk: a stack address, or a register that a caller expects back.
static bool is_worth_keeping(struct term value)
{
    if (value.base == REGISTER_SP || value.base == DWARF_R10) // r10 holds a realigning CFA
        return !value.loads;
    for (int i = 0; i < PRESERVED_COUNT; i++)
        if (term_equal(value, term_initial(preserved_registers[i])))
            return true;
    return false;
}

static void store(struct symbolic *state, struct term address, struct term value, bool pushed)
{
    int index = find_store(state, address);
    // Any register may hold an old stack pointer, but the likely values must always find room.
    int room = pushed || is_worth_keeping(value) ? SYMBOLIC_MAX_STORES
               : value.loads                     ? 0
                                                 : SYMBOLIC_MAX_STORES / 4;
    if (index < 0 && address.base != TERM_UNKNOWN && value.base != TERM_UNKNOWN &&
        state->store_count < room)
        index = state->store_count++;
    if (index >= 0) {
        state->stores[index].address = address;
        state->stores[index].value = value;
    }
}

static void set_register(struct symbolic *state, int number, struct term value)
{
    // A stack pointer always has a name, so that what is stored through it can be found again.
    if (number == REGISTER_SP && value.base == TERM_UNKNOWN && state->next_base < TERM_UNKNOWN)
        value = term_initial(state->next_base++);
    if (number >= 0)
        state->registers[number] = value;
}

static struct term address_of(const struct symbolic *state, const ZydisDecodedOperand *operand)
{
    if (!is_whole_register(operand->mem.base) || operand->mem.index != ZYDIS_REGISTER_NONE ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        return unknown;
    return add(state->registers[enclosing_register(operand->mem.base)], operand->mem.disp.value);
}

static struct term read_operand(const struct symbolic *state, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_whole_register(operand->reg.value))
        return state->registers[enclosing_register(operand->reg.value)];
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64)
        return symbolic_load(state, address_of(state, operand));
    return unknown;
}

static void write_operand(struct symbolic *state, const ZydisDecodedOperand *operand,
                          struct term value)
{
    if (operand->size != 64)
        value = unknown;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        set_register(state, enclosing_register(operand->reg.value), value);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        store(state, address_of(state, operand), value, false);
}

static void push(struct symbolic *state, struct term value)
{
    set_register(state, REGISTER_SP, add(state->registers[REGISTER_SP], -WORD_SIZE));
    store(state, state->registers[REGISTER_SP], value, true);
}

static struct term pop(struct symbolic *state)
{
    struct term top = state->registers[REGISTER_SP], value = symbolic_load(state, top);
    int index = find_store(state, top);
    if (index >= 0)
        state->stores[index] = state->stores[--state->store_count];
    set_register(state, REGISTER_SP, add(top, WORD_SIZE));
    return value;
}

// False for an instruction that is not followed exactly.
static bool execute_exactly(struct symbolic *state, ZydisMnemonic mnemonic,
                            const ZydisDecodedOperand *operands)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        push(state, read_operand(state, &operands[0]));
        return true;
    case ZYDIS_MNEMONIC_POP:
        write_operand(state, &operands[0], pop(state));
        return true;
    case ZYDIS_MNEMONIC_PUSHFQ:
        push(state, unknown);
        return true;
    case ZYDIS_MNEMONIC_POPFQ:
        pop(state);
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        set_register(state, REGISTER_SP, state->registers[REGISTER_FP]);
        set_register(state, REGISTER_FP, pop(state));
        return true;
    case ZYDIS_MNEMONIC_MOV:
        write_operand(state, &operands[0], read_operand(state, &operands[1]));
        return true;
    case ZYDIS_MNEMONIC_LEA:
        write_operand(state, &operands[0], address_of(state, &operands[1]));
        return true;
    case ZYDIS_MNEMONIC_XCHG: {
        struct term first = read_operand(state, &operands[0]);
        write_operand(state, &operands[0], read_operand(state, &operands[1]));
        write_operand(state, &operands[1], first);
        return true;
    }
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: {
        if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return false;
        int64_t addend = operands[1].imm.value.s * (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
        write_operand(state, &operands[0], add(read_operand(state, &operands[0]), addend));
        return true;
    }
    case ZYDIS_MNEMONIC_CALL:
        for (size_t i = 0; i < sizeof scratch_registers; i++)
            set_register(state, scratch_registers[i], unknown);
        return true;
    default:
        return false;
    }
}

void symbolic_execute(struct symbolic *state, const struct decoder *decoder,
                      const struct instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    // Most of a kernel is these, and operands take as long to decode as the rest. The few that
    // write a general register cannot spoil one that a correct function still needs to return.
    if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        info->meta.category == ZYDIS_CATEGORY_SSE || info->meta.category == ZYDIS_CATEGORY_PREFETCH)
        return;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(decoder->decode_operands(&decoder->state, &instruction->context, info,
                                               operands, info->operand_count)) ||
        execute_exactly(state, info->mnemonic, operands))
        return;
    // Only registers are forgotten: arithmetic in memory does not touch saved ones.
    for (unsigned i = 0; i < info->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            write_operand(state, &operands[i], unknown);
}
