// x86-64 and i386, decoded by Zydis.
#include "binary/sets/x86.h"

#include <pthread.h>

#include "binary/plt.h"
#include "binary/sets/x86_memo.h"
#include "binary/sweep.h"

enum {
    ENCODED_BX = 3,
    ENCODED_SP = 4,
    NO_BASE = 5,
    LONG_DISPLACEMENT = 2, // values of the field `mod`
    REGISTER_FORM = 3,
};

static ZydisDecoder decoder_64, decoder_32;

static void start_decoders(void)
{
    ZydisDecoderInit(&decoder_64, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderInit(&decoder_32, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
}

static void prepare(struct machine_code *machine, const struct elf_file *symbols)
{
    (void)symbols;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_decoders);
    if (machine->set != &set_i386)
        return;
    GElf_Shdr header;
    machine->global_pointer = elf_file_dynamic(machine->file, DT_PLTGOT);
    if (!machine->global_pointer && elf_file_find_section(machine->file, ".got.plt", &header))
        machine->global_pointer = header.sh_addr;
}

static bool read_bytes(const struct machine_code *machine, struct cursor bytes, uint64_t address,
                       struct x86_instruction *instruction)
{
    instruction->decoder = machine->set == &set_i386 ? &decoder_32 : &decoder_64;
    if (bytes.failed || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                            instruction->decoder, &instruction->context, bytes.at,
                            cursor_left(&bytes), &instruction->info)))
        return false;
    instruction->next = address + instruction->info.length;
    return true;
}

bool x86_read(const struct machine_code *machine, uint64_t address,
              struct x86_instruction *instruction)
{
    return read_bytes(machine, code_module_code(machine->code, address), address, instruction);
}

// Whether a jump or call names its target, and which.
static bool find_target(const struct x86_instruction *instruction, uint64_t *target)
{
    *target = instruction->next + instruction->info.raw.imm[0].value.u;
    *target = x86_is_64_bit(&instruction->info) ? *target : (uint32_t)*target;
    return instruction->info.raw.imm[0].is_relative;
}

// Whether its operand is a word at a fixed address, as that of a PLT stub's jump is, and which.
static bool find_slot(const struct machine_code *machine, const struct x86_instruction *instruction,
                      uint64_t *slot)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    if (!(info->attributes & ZYDIS_ATTRIB_HAS_MODRM))
        return false;
    bool has_no_base = info->raw.modrm.mod == 0 && info->raw.modrm.rm == NO_BASE;
    uint64_t displacement = (uint64_t)info->raw.disp.value;
    if (x86_is_64_bit(info)) {
        *slot = instruction->next + displacement;
        return has_no_base;
    }
    *slot = (uint32_t)(displacement + (has_no_base ? 0 : machine->global_pointer));
    return !(info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) &&
           (has_no_base || (machine->global_pointer && info->raw.modrm.rm == ENCODED_BX &&
                            info->raw.modrm.mod == LONG_DISPLACEMENT));
}

// Whether execution never goes on after it, though it is no jump or return.
static bool traps(const ZydisDecodedInstruction *info)
{
    return info->mnemonic == ZYDIS_MNEMONIC_UD2 || info->mnemonic == ZYDIS_MNEMONIC_UD1 ||
           info->mnemonic == ZYDIS_MNEMONIC_HLT || info->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static void find_transfer(const struct machine_code *machine, struct operation *operation,
                          const struct x86_instruction *instruction)
{
    ZydisInstructionCategory category = instruction->info.meta.category;
    bool is_call = category == ZYDIS_CATEGORY_CALL;
    bool is_jump = instruction->info.mnemonic == ZYDIS_MNEMONIC_JMP;
    uint64_t target;
    if (category == ZYDIS_CATEGORY_RET || traps(&instruction->info)) {
        operation->transfer = TRANSFER_END;
    } else if (!is_call && !is_jump && category != ZYDIS_CATEGORY_COND_BR) {
        return;
    } else if (find_target(instruction, &target)) {
        if (is_call && target == instruction->next && !x86_is_64_bit(&instruction->info))
            return; // it only asks where it is
        operation->transfer = is_call ? TRANSFER_CALL : is_jump ? TRANSFER_JUMP : TRANSFER_BRANCH;
        operation->target = target;
    } else if (is_call || is_jump) {
        operation->through_slot = find_slot(machine, instruction, &target);
        operation->target = operation->through_slot ? target : 0;
        operation->transfer = is_call                   ? TRANSFER_CALL
                              : operation->through_slot ? TRANSFER_END
                                                        : TRANSFER_INDIRECT;
    }
}

static void find_table_role(const struct machine_code *machine, struct operation *operation,
                            const struct x86_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    bool is_indexed = info->attributes & ZYDIS_ATTRIB_HAS_SIB;
    uint64_t address;
    if (info->mnemonic == ZYDIS_MNEMONIC_LEA && find_slot(machine, instruction, &address)) {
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
    return info->mnemonic == ZYDIS_MNEMONIC_POP || info->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
           (info->mnemonic == ZYDIS_MNEMONIC_ADD && info->raw.modrm.mod == REGISTER_FORM &&
            info->raw.modrm.rm == ENCODED_SP && !info->raw.rex.B);
}

// A table holds addresses or, in position-independent code, offsets from the global pointer, by
// which it is also found.
static void follow_table_32(struct sweep *sweep, struct operation *operation,
                            const ZydisDecodedInstruction *info)
{
    enum {
        MAX_DISTANCE = 32 // bytes from the read of the entry to the jump
    };
    bool reads = info->mnemonic == ZYDIS_MNEMONIC_MOV || info->mnemonic == ZYDIS_MNEMONIC_ADD ||
                 info->mnemonic == ZYDIS_MNEMONIC_JMP;
    if (reads && info->attributes & ZYDIS_ATTRIB_HAS_MODRM && info->raw.disp.size == 32) {
        bool is_indexed =
            info->attributes & ZYDIS_ATTRIB_HAS_SIB && info->raw.sib.index != ENCODED_SP;
        uint64_t base = info->raw.modrm.mod ? sweep->machine->global_pointer : 0;
        if (is_indexed && (info->raw.sib.scale == 2 || (base && !info->raw.sib.scale)))
            sweep->pending =
                (struct jump_table){.jump = operation->address,
                                    .address = (uint32_t)(base + (uint64_t)info->raw.disp.value),
                                    .base = base,
                                    .entry_size = 4};
    }
    if (operation->transfer == TRANSFER_INDIRECT && sweep->pending.entry_size &&
        operation->address - sweep->pending.jump < MAX_DISTANCE)
        sweep_add_table(sweep, operation, sweep->pending);
    if (operation->transfer)
        sweep->pending.entry_size = 0;
}

// For i386, assemblers fill gaps with `lea 0(%esi), %esi` and its like.
static bool is_filler_32(const ZydisDecodedInstruction *info)
{
    bool has_sib = info->attributes & ZYDIS_ATTRIB_HAS_SIB;
    return info->mnemonic == ZYDIS_MNEMONIC_LEA && info->raw.modrm.mod && !info->raw.disp.value &&
           info->raw.modrm.reg == (has_sib ? info->raw.sib.base : info->raw.modrm.rm) &&
           (!has_sib || info->raw.sib.index == ENCODED_SP);
}

static void decode(struct sweep *sweep, struct cursor bytes, struct operation *operation)
{
    if (sweep->machine->set == &set_x86_64 && x86_memo_recall(bytes, operation))
        return;
    struct x86_instruction instruction;
    if (!read_bytes(sweep->machine, bytes, operation->address, &instruction)) {
        operation->length = 1;
        operation->transfer = TRANSFER_END;
        operation->returns = operation->is_invalid = true;
        return;
    }
    const ZydisDecodedInstruction *info = &instruction.info;
    operation->length = info->length;
    operation->is_padding =
        info->mnemonic == ZYDIS_MNEMONIC_NOP || info->mnemonic == ZYDIS_MNEMONIC_INT3;
    operation->is_zeros =
        info->mnemonic == ZYDIS_MNEMONIC_ADD && !info->opcode && info->length == 2;
    operation->is_landing_pad =
        info->mnemonic == ZYDIS_MNEMONIC_ENDBR64 || info->mnemonic == ZYDIS_MNEMONIC_ENDBR32;
    operation->leaves_frame = leaves_frame(info);
    operation->effort = x86_effort(&instruction);
    find_transfer(sweep->machine, operation, &instruction);
    operation->returns = operation->transfer == TRANSFER_END && !traps(info);
    if (x86_is_64_bit(info)) {
        find_table_role(sweep->machine, operation, &instruction);
        x86_memo_learn(bytes, info, operation);
    } else {
        operation->is_padding |= is_filler_32(info);
        follow_table_32(sweep, operation, info);
    }
}

enum {
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8
};

// The slot's address, or 0. The stub ends at the jump, padded to a multiple of the short size.
static uint64_t find_stub_slot(const struct machine_code *machine, uint64_t start, uint64_t *end)
{
    struct x86_instruction instruction = {.next = start};
    uint64_t slot;
    while (instruction.next < start + STUB_SIZE &&
           x86_read(machine, instruction.next, &instruction)) {
        if (instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP) {
            *end = instruction.next;
            return find_slot(machine, &instruction, &slot) ? slot : 0;
        }
    }
    return 0;
}

static void find_stubs(struct plt *plt, struct machine_code *machine)
{
    const struct elf_file *file = machine->file;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = plt_next_section(file, section, &header));) {
        // A static program for i386 has only short ones, and does not say so.
        bool may_be_short =
            !header.sh_entsize &&
            (!strcmp(elf_file_section_name(file, &header), ".plt.got") ||
             (machine->set == &set_i386 && !elf_file_has_section(file, ".dynamic")));
        uint64_t size = header.sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
        for (uint64_t offset = 0; offset < header.sh_size; offset += size) {
            uint64_t start = header.sh_addr + offset, end = start;
            if (code_module_code(&file->code, start).failed)
                break;
            uint64_t slot = find_stub_slot(machine, start, &end);
            if (slot && may_be_short)
                size = end - start <= SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
            *VECTOR_ADD(&plt->stubs) = (struct plt_stub){start, size, slot};
        }
    }
}

// The others mean nothing to a reader of code, such as offsets of thread-local variables.
static void relocate(const struct relocation *relocation)
{
    uint64_t distance = relocation->value - relocation->address;
    switch (relocation->type) {
    case R_X86_64_64:
        relocation_write(relocation, 0, 64, relocation->value);
        break;
    case R_X86_64_PC64:
        relocation_write(relocation, 0, 64, distance);
        break;
    case R_X86_64_32:
    case R_X86_64_32S:
        relocation_write(relocation, 0, 32, relocation->value);
        break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        relocation_write(relocation, 0, 32, distance);
        break;
    }
}

// Position-independent code reads the same with its global pointer at 0.
static void relocate_32(const struct relocation *relocation)
{
    if (relocation->type == R_386_32 || relocation->type == R_386_GOTOFF)
        relocation_write(relocation, 0, 32, relocation->value);
    else if (relocation->type == R_386_PC32 || relocation->type == R_386_PLT32)
        relocation_write(relocation, 0, 32, relocation->value - relocation->address);
}

#define X86                                                                                  \
    .alignment = 1, .function_alignment = 16, .counts_arithmetic = true, .prepare = prepare, \
    .decode = decode, .add_text = x86_add_text, .find_stubs = find_stubs

const struct instruction_set set_x86_64 = {.name = "x86-64",
                                           .word_size = 8,
                                           .jump_slot = R_X86_64_JUMP_SLOT,
                                           .global_data = R_X86_64_GLOB_DAT,
                                           .indirect_function = R_X86_64_IRELATIVE,
                                           .relocate = relocate,
                                           X86};
const struct instruction_set set_i386 = {.name = "i386",
                                         .word_size = 4,
                                         .jump_slot = R_386_JMP_SLOT,
                                         .global_data = R_386_GLOB_DAT,
                                         .indirect_function = R_386_IRELATIVE,
                                         .relocate = relocate_32,
                                         X86};
