#include "format/reader.h"

#include <sys/param.h>

static bool is_blank(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

// Moves to the next valid header.
static bool find_header(struct chunk_scan *scan, struct chunk_header *header)
{
    bool in_damage = false;
    for (; scan->position < scan->size; scan->position += CHUNK_ALIGNMENT) {
        const uint8_t *at = scan->bytes + scan->position;
        size_t left = scan->size - scan->position;
        if (left >= sizeof *header) {
            // A running writer commits before it seals, so the seal is read first.
            uint32_t seal;
            memcpy(&seal, at + offsetof(struct chunk_header, seal), sizeof seal);
            atomic_thread_fence(memory_order_acquire);
            memcpy(header, at, sizeof *header);
            atomic_thread_fence(memory_order_acquire);
            header->seal = seal;
            if (header->magic == CHUNK_MAGIC &&
                header->header_checksum == chunk_header_checksum(header))
                return true;
            if (!header->magic && !header->committed) // unused, or being filled in
                continue;
        }
        if (!in_damage && !is_blank(at, MIN(left, CHUNK_ALIGNMENT))) {
            in_damage = true;
            scan->damaged++;
        }
    }
    return false;
}

bool chunk_next(struct chunk_scan *scan, struct chunk *chunk)
{
    struct chunk_header header;
    while (find_header(scan, &header)) {
        const uint8_t *payload = scan->bytes + scan->position + sizeof header;
        size_t present = scan->size - scan->position - sizeof header;
        uint32_t committed = header.committed;
        scan->position += roundup(sizeof header + header.capacity, CHUNK_ALIGNMENT);
        if (header.version > FORMAT_VERSION) {
            scan->new_version = MAX(scan->new_version, header.version);
            continue;
        }
        bool cut = committed > present;
        bool spoilt = committed > header.capacity ||
                      (!cut && header.seal && header.seal != chunk_seal(payload, committed));
        if (cut || spoilt)
            scan->damaged++;
        if (spoilt)
            continue;
        *chunk = (struct chunk){.stream = header.stream,
                                .writer = header.writer,
                                .sequence = header.sequence,
                                .thread = header.thread,
                                .start_time = header.start_time,
                                .records = cursor_over(payload, MIN(committed, present))};
        return true;
    }
    return false;
}
