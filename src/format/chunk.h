// The container of an experiment's data files. docs/format.md is the specification.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

enum {
    FORMAT_VERSION = 1
};

// What an experiment's directory holds.
#define EXPERIMENT_MARKER "sonde-experiment"
#define EXPERIMENT_MARKER_TEXT "sonde experiment format "
#define EXPERIMENT_DATA "data"
#define EXPERIMENT_BINARIES "binaries"
#define EXPERIMENT_JOB "job"
#define EXPERIMENT_SUMMARY "summary"
#define DATA_FILE_SUFFIX ".chunks"

// The bytes 0x89 "SONDE\r\n".
#define CHUNK_MAGIC UINT64_C(0x0a0d45444e4f5389)

enum {
    CHUNK_ALIGNMENT = 64,
    CHUNK_MAX_SIZE = 64 * 1024, // unless a stream asks for more; a reader takes any size
};

enum stream_kind {
    STREAM_PROCESS,
    STREAM_PATHS,
    STREAM_SAMPLES,
    STREAM_EVENTS,
    STREAM_SUMS,
    STREAM_KINDS
};

struct chunk_header {
    uint64_t magic;
    uint16_t version;
    uint16_t stream;
    uint32_t writer;
    uint64_t start_time;
    uint32_t sequence;
    uint32_t thread;
    uint32_t capacity;
    uint32_t header_checksum; // of the fields above, which never change
    _Atomic uint32_t committed;
    _Atomic uint32_t seal; // 0 while the chunk is open
};

_Static_assert(sizeof(struct chunk_header) == 48, "the header's layout is part of the format");

static inline uint32_t chunk_header_checksum(const struct chunk_header *header)
{
    return XXH32(header, offsetof(struct chunk_header, header_checksum), 0);
}

static inline uint32_t chunk_seal(const void *payload, uint32_t committed)
{
    return XXH32(payload, committed, 0) | 1;
}
