// What a module is known by. The agent computes it from memory and a report from the file, so
// that a rebuilt binary is never mistaken for the recorded one. Signal-safe.
#pragma once

#include <elf.h>

#include "base/cursor.h"

enum {
    MODULE_ID_MAX = 64
};

struct module_id {
    uint8_t bytes[MODULE_ID_MAX];
    uint8_t size;
    bool from_content;
    const uint8_t *note; // where the build ID was read; NULL if from content
};

// Gives the bytes that a segment has in the file, or NULL if they cannot be read.
typedef const uint8_t *segment_reader(const void *context, const Elf64_Phdr *segment);

// The build ID, or else a hash of the code.
void module_id_compute(struct module_id *id, const Elf64_Phdr *segments, size_t count,
                       segment_reader *read, const void *context);

// From the bytes that a record has.
static inline struct module_id module_id_of(const void *bytes, size_t size)
{
    struct module_id id = {.size = (uint8_t)(size < MODULE_ID_MAX ? size : MODULE_ID_MAX)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

static inline bool module_id_equal(const struct module_id *a, const struct module_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
