#include "blocked/observed_memory.h"

#include "agent/elf_classes.h"
#include "base/arena.h"
#include "base/hash.h"
#include "base/text.h"
#include "blocked/sleeping_stack.h"
#include "external/procfs.h"

// The list of mappings may be read again after this many times what the last reading took.
enum {
    REST_WHEN_LOST = 8,
    REST_OTHERWISE = 256,
};

struct code_ranges {
    VECTOR(struct mapped_range) each;
    struct arena paths;
    uint64_t hash;
};

static void add_range(void *context, const struct mapped_range *range)
{
    struct code_ranges *ranges = context;
    struct mapped_range *copy = VECTOR_ADD(&ranges->each);
    *copy = *range;
    copy->path = arena_string(&ranges->paths, range->path);
    ranges->hash =
        hash_pair(hash_pair(ranges->hash, range->start), hash_pair(range->size, range->inode));
}

static void code_ranges_drop(struct code_ranges *ranges)
{
    VECTOR_FREE(&ranges->each);
    arena_deinit(&ranges->paths);
}

// False if that thread has ended.
static bool read_maps_of(struct observed_memory *memory, pid_t tid)
{
    uint64_t began = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    SCOPED(code_ranges) ranges = {0};
    procfs_code_ranges(tid, add_range, &ranges);
    if (!ranges.each.count)
        return false;
    memory->maps_cost = sys_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    if (ranges.hash != memory->maps_hash) {
        address_space_drop(&memory->space);
        memory->has_other_word_size = false;
        VECTOR_EACH(range, &ranges.each) {
            const struct code_file *file =
                code_files_find(memory->files, tid, range, sys_clock(CLOCK_REALTIME));
            address_space_map(&memory->space, range, file);
            memory->has_other_word_size |=
                file && file->elf.elf && gelf_getclass(file->elf.elf) != ELF_OWN_CLASS;
        }
    }
    memory->maps_hash = ranges.hash;
    memory->maps_read_at = sys_clock(CLOCK_MONOTONIC);
    return true;
}

// Nothing tells of an exec or a new library. False if it is too soon to look for them again.
static bool read_maps(struct observed_memory *memory, const struct thread_view *view, uint64_t rest)
{
    return sys_clock(CLOCK_MONOTONIC) >= memory->maps_read_at + rest * memory->maps_cost &&
           (read_maps_of(memory, view->pid) || read_maps_of(memory, view->tid));
}

// The innermost frames, which are the first to change if the thread wakes.
struct stack_copy {
    int memory; // a descriptor, for the rest
    uint8_t bytes[2 * SYS_LEAST_PAGE];
    size_t size;
    bool is_torn;
};

// The descriptor is not kept, since there can be too many processes for that.
static void copy_stack(const struct thread_view *view, const struct sighting *now,
                       struct stack_copy *copy)
{
    SCOPED_FREE char *path = string_format("/proc/%d/mem", view->tid);
    copy->memory = sys_open(path, O_RDONLY);
    long size = sys_read_at(copy->memory, copy->bytes,
                            sizeof copy->bytes - now->sp % SYS_LEAST_PAGE, now->sp);
    copy->size = size > 0 ? (size_t)size : 0;
    struct sighting after;
    copy->is_torn = !thread_view_look(view, &after) || !sighting_is_same_sleep(now, &after);
}

static bool walk(struct observed_memory *memory, struct copied_stack *stack,
                 const struct sighting *now, const struct stack_copy *copy)
{
    enum stack_end end = sleeping_stack_walk(stack, &memory->space, copy->memory, now,
                                             cursor_over(copy->bytes, copy->size));
    image_log_write_modules(memory->log, stack, now->time);
    return end == STACK_COMPLETE;
}

bool observed_memory_walk(struct observed_memory *memory, struct copied_stack *stack,
                          const struct thread_view *view, const struct sighting *now)
{
    struct stack_copy copy;
    copy_stack(view, now, &copy);
    if (copy.memory < 0)
        return false;
    read_maps(memory, view, REST_OTHERWISE);
    bool is_whole = walk(memory, stack, now, &copy) ||
                    (read_maps(memory, view, REST_WHEN_LOST) && walk(memory, stack, now, &copy));
    sys_close(copy.memory);
    return !memory->has_other_word_size &&
           (!copy.is_torn || (is_whole && sleeping_stack_fits(stack)));
}

void observed_memory_drop(struct observed_memory *memory)
{
    address_space_drop(&memory->space);
}
