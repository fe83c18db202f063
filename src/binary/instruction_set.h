// What differs between processors, as one table for each. A binary may be of another machine than
// the one that reads it, so its ELF header picks the table. Addresses are link-time.
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "binary/elf_file.h"
#include "binary/operation.h"

enum syntax {
    SYNTAX_ATT,
    SYNTAX_INTEL
};

// Where a function starts, or code of another kind.
struct code_mark {
    uint64_t address;
    uint8_t mode;
};

// A binary's code, with what its instruction set needs to know of the whole file.
struct machine_code {
    const struct instruction_set *set;
    const struct code_module *code;
    const struct elf_file *file; // may be closed
    uint64_t global_pointer;     // what position-independent code finds its data by, or 0
    struct piece fixed_slots;    // words that the loader only moves, so the file has their values
    struct piece function_index; // an unwind table other than .eh_frame
    VECTOR(struct code_mark) marks;
    bool has_all_marks;
    struct gpu_listing *listing;
    const char *problem; // why instructions or their text were missed, as said of the file
};

// One entry of an object file's relocations, with its symbol's place.
struct relocation {
    uint32_t type;
    uint64_t address; // of what is changed
    uint64_t target;  // the symbol's plus the entry's addend
    uint32_t word;    // if the entry has none, what is there and holds one; else 0
    uint64_t value;   // `target` plus that one, where the field is a whole word
    uint8_t *bytes;
    size_t room;
};

struct plt;
struct sweep;

// All that is not marked otherwise may be left out.
struct instruction_set {
    const char *name;           // always there
    const char *why_undecoded;  // if there is no `decode`
    uint8_t word_size;          // of an address
    uint8_t alignment;          // of instructions
    uint8_t function_alignment; // as compilers choose it
    uint8_t mode_bits;          // of a function's symbol, which are no part of its address
    bool counts_arithmetic;
    bool has_only_named_code;
    bool has_stubs_in_text; // where a symbol of the linker's may cover them
    uint32_t jump_slot, global_data, indirect_function; // types of dynamic relocations

    // Reads what `struct machine_code` holds. `symbols` is the file with the best symbol table.
    void (*prepare)(struct machine_code *machine, const struct elf_file *symbols);
    void (*release)(struct machine_code *machine);
    // Fills in all but the address, from `bytes`, which start there and are not empty. A
    // length of 0 says that it cannot, and `problem` why.
    void (*decode)(struct sweep *sweep, struct cursor bytes, struct operation *operation);
    // Adds the instruction, without the name of its target. Needed with `decode`.
    void (*add_text)(struct text *out, struct machine_code *machine,
                     const struct operation *operation, enum syntax syntax);
    // Adds the stubs, and any slots that no relocation names.
    void (*find_stubs)(struct plt *plt, struct machine_code *machine);
    // Narrows a stretch around `address` by what stripping keeps, other than .eh_frame. True if it
    // is then one function.
    bool (*narrow)(const struct machine_code *machine, uint64_t address, struct piece *stretch);
    // Puts a relocation's symbol and type where ELF64_R_SYM and ELF64_R_TYPE look for them.
    uint64_t (*standard_info)(uint64_t info);
    void (*relocate)(const struct relocation *relocation);
};

extern const struct instruction_set set_x86_64, set_i386, set_aarch64, set_arm, set_mips32,
    set_mips64, set_power, set_sass;

// Never NULL: a processor that is not known has a table that decodes nothing.
const struct instruction_set *instruction_set_of(const struct elf_file *file);

// `file` must outlive the result. `symbols` is only read here.
struct machine_code machine_code_open(const struct instruction_set *set,
                                      const struct elf_file *file, const struct elf_file *symbols);
void machine_code_drop(struct machine_code *machine);

// Writes the `count` low bits of `value` from bit `first` on, if there is room.
void relocation_write(const struct relocation *relocation, unsigned first, unsigned count,
                      uint64_t value);
