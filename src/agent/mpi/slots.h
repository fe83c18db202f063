// The words through which a loaded object reaches what it imports. The loader's lock must be held.
#pragma once

#include "agent/sync/exports.h"

struct definition {
    uint64_t address; // 0 if there is none
    uint64_t bias;    // of the object that has it
};

// The one that a global lookup prefers, as it does an executable's copy of a variable.
struct definition slots_find_first(const char *name);
// The function that the loader has bound the slot to, or will. None if that is a variable, a weak
// reference to nothing, or cannot be told.
struct definition slots_resolve(const struct dl_phdr_info *object, const Elf64_Rela *slot,
                                const char *name);
// Does nothing where code would have to become writable.
void slots_overwrite(const struct dl_phdr_info *object, uint64_t address, uint64_t value);
// NULL if `address` is in no segment of that type.
const Elf64_Phdr *slots_find_segment(const struct dl_phdr_info *object, uint32_t type,
                                     uint64_t address);
