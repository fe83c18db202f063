// An ELF file on disk. Zero is closed.
#pragma once

#include <gelf.h>

#include "base/mapped_file.h"
#include "unwind/code_module.h"

struct elf_file {
    struct mapped_file mapping;
    char *path;           // NULL for an image in memory
    const char *original; // where it was recorded, which differs for a copy; not owned
    Elf *elf;
    struct module_id id;
    struct code_module code; // at its link-time addresses
    bool is_borrowed;
};

// Returns 0 or an error number, ENOEXEC if the file is not ELF. An object file reads as if linked.
int elf_file_open(struct elf_file *file, const char *path);
// The same for an image in memory, which the first takes over.
int elf_file_open_mapping(struct elf_file *file, struct mapped_file mapping);
int elf_file_open_copy(struct elf_file *file, const void *bytes, size_t size);
// The same file for another thread, which libelf does not allow to use the first. It shares the
// memory of `original`, and must not outlive it.
void elf_file_borrow(struct elf_file *file, const struct elf_file *original);
// A hash of its contents or, where that would take long, of its size and age. 0 if it is closed.
uint64_t elf_file_fingerprint(const struct elf_file *file);
// Gives back the memory that reading its DWARF from the disk took. That can still be read.
void elf_file_evict_dwarf(const struct elf_file *file);
// The next section of a type after `previous`, which may be NULL, with its header. NULL at the end.
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Word type,
                               GElf_Shdr *header);
// "" if it has none.
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
// Whether the section headers contradict themselves or the file. Having none is no damage.
bool elf_file_is_damaged(const struct elf_file *file);
// These count only sections that have contents.
bool elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
bool elf_file_section_bytes(const struct elf_file *file, const char *name, struct cursor *bytes);
bool elf_file_has_section(const struct elf_file *file, const char *name);
// The value of an entry of its dynamic section, or 0.
uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag);
// Whether it depends on a library whose name starts with `prefix`.
bool elf_file_needs(const struct elf_file *file, const char *prefix);
void elf_file_drop(struct elf_file *file);
