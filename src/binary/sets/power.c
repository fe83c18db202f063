// 64-bit POWER in little-endian order, whose ABI is ELFv2.
#include <sys/param.h>

#include "binary/plt.h"
#include "binary/sets/capstone.h"
#include "binary/tracking.h"

enum {
    SP = 1,
    TOC = 2,
    ENTRY = 12,
    CTR = 32,
    CALLER_SAVED = 0x1ff9,
    TOC_OFFSET = 0x8000, // from the start of .got
};

enum opcode {
    PREFIX = 1,
    ADDI = 14,
    ADDIS,
    BC,
    B = 18,
    BRANCH_TO_REGISTER,
    EXTENDED = 31,
    LWZ,
    PLD = 57,
    LD,
};

static const uint32_t NOP = 0x60000000, TRAP = 0x7fe00008, BCTR = 0x4e800420;

static uint32_t word_at(const struct code_module *code, uint64_t address)
{
    struct cursor bytes = code_module_code(code, address);
    return (uint32_t)cursor_unsigned(&bytes, 4);
}

// A caller in the same module skips the two instructions by which a function sets up its TOC.
static uint64_t global_entry(const struct code_module *code, uint64_t target)
{
    uint32_t high = word_at(code, target - 8) >> 16, low = word_at(code, target - 4) >> 16;
    return (high == 0x3c4c || high == 0x3c40) && low == 0x3842 ? target - 8 : target;
}

static void read_transfer(struct sweep *sweep, struct held *registers, uint32_t word,
                          struct operation *operation)
{
    enum {
        TO_LINK = 16,
        TO_COUNT = 528,
        TO_TARGET = 560,
        ALWAYS = 0x14
    };
    uint32_t opcode = word >> 26, extension = bits_of(word, 1, 10);
    bool links = word & 1, is_sure = opcode == B || (bits_of(word, 21, 5) & ALWAYS) == ALWAYS;
    if (opcode == B || opcode == BC) {
        uint64_t target = (word & 2 ? 0 : sweep->at) +
                          (uint64_t)(4 * signed_bits_of(word, 2, opcode == B ? 24 : 14));
        if (links && target == sweep->at + 4) // it only asks where it is
            return;
        operation->transfer = links ? TRANSFER_CALL : is_sure ? TRANSFER_JUMP : TRANSFER_BRANCH;
        operation->target = links || !piece_holds(sweep->piece, target) || sweep->spans_functions
                                ? global_entry(sweep->machine->code, target)
                                : target;
    } else if (opcode != BRANCH_TO_REGISTER ||
               (extension != TO_LINK && extension != TO_COUNT && extension != TO_TARGET)) {
        operation->transfer = word == TRAP ? TRANSFER_END : TRANSFER_NONE;
        return;
    } else if (links) {
        tracking_call(operation, extension == TO_COUNT ? registers[CTR] : (struct held){0});
    } else if (extension == TO_LINK || (sweep->mode && registers[CTR].kind < HELD_SLOT)) {
        operation->transfer = TRANSFER_END;
        operation->returns = true;
    } else {
        tracking_jump(sweep, operation, extension == TO_COUNT ? registers[CTR] : (struct held){0});
    }
    operation->is_conditional = !is_sure && operation->transfer != TRANSFER_BRANCH;
    if (links)
        tracking_clobber(registers, CALLER_SAVED | UINT64_C(1) << CTR);
}

static void track_extended(struct sweep *sweep, struct held *registers, uint32_t word)
{
    enum {
        CMP = 0,
        LDX = 21,
        LWZX = 23,
        CMPL = 32,
        MTCRF = 144,
        ADD = 266,
        LWAX = 341,
        OR = 444,
        MTSPR = 467,
        EXTSW = 986
    };
    uint32_t extension = bits_of(word, 1, 10), family = extension % 32;
    struct held *rt = &registers[bits_of(word, 21, 5)], *ra = &registers[bits_of(word, 16, 5)],
                *rb = &registers[bits_of(word, 11, 5)];
    // Shifts and logic have their result in second place. Stores and vectors have none here.
    bool is_logic = family >= 24 && family <= 28;
    bool has_no_result = extension == CMP || extension == CMPL || extension == MTCRF ||
                         extension == MTSPR || family == 7 || family == 12 || family == 13 ||
                         ((family == LDX || family == LWZX) && extension & (128 | 512));
    bool sets_count = (word & 0xfc1fffff) == 0x7c0903a6; // mtctr
    if (sets_count) // another function is entered with its address in r12
        sweep->mode = rt == &registers[ENTRY];
    if (sets_count)
        registers[CTR] = *rt;
    else if (extension == ADD)
        *rt = held_sum(sweep, *ra, *rb);
    else if (extension == LWAX || extension == LWZX || extension == LDX)
        *rt = held_load(sweep, held_sum(sweep, *ra, *rb), extension == LDX ? 8 : 4,
                        extension == LWAX);
    else if (extension == EXTSW && rt->kind == HELD_ENTRY)
        *ra = (struct held){rt->number, rt->base, rt->count, HELD_ENTRY, rt->size, rt->shift, true};
    else if (is_logic)
        *ra = extension == OR && rt == rb ? *rt : (struct held){0};
    else if (!has_no_result)
        *rt = (struct held){0};
}

static void track(struct sweep *sweep, struct held *registers, uint32_t word)
{
    // Bits by opcode: arithmetic with a number and the other loads; rotations and logic.
    static const uint64_t writes_rt = 0x3180 | UINT64_C(0x0f0f) << 32, writes_ra = 0x7fb00000;
    uint32_t opcode = word >> 26, base = bits_of(word, 16, 5);
    struct held *result = &registers[bits_of(word, 21, 5)];
    struct held first = base              ? registers[base]
                        : opcode == ADDIS ? held_constant(0)
                                          : (struct held){0};
    int64_t number = signed_bits_of(word, 0, 16);
    if (opcode == ADDI || opcode == ADDIS)
        *result = held_offset(sweep, first, opcode == ADDIS ? number * 0x10000 : number);
    else if (opcode == LD) // or lwa
        *result = held_load(sweep, held_offset(sweep, first, number - (word & 3)), word & 2 ? 4 : 8,
                            true);
    else if (opcode == LWZ)
        *result = held_load(sweep, held_offset(sweep, first, number), 4, false);
    else if (opcode == EXTENDED)
        track_extended(sweep, registers, word);
    else if (writes_rt >> opcode & 1)
        *result = (struct held){0};
    else if (writes_ra >> opcode & 1 && word != NOP)
        registers[base] = (struct held){0};
}

// POWER10 has addresses relative to the instruction.
static void track_prefixed(struct sweep *sweep, struct held *registers, uint32_t prefix,
                           uint32_t word)
{
    struct held address = {0}, *result = &registers[bits_of(word, 21, 5)];
    if (bits_of(prefix, 20, 1))
        address = held_constant(sweep->at + (uint64_t)(signed_bits_of(prefix, 0, 18) * 0x10000) +
                                bits_of(word, 0, 16));
    if (word >> 26 == ADDI)
        *result = address;
    else if (word >> 26 == PLD)
        *result = held_load(sweep, address, 8, true);
}

// A word of zeros may start a table that describes the function before it. Gives the size of the
// rest of that, or 0.
static uint64_t traceback_size(struct cursor table)
{
    enum {
        LAST_LANGUAGE = 16,
        HAS_OFFSET = 0x20,
        HAS_NAME = 0x40,
        HANDLES_INTERRUPTS = 0x80
    };
    const uint8_t *start = table.at;
    uint8_t version = cursor_byte(&table), language = cursor_byte(&table);
    uint8_t first_flags = cursor_byte(&table), second_flags = cursor_byte(&table);
    uint64_t counts = cursor_unsigned(&table, 4);
    if (version || language > LAST_LANGUAGE || second_flags & HANDLES_INTERRUPTS ||
        !(language | first_flags | second_flags))
        return 0;
    if (first_flags & HAS_OFFSET) // only then are the parameters' types there
        cursor_take(&table, counts >> 16 & 0xfeff ? 8 : 4);
    if (second_flags & HAS_NAME)
        cursor_take(&table, cursor_unsigned(&table, 2));
    return table.failed ? 0 : roundup((uint64_t)(table.at - start), 4);
}

static void decode(struct sweep *sweep, struct cursor bytes, struct operation *operation)
{
    uint32_t word = (uint32_t)cursor_unsigned(&bytes, 4);
    struct cursor rest = bytes;
    uint32_t next = (uint32_t)cursor_unsigned(&bytes, 4);
    if (!word) {
        if (word_at(sweep->machine->code, sweep->at - 4)) // else it is padding
            sweep_expect_data(sweep, sweep->at + 4, traceback_size(rest));
        sweep_take_data(operation, sweep->at + 4);
        return;
    }
    struct held *registers = tracking_step(sweep);
    if (sweep->machine->global_pointer)
        registers[TOC] = held_constant(sweep->machine->global_pointer);
    operation->length = word >> 26 == PREFIX && !bytes.failed ? 8 : 4;
    operation->is_padding = word == NOP || word == 0x60420000; // the second also ends a group
    operation->leaves_frame =
        word >> 16 == 0x3821 || (word & 0xfc1fffff) == 0x7c0803a6; // addi to sp, mtlr
    read_transfer(sweep, registers, word, operation);
    if (operation->length == 8)
        track_prefixed(sweep, registers, word, next);
    else
        track(sweep, registers, word);
}

static void add_text(struct text *out, struct machine_code *machine,
                     const struct operation *operation, enum syntax syntax)
{
    (void)syntax;
    capstone_add_or_words(out, machine, CAPSTONE_POWER, operation);
}

static void prepare(struct machine_code *machine, const struct elf_file *symbols)
{
    (void)symbols;
    GElf_Shdr table;
    if (elf_file_find_section(machine->file, ".got", &table))
        machine->global_pointer = table.sh_addr + TOC_OFFSET;
}

// A stub lies amid the code. It may save the TOC, loads r12 from its slot, and jumps there.
static void add_stub_before(struct plt *plt, struct machine_code *machine, uint64_t section,
                            uint64_t end)
{
    static const uint32_t SAVE_TOC = 0xf8410018;
    const struct code_module *code = machine->code;
    uint64_t start = end - 12;
    uint32_t before = word_at(code, start - 4);
    start -= before >> 16 == 0x3d82 || before >> 26 == PREFIX ? 4 : 0; // addis r12, r2
    bool saves = word_at(code, start - 4) == SAVE_TOC;
    start -= saves ? 4 : 0;
    before = word_at(code, start - 4);
    if (!saves && start > section && before && before != BCTR && before != NOP && before != TRAP)
        return;
    SCOPED(sweep) sweep = sweep_over(machine, (struct piece){start, end});
    for (struct operation operation; sweep_next(&sweep, &operation);)
        if (operation.through_slot)
            *VECTOR_ADD(&plt->stubs) = (struct plt_stub){start, end - start, operation.target};
}

static void find_stubs(struct plt *plt, struct machine_code *machine)
{
    static const uint32_t ending[] = {0x7d8903a6, 0x4e800420}; // mtctr r12; bctr
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(machine->file, section, SHT_PROGBITS, &header));) {
        struct cursor bytes = code_module_code(machine->code, header.sh_addr);
        size_t size =
            header.sh_flags & SHF_EXECINSTR ? (size_t)MIN(header.sh_size, cursor_left(&bytes)) : 0;
        for (size_t offset = 4; offset + sizeof ending <= size; offset += 4)
            if (memcmp(bytes.at + offset, ending, sizeof ending) == 0)
                add_stub_before(plt, machine, header.sh_addr,
                                header.sh_addr + offset + sizeof ending);
    }
}

static void relocate(const struct relocation *relocation)
{
    enum {
        REL24_NOTOC = 116
    };
    uint32_t type = relocation->type;
    uint64_t distance = relocation->value - relocation->address;
    if (type == R_PPC64_ADDR64 || type == R_PPC64_ADDR32)
        relocation_write(relocation, 0, type == R_PPC64_ADDR64 ? 64 : 32, relocation->value);
    else if (type == R_PPC64_REL64 || type == R_PPC64_REL32)
        relocation_write(relocation, 0, type == R_PPC64_REL64 ? 64 : 32, distance);
    else if (type == R_PPC64_REL24 || type == REL24_NOTOC || type == R_PPC64_REL14)
        relocation_write(relocation, 2, type == R_PPC64_REL14 ? 14 : 24, distance >> 2);
}

const struct instruction_set set_power = {.name = "POWER",
                                          .word_size = 8,
                                          .alignment = 4,
                                          .function_alignment = 16,
                                          .has_stubs_in_text = true,
                                          .jump_slot = R_PPC64_JMP_SLOT,
                                          .global_data = R_PPC64_GLOB_DAT,
                                          .indirect_function = R_PPC64_IRELATIVE,
                                          .prepare = prepare,
                                          .decode = decode,
                                          .add_text = add_text,
                                          .find_stubs = find_stubs,
                                          .relocate = relocate};
