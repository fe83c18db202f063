#include "format/reader.h"

#include <sys/param.h>

static bool is_blank(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool read_header(const struct chunk_scan *scan, size_t position, struct chunk_header *header)
{
    const struct chunk_header *shared = (const void *)(scan->bytes + position);
    if (scan->size - position < sizeof *header ||
        __atomic_load_n(&shared->magic, __ATOMIC_ACQUIRE) != CHUNK_MAGIC)
        return false;
    memcpy(header, shared, offsetof(struct chunk_header, committed));
    if (header->header_checksum != chunk_header_checksum(header))
        return false;
    // A running writer commits before it seals, so the seal is read first.
    atomic_init(&header->seal, atomic_load_explicit(&shared->seal, memory_order_acquire));
    atomic_init(&header->committed, atomic_load_explicit(&shared->committed, memory_order_acquire));
    return true;
}

// False for zeros, and for a header that is still being filled in.
static bool is_used(const struct chunk_scan *scan, size_t position)
{
    const uint8_t *at = scan->bytes + position;
    size_t size = MIN(scan->size - position, CHUNK_ALIGNMENT);
    size_t fixed = offsetof(struct chunk_header, committed);
    struct chunk_header header;
    if (size < sizeof header)
        return !is_blank(at, size);
    if (read_header(scan, position, &header))
        return true;
    memcpy(&header.magic, at, sizeof header.magic);
    return (header.magic && header.magic != CHUNK_MAGIC) || !is_blank(at + fixed, size - fixed);
}

// The next place in use, or the file's size. A running writer may start a chunk in the zeros just
// passed, and what was found is then its payload or its successor. So they get another look.
static size_t find_used(const struct chunk_scan *scan)
{
    for (size_t limit = scan->size;;) {
        size_t position = scan->position;
        while (position < limit && !is_used(scan, position))
            position += CHUNK_ALIGNMENT;
        if (position >= limit)
            return limit;
        limit = position;
        atomic_thread_fence(memory_order_acquire);
    }
}

// Moves to the next valid header.
static bool find_header(struct chunk_scan *scan, struct chunk_header *header)
{
    for (bool in_damage = false; scan->position < scan->size; in_damage = true) {
        scan->position = find_used(scan);
        if (scan->position == scan->size)
            break;
        if (read_header(scan, scan->position, header))
            return true;
        scan->damaged += !in_damage;
        scan->cut = !in_damage && scan->size - scan->position < sizeof *header;
        scan->position += CHUNK_ALIGNMENT;
    }
    return false;
}

static void pass_gap(struct chunk_scan *scan)
{
    for (; scan->gaps != scan->gaps_end && scan->gaps->start <= scan->position; scan->gaps++) {
        if (scan->unbroken == scan->gaps->start)
            scan->unbroken = scan->gaps->end;
        scan->position = MAX(scan->position, scan->gaps->end);
    }
}

bool chunk_next(struct chunk_scan *scan, struct chunk *chunk)
{
    struct chunk_header header;
    for (pass_gap(scan); find_header(scan, &header); pass_gap(scan)) {
        const uint8_t *payload = scan->bytes + scan->position + sizeof header;
        size_t present = scan->size - scan->position - sizeof header;
        uint32_t committed = header.committed;
        bool adjoins = scan->position == scan->unbroken;
        scan->position += roundup(sizeof header + header.capacity, CHUNK_ALIGNMENT);
        if (adjoins)
            scan->unbroken = scan->position;
        if (header.version > FORMAT_VERSION) {
            scan->new_version = MAX(scan->new_version, header.version);
            continue;
        }
        bool cut = committed > present;
        bool is_trusted = header.stream < STREAM_KINDS && scan->unchecked >> header.stream & 1;
        bool spoilt =
            committed > header.capacity ||
            (!cut && !is_trusted && header.seal && header.seal != chunk_seal(payload, committed));
        if (cut || spoilt)
            scan->damaged++;
        if (spoilt)
            continue;
        scan->cut = cut;
        struct cursor space = cursor_over(payload, MIN(header.capacity, present));
        struct cursor records = cursor_take(&space, MIN(committed, present));
        *chunk = (struct chunk){.stream = header.stream,
                                .writer = header.writer,
                                .sequence = header.sequence,
                                .thread = header.thread,
                                .start_time = header.start_time,
                                .seal = cut ? 0 : header.seal,
                                .records = records,
                                .rest = space};
        return true;
    }
    return false;
}
