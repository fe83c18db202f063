// Finds the chunks of a data file, whatever happened to it. A writer may be at work on
// the bytes meanwhile; writer.pml models the two together.
#pragma once

#include "base/cursor.h"
#include "format/chunk.h"

struct chunk {
    uint32_t stream, writer, sequence, thread;
    uint64_t start_time;
    uint32_t seal; // 0 if it is open or cut; damage then shows only as nonsense
    struct cursor records;
    struct cursor rest; // of the payload, where a writer may be at work
};

// Chunks that lie end to end, and need not be read.
struct chunk_gap {
    uint64_t start, end;
};

struct chunk_scan {
    const uint8_t *bytes; // aligned as a header is
    size_t size, position;
    uint32_t unchecked; // a bit for each stream whose seals are taken on trust
    size_t unbroken;    // up to here, the chunks lie end to end
    size_t damaged;     // how many places could not be read
    bool cut;           // the last of them is the end of the bytes, as if the file has grown since
    uint32_t new_version; // the highest version met that is newer than this reader, or 0
    const struct chunk_gap *gaps, *gaps_end; // still ahead, in order
};

// Gives the next chunk that is whole, or as much of a cut one as is there. False at the end.
bool chunk_next(struct chunk_scan *scan, struct chunk *chunk);
