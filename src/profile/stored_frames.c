#include "profile/stored_frames.h"

#include <pthread.h>

#include "base/hash.h"
#include "binary/elf_file.h"

// The four arrays follow as they lie in memory, and then a heap of what they point to. A pointer is
// stored as its offset in the heap, and NULL as 0.
struct header {
    uint64_t places, frames, functions, loops;
};

// Turns the pointer at `slot` into an offset, or back. A size of 0 means a string.
typedef void relocator(void *context, void *slot, size_t size);

struct writing {
    struct text heap;
    struct map offsets; // by address
};

static uint64_t version;

static void find_version(void)
{
    SCOPED(elf_file) self = {0};
    if (!elf_file_open(&self, "/proc/self/exe"))
        version = XXH3_64bits(self.id.bytes, self.id.size);
}

uint64_t stored_frames_version(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_version);
    return version;
}

static void relocate_all(struct module_frames *found, relocator *relocate, void *context)
{
    VECTOR_EACH(frame, &found->frames) {
        relocate(context, &frame->source.file, 0);
        relocate(context, &frame->block, sizeof *frame->block);
    }
    VECTOR_EACH(function, &found->functions) {
        relocate(context, &function->name, 0);
        relocate(context, &function->qualifier, 0);
        relocate(context, &function->unit, 0);
        relocate(context, &function->source.file, 0);
    }
    VECTOR_EACH(loop, &found->loops)
        relocate(context, &loop->source.file, 0);
}

static void to_offset(void *context, void *slot, size_t size)
{
    struct writing *writing = context;
    struct text *heap = &writing->heap;
    const char *pointer;
    memcpy(&pointer, slot, sizeof pointer);
    if (!pointer)
        return;
    if (size)
        text_repeat(heap, '\0', -heap->length % sizeof(uint64_t));
    uintptr_t offset = map_intern(&writing->offsets, 0, (uintptr_t)pointer, (uint32_t)heap->length);
    if (offset == heap->length)
        text_append(heap, pointer, size ? size : strlen(pointer) + 1);
    memcpy(slot, &offset, sizeof offset);
}

#define WRITE_ARRAY(bytes, vector) \
    text_append(bytes, (const char *)(vector)->items, (vector)->count *VECTOR_ITEM_SIZE(vector))

static void *take_array(struct cursor *bytes, uint64_t count, size_t size, size_t *taken)
{
    struct cursor part = cursor_take(bytes, count < NONE ? count * size : UINT64_MAX);
    *taken = cursor_left(&part) / size;
    return *taken ? memcpy(memory_array(*taken, size), part.at, *taken * size) : NULL;
}

#define TAKE_ARRAY(bytes, vector, stored)                                                     \
    ((vector)->items = take_array(bytes, stored, VECTOR_ITEM_SIZE(vector), &(vector)->count), \
     (vector)->capacity = (vector)->count)

static void write_arrays(struct text *bytes, const struct module_frames *found)
{
    struct header header = {found->places.count, found->frames.count, found->functions.count,
                            found->loops.count};
    text_append(bytes, (const char *)&header, sizeof header);
    WRITE_ARRAY(bytes, &found->places);
    WRITE_ARRAY(bytes, &found->frames);
    WRITE_ARRAY(bytes, &found->functions);
    WRITE_ARRAY(bytes, &found->loops);
}

static void take_arrays(struct module_frames *found, struct cursor *bytes)
{
    struct header header = {0};
    struct cursor start = cursor_take(bytes, sizeof header);
    if (!start.failed)
        memcpy(&header, start.at, sizeof header);
    TAKE_ARRAY(bytes, &found->places, header.places);
    TAKE_ARRAY(bytes, &found->frames, header.frames);
    TAKE_ARRAY(bytes, &found->functions, header.functions);
    TAKE_ARRAY(bytes, &found->loops, header.loops);
}

// The arrays where they lie in `bytes`.
static struct module_frames arrays_in(char *bytes, struct module_frames shape)
{
    shape.places.items = (void *)(bytes + sizeof(struct header));
    shape.frames.items = (void *)(shape.places.items + shape.places.count);
    shape.functions.items = (void *)(shape.frames.items + shape.frames.count);
    shape.loops.items = (void *)(shape.functions.items + shape.functions.count);
    return shape;
}

void stored_frames_write(struct text *bytes, const struct module_frames *found)
{
    write_arrays(bytes, found);
    struct module_frames written = arrays_in(bytes->chars, *found);
    struct writing writing = {0};
    text_add_char(&writing.heap, '\0');
    relocate_all(&written, to_offset, &writing);
    text_add_char(&writing.heap, '\0'); // so that any offset starts a string that ends
    text_append(bytes, writing.heap.chars, writing.heap.length);
    text_drop(&writing.heap);
    map_drop(&writing.offsets);
}

static void to_pointer(void *context, void *slot, size_t size)
{
    struct cursor *heap = context;
    uintptr_t offset;
    memcpy(&offset, slot, sizeof offset);
    heap->failed |= offset >= cursor_left(heap) || size > cursor_left(heap) - offset ||
                    (size && offset % sizeof(uint64_t));
    const uint8_t *pointer = offset && !heap->failed ? heap->at + offset : NULL;
    memcpy(slot, &pointer, sizeof pointer);
}

static bool indexes_fit(const struct module_frames *found)
{
    bool fit = true;
    VECTOR_EACH(place, &found->places)
        fit &= place->count && (uint64_t)place->first + place->count <= found->frames.count;
    VECTOR_EACH(frame, &found->frames)
        fit &= frame->function < found->functions.count &&
               (frame->kind == SITE_LOOP ? frame->loop < found->loops.count
                                         : frame->kind <= SITE_INLINE);
    VECTOR_EACH(function, &found->functions)
        fit &= function->name != NULL;
    VECTOR_EACH(loop, &found->loops)
        fit &= loop->function < found->functions.count;
    return fit;
}

bool stored_frames_read(struct module_frames *found, struct cursor bytes, uint32_t module)
{
    take_arrays(found, &bytes);
    if (!cursor_left(&bytes) || bytes.end[-1])
        return false;
    relocate_all(found, to_pointer, &bytes);
    VECTOR_EACH(frame, &found->frames)
        frame->module = module;
    VECTOR_EACH(function, &found->functions)
        function->module = module;
    return !bytes.failed && indexes_fit(found);
}
