#include "profile/instants.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/map.h"
#include "base/sys.h"
#include "base/text.h"

enum {
    MOST_HELD = 1 << 20,
    LEAST_IN_BLOCK = 16,
    MOST_IN_BLOCK = 4096
};

struct thread_instants {
    uint64_t first, count; // among all
    struct instant *block; // the last that were read from the file
    uint64_t block_first, block_count;
    bool has_lost;
};

static int by_thread_then_time(const void *left, const void *right)
{
    const struct instant *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
           : a->time != b->time   ? COMPARE(a->time, b->time)
                                  : COMPARE(a->node, b->node);
}

static int open_nameless_file(void)
{
    const char *place = getenv("TMPDIR");
    SCOPED_FREE char *path =
        string_format("%s/sonde-samples-XXXXXX", place && *place ? place : "/var/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

// They stay in memory if there is no room.
static void spill(struct instants *instants)
{
    if (!instants->file) {
        int fd = open_nameless_file();
        instants->file = fd < 0 ? -1 : fd + 1;
    }
    size_t size = sizeof(struct instant);
    instants->is_full =
        instants->file < 0 || sys_write_at(instants->file - 1, instants->held.items,
                                           instants->held.count * size, instants->spilled * size);
    if (instants->is_full)
        return;
    instants->spilled += instants->held.count;
    instants->held.count = instants->sorted = 0;
}

void instants_end_process(struct instants *instants)
{
    size_t count = instants->held.count - instants->sorted;
    if (!count)
        return;
    struct instant *fresh = instants->held.items + instants->sorted;
    for (size_t i = 1; i < count; i++) {
        if (by_thread_then_time(&fresh[i - 1], &fresh[i]) > 0) {
            vector_sort(fresh, count, sizeof *fresh, by_thread_then_time);
            break;
        }
    }
    for (size_t i = 0; i < count; i++) {
        while (instants->threads.count <= fresh[i].thread)
            VECTOR_ADD(&instants->threads)->first = instants->spilled + instants->sorted + i;
        instants->threads.items[fresh[i].thread].count++;
    }
    instants->sorted = instants->held.count;
    if (instants->held.count > MOST_HELD && !instants->is_full)
        spill(instants);
}

uint64_t instants_count(const struct instants *instants, uint32_t thread)
{
    return thread < instants->threads.count ? instants->threads.items[thread].count : 0;
}

// Readers go mostly forwards.
static void read_block(const struct instants *instants, struct thread_instants *own, uint64_t index)
{
    size_t size = MAX(MIN(MOST_HELD / instants->threads.count, MOST_IN_BLOCK), LEAST_IN_BLOCK);
    own->block = own->block ? own->block : NEW_ARRAY(struct instant, size);
    own->block_first = index - MIN(index, size / 4);
    own->block_count = MIN(size, own->count - own->block_first);
    size_t bytes = own->block_count * sizeof *own->block;
    if (pread(instants->file - 1, own->block, bytes,
              (off_t)((own->first + own->block_first) * sizeof *own->block)) != (ssize_t)bytes) {
        memset(own->block, 0, bytes);
        own->has_lost = true;
    }
}

struct instant instants_at(const struct instants *instants, uint32_t thread, uint64_t index)
{
    struct thread_instants *own = &instants->threads.items[thread];
    bool is_held = own->first >= instants->spilled;
    if (!is_held && index - own->block_first >= own->block_count)
        read_block(instants, own, index);
    struct instant instant = is_held ? instants->held.items[own->first + index - instants->spilled]
                                     : own->block[index - own->block_first];
    if (instants->nodes.count)
        instant.node = instants->nodes.items[instant.node];
    return instant;
}

const char *instants_loss(const struct instants *instants)
{
    VECTOR_EACH(thread, &instants->threads)
        if (thread->has_lost)
            return "samples are missing, since a temporary file could not be read back; set TMPDIR "
                   "to a sound disk";
    return NULL;
}

void instants_renumber(struct instants *instants, const uint32_t *places, size_t count)
{
    if (instants->threads.count && !instants->nodes.count)
        for (uint32_t i = 0; i < count; i++)
            *VECTOR_ADD(&instants->nodes) = i;
    VECTOR_EACH(node, &instants->nodes)
        *node = *node < count ? places[*node] : NONE;
}

void instants_drop(struct instants *instants)
{
    if (instants->file > 0)
        close(instants->file - 1);
    VECTOR_EACH(thread, &instants->threads)
        free(thread->block);
    VECTOR_FREE(&instants->threads);
    VECTOR_FREE(&instants->held);
    VECTOR_FREE(&instants->nodes);
    *instants = (struct instants){0};
}
