#include "binary/instruction_set.h"

static const struct instruction_set set_unknown = {
    .name = "unknown",
    .why_undecoded = "is for a processor whose instructions Sonde cannot decode",
    .alignment = 1};

// Release 6 gave old opcodes new meanings, and the compressed encodings are sets of their own.
static bool is_other_mips(const GElf_Ehdr *header)
{
    enum {
        FIRST_OF_RELEASE_6 = 9,
        MICROMIPS_OR_MIPS16 = 0x06000000
    };
    return header->e_machine == EM_MIPS &&
           (header->e_flags >> 28 >= FIRST_OF_RELEASE_6 || header->e_flags & MICROMIPS_OR_MIPS16);
}

const struct instruction_set *instruction_set_of(const struct elf_file *file)
{
    static const struct {
        uint16_t machine;
        uint8_t class;
        const struct instruction_set *set;
    } known[] = {
        {EM_X86_64, ELFCLASS64, &set_x86_64},   {EM_386, ELFCLASS32, &set_i386},
        {EM_AARCH64, ELFCLASS64, &set_aarch64}, {EM_ARM, ELFCLASS32, &set_arm},
        {EM_MIPS, ELFCLASS32, &set_mips32},     {EM_MIPS, ELFCLASS64, &set_mips64},
        {EM_PPC64, ELFCLASS64, &set_power},     {EM_CUDA, ELFCLASS64, &set_sass},
    };
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        is_other_mips(&header))
        return &set_unknown;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].machine == header.e_machine && known[i].class == header.e_ident[EI_CLASS])
            return known[i].set;
    return &set_unknown;
}

struct machine_code machine_code_open(const struct instruction_set *set,
                                      const struct elf_file *file, const struct elf_file *symbols)
{
    struct machine_code machine = {set, &file->code, file};
    if (set->prepare)
        set->prepare(&machine, symbols);
    return machine;
}

void machine_code_drop(struct machine_code *machine)
{
    if (machine->set->release)
        machine->set->release(machine);
    VECTOR_FREE(&machine->marks);
}

void relocation_write(const struct relocation *relocation, unsigned first, unsigned count,
                      uint64_t value)
{
    size_t skipped = first / 8, size = (first % 8 + count + 7) / 8;
    uint64_t word = 0, mask = UINT64_MAX >> (64 - count) << first % 8;
    if (skipped + size > relocation->room)
        return;
    memcpy(&word, relocation->bytes + skipped, size);
    word = (word & ~mask) | (value << first % 8 & mask);
    memcpy(relocation->bytes + skipped, &word, size);
}
