// Names for the addresses of one recorded module. One thread uses a binary at a time.
// All addresses are link-time.
#pragma once

#include "binary/instruction_set.h"
#include "binary/line_table.h"

#define BINARY_VDSO_NAME "[vdso]"

// The function that an address belongs to.
struct code_name {
    const char *function;
    const char *unit;     // the base name of the source file to which it is private, or NULL
    uint64_t distinction; // tells apart different functions of one name in the module
    uint64_t entry;       // where the function starts
    bool is_clone;
};

// A call that the compiler has inlined.
struct inlined_call {
    const struct inlined_call *outer; // NULL if it lies directly in the function
    uint32_t depth;                   // 1 there
    struct code_name callee;
};

enum {
    BINARY_MAX_PIECES = 2
};

// Paths of what an experiment keeps of a module; NULL where it keeps none.
struct binary_copies {
    const char *code, *debug;
    // Where a source is as it was compiled, to be freed; else NULL. Any thread may call it.
    char *(*find_source)(const void *profile, const void *module, const char *recorded);
    const void *profile, *module;
};

// The files that a binary is read from; NULL where there is none.
struct binary_files {
    const char *code, *debug;
    const char *shared; // by dwz
    struct module_id shared_id;
    bool has_split_units;
};

struct binary;
struct cubin;
struct scope;

// Never fails: what cannot be read, or is not the recorded build, gives addresses for names.
// `name` stands for the module in those. All strings that it gives live in `arena`.
struct binary *binary_open(const char *path, struct binary_copies copies, const char *name,
                           const struct module_id *id, struct arena *arena);
// The same for GPU code in the file at `path`. `copies` only serves to find sources.
struct binary *binary_open_cubin(const char *path, struct binary_copies copies, const char *name,
                                 const struct cubin *cubin, struct arena *arena);
// The `path` that it was opened by.
const char *binary_path(const struct binary *binary);
// The paths live as long as the binary.
struct binary_files binary_files(struct binary *binary);
// When the file that was read was last written, since 1970; 0 if there is none. A copy may have
// been copied again, and counts as no later than `recorded`, unless that is 0.
uint64_t binary_written(const struct binary *binary, uint64_t recorded);
// As `find_source` of its copies gives it; NULL without that.
char *binary_find_source(const struct binary *binary, const char *recorded);
// Why names are missing, with the remedy; NULL if they are not.
const char *binary_problem(const struct binary *binary);
// Quickest for rising addresses.
struct code_name binary_name(struct binary *binary, uint64_t address);
// Without segments if the file could not be read.
const struct code_module *binary_code(const struct binary *binary);
// The first section of code that ends after `address`; empty if there is none.
struct piece binary_next_section(const struct binary *binary, uint64_t address);
// It lives as long as the binary.
struct machine_code *binary_machine(struct binary *binary);
bool binary_is_decodable(const struct binary *binary);
// The code of each symbol, in order of address. False past the last.
bool binary_symbol_piece(const struct binary *binary, size_t index, struct piece *piece);
struct piece binary_piece(struct binary *binary, uint64_t address);
// That piece and the one that the compiler split it from, or off it, in order of address. Gives
// their number, and the start of the function.
size_t binary_pieces(struct binary *binary, uint64_t address,
                     struct piece pieces[BINARY_MAX_PIECES], uint64_t *entry);
// The symbol that a call to this address, or through the slot there, reaches; NULL if not known.
const char *binary_callee_symbol(struct binary *binary, uint64_t target, bool is_slot);
struct source_line binary_line(struct binary *binary, uint64_t address);
struct source_line binary_entry_line(struct binary *binary, uint64_t entry);
// The innermost one that the address lies in, or NULL. It lives as long as the binary.
const struct inlined_call *binary_inlined_call(struct binary *binary, uint64_t address);
// The same without the cost of names, for those who read DWARF themselves.
const struct scope *binary_scope(struct binary *binary, uint64_t address);
struct units *binary_units(struct binary *binary);
// What the function at `address` is called where it is inlined. False if its unit never does so.
bool binary_inlined_name(struct binary *binary, uint64_t address, struct code_name *name);
// Where a call stands in what encloses it, and where its callee is defined.
struct source_line binary_call_line(struct binary *binary, const struct inlined_call *call);
struct source_line binary_callee_line(struct binary *binary, const struct inlined_call *call);
// `binary_problem`, else why lines or inlined calls that were asked for may be missing; else NULL.
const char *binary_any_problem(const struct binary *binary);
// The bytes that its main section of DWARF takes in the file.
uint64_t binary_dwarf_size(const struct binary *binary);
// Differs between binaries of one ID that may give different names: one may be stripped, say.
uint64_t binary_fingerprint(const struct binary *binary);
// Frees the pages of DWARF that it and its twins have read from the disk.
void binary_evict_dwarf(const struct binary *binary);
// A twin serves another thread. It shares the files, the symbols and decompressed DWARF, and must
// be closed first. Once the first function has agreed, any thread may make one.
bool binary_prepare_twins(struct binary *binary);
struct binary *binary_twin(const struct binary *original, struct arena *arena);
// Takes over the problems that a twin has met.
void binary_hear_twin(struct binary *binary, const struct binary *twin);
void binary_close(struct binary *binary);
