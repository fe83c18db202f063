// NVIDIA's fat binaries: containers, one after the other, each with a source file's code for
// several GPUs. A fault is a phrase that says what is wrong; NULL is none.
#pragma once

#include "base/cursor.h"
#include "base/mapped_file.h"
#include "base/vector.h"

enum fatbin_kind {
    FATBIN_PTX = 1,
    FATBIN_CUBIN = 2,
};

enum fatbin_packing {
    FATBIN_PLAIN,
    FATBIN_LZ4,
    FATBIN_ZSTD,
    FATBIN_OTHER_PACKING,
};

// It points into the bytes that were read.
struct fatbin_entry {
    struct cursor stored;
    uint64_t size; // once expanded
    uint32_t container;
    uint32_t architecture; // 90 for sm_90
    char variant;          // 'a' for sm_90a; else 0
    uint16_t kind;
    enum fatbin_packing packing;
};

struct fatbin {
    VECTOR(struct fatbin_entry) entries;
};

bool fatbin_starts(struct cursor bytes);
const char *fatbin_read(struct fatbin *fatbin, struct cursor bytes);
// Gives an image in memory, unless there is a fault.
const char *fatbin_expand(const struct fatbin_entry *entry, struct mapped_file *image);
void fatbin_drop(struct fatbin *fatbin);
