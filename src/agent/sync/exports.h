// Reads the dynamic symbols of loaded objects. dlsym would wait for the loader's lock, which a
// library's constructor holds while the workers of its parallel region run.
#pragma once

#include <link.h>
#include <stdbool.h>

struct exports {
    uint64_t bias;
    const char *strings, *soname;
    const Elf64_Sym *symbols;
    const Elf64_Half *versions;
    const Elf64_Verdef *definitions;
    const Elf64_Verneed *needs;
    const uint32_t *gnu_hash, *hash;
    struct {
        const Elf64_Rela *items;
        size_t count;
    } relocations[2];
};

struct exports exports_of(const struct dl_phdr_info *object);
// The function of that name; NULL if it has none. A NULL `version` stands for any.
void *exports_find(const struct exports *exports, const char *name, const char *version);
const Elf64_Sym *exports_find_symbol(const struct exports *exports, const char *name,
                                     const char *version);
// Whether the loader fills it with just a symbol's address.
bool exports_slot_is_address(const Elf64_Rela *slot);
// The library from which it expects a version of OpenMP's functions, or NULL.
const char *exports_expected_runtime(const struct exports *exports);
// What the loader has put into the next slot for an OpenMP function that it imports. False past
// the last. `*place` starts as 0.
bool exports_next_runtime_slot(const struct exports *exports, size_t *place, uint64_t *value);
