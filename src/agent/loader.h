// Finds the ELF object at an address without taking the loader's locks. Signal-safe, but for
// `loader_init`.
#pragma once

#include <elf.h>
#include <stddef.h>

#include "agent/mappings.h"

enum {
    LOADER_MAX_COPIED_HEADERS = 64
};

struct loaded_object {
    const Elf64_Phdr *headers; // in the object's own memory, the loader's, or `copied_headers`
    size_t header_count;
    uint64_t bias;
    uint64_t start;       // of its first mapping
    bool permanent;       // loaded with the program, so never unloaded
    bool known_to_loader; // `loader_object_start` finds it
    struct mapping mapping;
    Elf64_Phdr copied_headers[LOADER_MAX_COPIED_HEADERS];
};

void loader_init(void);
// One thread at a time.
bool loader_describe(uint64_t address, struct loaded_object *object);
// Whether `loader_describe` has a chance. It is slow, and generated code would fail it every time.
bool loader_may_know(uint64_t address);
// The first address of the object that holds `address`, or 0.
uint64_t loader_object_start(uint64_t address);
// A hash of the name by which that object was opened, or 0.
uint64_t loader_object_name(uint64_t address);
// Whether the object that holds this code was loaded with the program.
bool loader_is_permanent(uint64_t address);
// Grows with each dlclose.
uint64_t loader_generation(void);
