// MIPS of 32 and 64 bits, up to release 5. Position-independent code calls through the global
// offset table, whose slots the file already fills with each function or with its stub.
#include <sys/param.h>

#include "binary/plt.h"
#include "binary/sets/capstone.h"
#include "binary/tracking.h"

enum {
    T7 = 15,
    T9 = 25,
    GP = 28,
    SP = 29,
    RA = 31,
    OWN_GP = 32,      // which a function saves and restores, often on the stack
    DESTINATION = 33, // of a jump through a register, until its delay slot is past
    CALLER_SAVED = 0x0300fffe,
    GP_OFFSET = 0x7ff0, // from the start of the table
};

enum opcode {
    SPECIAL,
    REGIMM,
    J,
    JAL,
    BEQ,
    BGTZ = 7,
    ADDIU = 9,
    SLTIU = 11,
    LUI = 15,
    COP1 = 17,
    COP2,
    BEQL = 20,
    BGTZL = 23,
    DADDIU = 25,
    SPECIAL2 = 28,
    SPECIAL3 = 31,
    LW = 35,
    LD = 55,
};

// Those of the opcode SPECIAL.
enum function {
    SLL,
    JR = 8,
    JALR,
    BREAK = 13,
    ADDU = 0x21,
    OR = 0x25,
    DADDU = 0x2d,
    TEQ = 0x34,
    DSLL = 0x38,
};

static bool is_branch(uint32_t word)
{
    enum {
        ON_CONDITION = 8,
        ON_VECTOR = 11, // these three are MSA's
        ON_NO_VECTOR = 15,
        ON_ELEMENTS = 24
    };
    uint32_t opcode = word >> 26, rs = bits_of(word, 21, 5);
    return (opcode >= BEQ && opcode <= BGTZ) || (opcode >= BEQL && opcode <= BGTZL) ||
           (opcode == REGIMM && !bits_of(word, 18, 2)) || (opcode == COP2 && rs == ON_CONDITION) ||
           (opcode == COP1 &&
            (rs == ON_CONDITION || rs == ON_VECTOR || rs == ON_NO_VECTOR || rs >= ON_ELEMENTS));
}

static void read_branch(struct held *registers, uint32_t word, struct operation *transfer)
{
    uint32_t opcode = word >> 26, rs = bits_of(word, 21, 5), rt = bits_of(word, 16, 5);
    bool is_sure = opcode == REGIMM ? !rs && rt & 1 : (opcode == BEQ || opcode == BEQL) && rs == rt;
    uint64_t next = transfer->address + 4;
    transfer->target = next + (uint64_t)(4 * signed_bits_of(word, 0, 16));
    transfer->transfer = is_sure ? TRANSFER_JUMP : TRANSFER_BRANCH;
    if (opcode != REGIMM || !bits_of(word, 20, 1))
        return;
    bool asks_where = transfer->target == next + 4 || (!rs && !is_sure);
    registers[RA] = held_constant(next + 4);
    transfer->transfer = asks_where ? TRANSFER_NONE : TRANSFER_CALL;
    transfer->is_conditional = !is_sure;
}

// What it will do once its delay slot has run.
static struct operation read_transfer(struct sweep *sweep, struct held *registers, uint32_t word)
{
    struct operation transfer = {sweep->at};
    uint32_t opcode = word >> 26, rs = bits_of(word, 21, 5), function = bits_of(word, 0, 6);
    if (opcode == J || opcode == JAL) {
        transfer.transfer = opcode == J ? TRANSFER_JUMP : TRANSFER_CALL;
        transfer.target = ((sweep->at + 4) & ~UINT64_C(0x0fffffff)) | bits_of(word, 0, 26) << 2;
    } else if (is_branch(word)) {
        read_branch(registers, word, &transfer);
    } else if (opcode == SPECIAL && (function == JR || function == JALR)) {
        bool links = function == JALR && bits_of(word, 11, 5);
        struct held value = registers[DESTINATION] = registers[rs];
        // A stub keeps the return address in t7, and the loader goes on to the callee from there.
        bool is_stub = links && sweep->mode;
        if (links && !is_stub)
            tracking_call(&transfer, value);
        else if (rs == T9 && value.kind == HELD_CONSTANT && !is_stub)
            transfer = (struct operation){sweep->at, value.number, .transfer = TRANSFER_JUMP};
        else if (rs == RA || is_stub || (rs == T9 && value.kind < HELD_SLOT))
            transfer = (struct operation){sweep->at, .transfer = TRANSFER_END, .returns = true};
        else
            transfer.transfer = TRANSFER_INDIRECT;
        sweep->mode = false;
    }
    return transfer;
}

// A slot that the file leaves zero is another module's function or, if it is added to, page 0.
static struct held as_addend(const struct sweep *sweep, struct held value)
{
    bool is_page =
        value.kind == HELD_SLOT && piece_holds(sweep->machine->fixed_slots, value.number);
    return is_page ? held_constant(0) : value;
}

static void track_special(struct sweep *sweep, struct held *registers, uint32_t word)
{
    uint32_t function = bits_of(word, 0, 6), rs = bits_of(word, 21, 5), rt = bits_of(word, 16, 5),
             rd = bits_of(word, 11, 5);
    bool adds = function == ADDU || function == DADDU;
    if ((adds || function == OR) && (!rs || !rt)) {
        registers[rd] = registers[rs | rt];
        sweep->mode |= rd == T7 && rs == RA;
    } else if (adds) {
        registers[rd] =
            held_sum(sweep, as_addend(sweep, registers[rs]), as_addend(sweep, registers[rt]));
    } else if (function == SLL || function == DSLL) {
        registers[rd] = held_shifted(registers[rt], bits_of(word, 6, 5));
    } else {
        registers[rd] = (struct held){0};
    }
}

static void track(struct sweep *sweep, struct held *registers, uint32_t word)
{
    // Bits by opcode: the others with a number, and the other loads.
    static const uint64_t writes_rt =
        0xff00 | UINT64_C(0xf) << 24 | UINT64_C(0xff) << 32 | UINT64_C(0x1111) << 48;
    uint32_t opcode = word >> 26, rs = bits_of(word, 21, 5), function = bits_of(word, 0, 6);
    struct held *result = &registers[bits_of(word, 16, 5)];
    int64_t number = signed_bits_of(word, 0, 16);
    struct held sum = held_offset(sweep, as_addend(sweep, registers[rs]), number);
    if (opcode == SLTIU && registers[rs].kind != HELD_CONSTANT && number > 0) // a switch's check
        registers[rs] = (struct held){.count = (uint32_t)number};
    if (opcode == SPECIAL)
        track_special(sweep, registers, word);
    else if (opcode == ADDIU || opcode == DADDIU)
        *result = sum;
    else if (opcode == LUI)
        *result = held_offset(sweep, held_constant(0), number * 0x10000);
    else if (opcode == LW || opcode == LD)
        *result = held_load(sweep, sum, opcode == LW ? 4 : 8, true);
    else if (opcode == SPECIAL2 || (opcode == SPECIAL3 && (function & ~4U) == 0x20))
        registers[bits_of(word, 11, 5)] = (struct held){0};
    else if (writes_rt >> opcode & 1 || opcode == SPECIAL3 || (opcode == COP1 && rs < 4))
        *result = (struct held){0};
    registers[0] = (struct held){0};
}

static struct held *begin_step(struct sweep *sweep)
{
    struct held *registers = tracking_step(sweep);
    const struct operation *previous = &sweep->previous;
    if (!previous->length ||
        (sweep->spans_functions && (previous->is_padding || !operation_runs_on(previous)))) {
        registers[T9] = held_constant(sweep->at); // as a caller leaves it
        registers[OWN_GP] = (struct held){0};
    }
    if (registers[GP].kind != HELD_CONSTANT && sweep->machine->global_pointer)
        registers[GP] = registers[OWN_GP].kind == HELD_CONSTANT
                            ? registers[OWN_GP]
                            : held_constant(sweep->machine->global_pointer);
    return registers;
}

static void end_delay(struct sweep *sweep, struct held *registers, struct operation *operation)
{
    *operation = sweep->delayed;
    operation->address = sweep->at;
    operation->length = 4;
    operation->is_delay_slot = true;
    if (operation->transfer == TRANSFER_INDIRECT)
        tracking_jump(sweep, operation, registers[DESTINATION]);
    if (operation->transfer == TRANSFER_CALL)
        tracking_clobber(registers, CALLER_SAVED);
}

// A label may have been aligned by a few NOPs.
static uint32_t word_before(const struct sweep *sweep, uint64_t address)
{
    enum {
        MAX_DISTANCE = 16
    };
    uint32_t word = 0;
    for (uint64_t back = 4; !word && back <= MAX_DISTANCE; back += 4) {
        struct cursor bytes = code_module_code(sweep->machine->code, address - back);
        word = (uint32_t)cursor_unsigned(&bytes, 4);
    }
    return word;
}

static void decode(struct sweep *sweep, struct cursor bytes, struct operation *operation)
{
    uint32_t word = (uint32_t)cursor_unsigned(&bytes, 4);
    struct held *registers = begin_step(sweep);
    bool is_slot = sweep->previous.has_delay_slot;
    operation->length = 4;
    if (!is_slot) {
        sweep->delayed = read_transfer(sweep, registers, word);
        operation->has_delay_slot = sweep->delayed.transfer;
    }
    if (operation->has_delay_slot)
        registers[OWN_GP] = registers[GP];
    else
        track(sweep, registers, word);
    if (is_slot) {
        end_delay(sweep, registers, operation);
        operation->is_stolen =
            operation_is_direct(operation) && word && word == word_before(sweep, operation->target);
        return;
    }
    operation->is_padding = !word;
    if ((word & 0xfc00003f) == BREAK || (word & 0xffff003f) == TEQ)
        operation->transfer = TRANSFER_END;
}

static void add_text(struct text *out, struct machine_code *machine,
                     const struct operation *operation, enum syntax syntax)
{
    (void)syntax;
    // A program of 32-bit addresses may use the instructions of 64 bits too.
    struct cursor code = code_module_code(machine->code, operation->address);
    if (machine->set->word_size == 8 ||
        !capstone_add(out, machine, CAPSTONE_MIPS32, cursor_take(&code, 4), operation->address))
        capstone_add_or_words(out, machine, CAPSTONE_MIPS64, operation);
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct code_mark *)a)->address, ((const struct code_mark *)b)->address);
}

// C has no unwind tables here. But stripping keeps .pdr, whose records each start with the low 32
// bits of a function's address.
static void read_descriptors(struct machine_code *machine)
{
    enum {
        RECORD_SIZE = 32
    };
    struct cursor records;
    GElf_Shdr text;
    if (!elf_file_section_bytes(machine->file, ".pdr", &records) ||
        !elf_file_find_section(machine->file, ".text", &text))
        return;
    while (cursor_left(&records) >= RECORD_SIZE) {
        struct cursor record = cursor_take(&records, RECORD_SIZE);
        uint64_t offset = (uint32_t)(cursor_unsigned(&record, 4) - text.sh_addr);
        if (offset < text.sh_size)
            VECTOR_ADD(&machine->marks)->address = text.sh_addr + offset;
    }
    VECTOR_SORT(&machine->marks, by_address);
}

static bool narrow(const struct machine_code *machine, uint64_t address, struct piece *stretch)
{
    size_t rank = VECTOR_RANK(&machine->marks, address, address);
    if (rank < machine->marks.count)
        stretch->end = MIN(stretch->end, machine->marks.items[rank].address);
    if (!rank || machine->marks.items[rank - 1].address < stretch->start)
        return false;
    stretch->start = machine->marks.items[rank - 1].address;
    return true;
}

static void prepare(struct machine_code *machine, const struct elf_file *symbols)
{
    (void)symbols;
    read_descriptors(machine);
    GElf_Shdr table;
    if (!elf_file_find_section(machine->file, ".got", &table))
        return;
    machine->global_pointer = table.sh_addr + GP_OFFSET;
    machine->fixed_slots = (struct piece){table.sh_addr, table.sh_addr + table.sh_size};
}

// The last dynamic symbols each have a slot, in their order, and an undefined one's value is its
// stub.
static void find_stubs(struct plt *plt, struct machine_code *machine)
{
    enum {
        STUB_SIZE = 16,
        LONG_STUB_SIZE = 20, // for a symbol whose number takes two instructions
    };
    plt_sweep_stubs(plt, machine);
    const struct elf_file *file = machine->file;
    GElf_Shdr header = {0}, stubs;
    if (!elf_file_find_section(file, ".MIPS.stubs", &stubs))
        stubs = (GElf_Shdr){0};
    Elf_Data *data = elf_getdata(elf_file_next_section(file, NULL, SHT_DYNSYM, &header), NULL);
    uint64_t first = elf_file_dynamic(file, DT_MIPS_GOTSYM), size = machine->set->word_size;
    uint64_t slots =
        elf_file_dynamic(file, DT_PLTGOT) + size * elf_file_dynamic(file, DT_MIPS_LOCAL_GOTNO);
    bool has_many = elf_file_dynamic(file, DT_MIPS_SYMTABNO) > UINT16_MAX + 1;
    GElf_Sym symbol;
    for (uint64_t i = first; data && i < INT32_MAX && gelf_getsym(data, (int)i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        *VECTOR_ADD(&plt->slots) = (struct plt_slot){slots + (i - first) * size, name};
        if (symbol.st_shndx == SHN_UNDEF && symbol.st_value - stubs.sh_addr < stubs.sh_size)
            *VECTOR_ADD(&plt->stubs) = (struct plt_stub){
                symbol.st_value, has_many ? LONG_STUB_SIZE : STUB_SIZE, .target = name};
    }
}

// The symbol comes first, then four bytes, of which the last is the first of three types. Newer
// versions of libelf turn that around themselves.
static uint64_t standard_info(uint64_t info)
{
    return info >> 56 ? ELF64_R_INFO(info & UINT32_MAX, info >> 56) : info & ~UINT64_C(0xffffff00);
}

static void relocate(const struct relocation *relocation)
{
    uint32_t type = relocation->type, word = relocation->word;
    if (type == R_MIPS_64 || type == R_MIPS_32)
        relocation_write(relocation, 0, type == R_MIPS_64 ? 64 : 32, relocation->value);
    else if (type == R_MIPS_26)
        relocation_write(relocation, 0, 26, (relocation->target >> 2) + word);
    else if (type == R_MIPS_PC16)
        relocation_write(relocation, 0, 16,
                         ((relocation->target - relocation->address) >> 2) + word);
}

#define MIPS                                                                                    \
    .name = "MIPS", .alignment = 4, .jump_slot = R_MIPS_JUMP_SLOT, .global_data = R_MIPS_REL32, \
    .prepare = prepare, .decode = decode, .add_text = add_text, .find_stubs = find_stubs,       \
    .narrow = narrow, .relocate = relocate

const struct instruction_set set_mips32 = {.word_size = 4, .function_alignment = 4, MIPS};
const struct instruction_set set_mips64 = {
    .word_size = 8, .function_alignment = 8, .standard_info = standard_info, MIPS};
