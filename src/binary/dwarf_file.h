// Opens a file's DWARF however it is stored: compressed by zlib or zstd, or shared out by dwz.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

// Zero is closed.
struct dwarf_file {
    Dwarf *dwarf;
    struct elf_file plain; // the sections that are needed, if they had to be decompressed
    bool is_damaged;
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
// Whether some of it lies in .dwo files.
bool dwarf_file_has_split_units(const struct dwarf_file *file);
void dwarf_file_drop(struct dwarf_file *file);
