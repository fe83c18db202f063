// NVIDIA does not describe the entries. Their fields are as nvcc writes them for each of its
// options.
#include "binary/cuda/fatbin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <zstd.h>

#include "base/sys.h"

static const uint32_t MAGIC = 0xba55ed50;

enum {
    VERSION = 1,
    CONTAINER_HEADER = 16,
    ENTRY_HEADER = 48, // up to its flags
    MAX_SIZE = INT32_MAX,
    MAX_LZ4_EXPANSION = 255,
};

enum flag {
    PACKED_BY_OTHER = 0x1000 | 0x4000,
    PACKED_BY_LZ4 = 0x2000,
    PACKED_BY_ZSTD = 0x8000,
    FOR_ONE_ARCHITECTURE = 0x100000,
    FOR_ONE_FAMILY = 0x200000,
};

bool fatbin_starts(struct cursor bytes)
{
    return cursor_unsigned(&bytes, sizeof MAGIC) == MAGIC;
}

static const char *read_entry(struct cursor *container, struct fatbin_entry *entry)
{
    struct cursor start = *container;
    entry->kind = (uint16_t)cursor_unsigned(&start, 2);
    cursor_take(&start, 2);
    uint64_t header_size = cursor_unsigned(&start, 4), padded_size = cursor_unsigned(&start, 8);
    struct cursor header = cursor_take(container, header_size);
    entry->stored = cursor_take(container, padded_size);
    if (container->failed || header_size < ENTRY_HEADER)
        return "an entry does not fit its container";
    cursor_take(&header, 16);
    uint64_t packed_size = cursor_unsigned(&header, 4);
    cursor_take(&header, 8); // where its options are, and its version
    entry->architecture = (uint32_t)cursor_unsigned(&header, 4);
    cursor_take(&header, 8); // where its source's name is
    uint64_t flags = cursor_unsigned(&header, 8);
    entry->variant = (char)(flags & FOR_ONE_ARCHITECTURE ? 'a' : flags & FOR_ONE_FAMILY ? 'f' : 0);
    entry->packing = flags & PACKED_BY_ZSTD    ? FATBIN_ZSTD
                     : flags & PACKED_BY_LZ4   ? FATBIN_LZ4
                     : flags & PACKED_BY_OTHER ? FATBIN_OTHER_PACKING
                                               : FATBIN_PLAIN;
    entry->size = padded_size;
    if (entry->packing != FATBIN_PLAIN) {
        cursor_take(&header, 8);
        entry->size = cursor_unsigned(&header, 8);
        entry->stored = cursor_take(&entry->stored, packed_size);
    }
    bool is_too_large =
        entry->size > MAX_SIZE || packed_size > MAX_SIZE ||
        (entry->packing == FATBIN_LZ4 && entry->size > packed_size * MAX_LZ4_EXPANSION);
    return header.failed || entry->stored.failed || is_too_large ? "an entry has impossible sizes"
                                                                 : NULL;
}

const char *fatbin_read(struct fatbin *fatbin, struct cursor bytes)
{
    for (uint32_t number = 0;; number++) {
        while (cursor_left(&bytes) && !*bytes.at) // the linker aligns them
            cursor_byte(&bytes);
        if (!cursor_left(&bytes))
            return NULL;
        uint64_t magic = cursor_unsigned(&bytes, sizeof MAGIC),
                 version = cursor_unsigned(&bytes, 2);
        uint64_t header_size = cursor_unsigned(&bytes, 2), size = cursor_unsigned(&bytes, 8);
        if (!bytes.failed &&
            (magic != MAGIC || version != VERSION || header_size < CONTAINER_HEADER))
            return "a container has no valid header";
        cursor_take(&bytes, header_size - CONTAINER_HEADER);
        struct cursor container = cursor_take(&bytes, size);
        if (bytes.failed)
            return "it is cut short";
        while (cursor_left(&container)) {
            struct fatbin_entry entry = {.container = number};
            const char *fault = read_entry(&container, &entry);
            if (fault)
                return fault;
            *VECTOR_ADD(&fatbin->entries) = entry;
        }
    }
}

static int (*expand_lz4)(const char *in, char *out, int stored, int room);

static void load_lz4(void)
{
    void *library = dlopen("liblz4.so.1", RTLD_LAZY);
    expand_lz4 = library ? dlsym(library, "LZ4_decompress_safe") : NULL;
}

static const char *fill(const struct fatbin_entry *entry, uint8_t *out)
{
    static const char BROKEN[] = "an entry does not decompress";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t stored = cursor_left(&entry->stored), size = (size_t)entry->size;
    switch (entry->packing) {
    case FATBIN_PLAIN:
        memcpy(out, entry->stored.at, size);
        return NULL;
    case FATBIN_ZSTD:
        return ZSTD_decompress(out, size, entry->stored.at, stored) == size ? NULL : BROKEN;
    case FATBIN_LZ4:
        pthread_once(&once, load_lz4);
        if (!expand_lz4)
            return "an entry needs LZ4, and liblz4-1 is not installed";
        return expand_lz4((const char *)entry->stored.at, (char *)out, (int)stored, (int)size) ==
                       (int)size
                   ? NULL
                   : BROKEN;
    default:
        return "an entry is compressed by neither zstd nor LZ4";
    }
}

const char *fatbin_expand(const struct fatbin_entry *entry, struct mapped_file *image)
{
    if (!entry->size || !cursor_left(&entry->stored))
        return "an entry is empty";
    *image = (struct mapped_file){sys_map_zeroed((size_t)entry->size), (size_t)entry->size};
    const char *fault =
        image->bytes ? fill(entry, image->bytes) : "an entry is too large for memory";
    if (fault) {
        mapped_file_drop(image);
        *image = (struct mapped_file){0};
    }
    return fault;
}

void fatbin_drop(struct fatbin *fatbin)
{
    VECTOR_FREE(&fatbin->entries);
}
