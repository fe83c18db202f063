// Opens a file's DWARF however it is stored: compressed by zlib or zstd, or shared out by dwz.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

// Zero is closed.
struct dwarf_file {
    Dwarf *dwarf;
    struct elf_file plain; // the sections that are needed, if they had to be decompressed
    bool is_damaged;
    bool has_split_units;      // in .dwo files
    bool has_supplement;       // of DWARF 5, references to which libdw takes for ones to this file
    struct dwarf_file *shared; // what dwz moved to a file of its own
    struct elf_file shared_file;
    struct module_id shared_id;
};

// Leaves `dwarf` NULL if there is none. `file` must outlive the result.
void dwarf_file_open(struct dwarf_file *result, const struct elf_file *file);
// The same for another thread, with nothing decompressed again. `file` is borrowed from that of
// `original`, which must outlive the result.
void dwarf_file_borrow(struct dwarf_file *result, const struct elf_file *file,
                       const struct dwarf_file *original);
void dwarf_file_drop(struct dwarf_file *file);
