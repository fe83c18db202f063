#include "agent/jvm/code.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_HEAPS = 8,
    FREE_SEGMENT = 0xff
};

uintptr_t code_low, code_size;

static struct heap {
    uintptr_t start, map, end_field;
    int shift;
} heaps[MAX_HEAPS];
static int heap_count;

bool code_find_cache(void)
{
    uintptr_t list = layout.heaps ? peek_word(layout.heaps) : 0, low = UINTPTR_MAX, high = 0;
    uintptr_t items = list ? peek_word(list + layout.list_items) : layout.only_heap;
    heap_count = list ? MIN(peek_int(list), MAX_HEAPS) : !layout.heaps;
    for (int i = 0; i < heap_count; i++) {
        uintptr_t heap = peek_word(items + (size_t)i * sizeof heap);
        uintptr_t memory = heap + layout.heap_memory;
        heaps[i] = (struct heap){peek_word(memory + layout.space_start),
                                 peek_word(heap + layout.heap_map + layout.space_start),
                                 memory + layout.space_end, peek_int(heap + layout.heap_shift)};
        low = MIN(low, heaps[i].start);
        high = MAX(high, peek_word(memory + layout.space_limit));
    }
    if (!low || high <= low)
        return false;
    code_low = low;
    code_size = high - low;
    return true;
}

// A heap's map has a byte for each segment, which tells how far to go back toward the block's
// first.
static uintptr_t find_blob(uintptr_t pc)
{
    for (const struct heap *heap = heaps; heap < heaps + heap_count; heap++) {
        if (pc < heap->start || pc >= peek_word(heap->end_field))
            continue;
        uintptr_t segment = (pc - heap->start) >> heap->shift;
        for (uint8_t back; (back = peek_u8(heap->map + segment)); segment -= back)
            if (back == FREE_SEGMENT || back > segment)
                return 0;
        uintptr_t block = heap->start + (segment << heap->shift), blob = block + layout.block_size;
        bool holds = pc - blob < (uintptr_t)peek_int(blob + layout.blob_size);
        return holds && peek_u8(block + layout.block_used) ? blob : 0;
    }
    return 0;
}

static uintptr_t offset_from(uintptr_t base, uintptr_t blob, uintptr_t field)
{
    return base + (uintptr_t)peek_int(blob + field);
}

void code_name(const struct code *code, char *name)
{
    peek_string(name, peek_word(code->blob + layout.blob_name), CODE_MAX_NAME);
}

bool code_is_named(const struct code *code, const char *part)
{
    char name[CODE_MAX_NAME];
    code_name(code, name);
    return strstr(name, part) != NULL;
}

static bool is_compiled(const struct code *code)
{
    static _Atomic uintptr_t usual_name;
    uintptr_t place = peek_word(code->blob + layout.blob_name);
    if (place && place == usual_name)
        return true;
    char name[CODE_MAX_NAME];
    code_name(code, name);
    if (strcmp(name, "nmethod") != 0)
        return strcmp(name, "native nmethod") == 0;
    usual_name = place;
    return true;
}

struct code code_at(uintptr_t pc)
{
    if (pc - code_low >= code_size)
        return (struct code){CODE_NONE};
    uintptr_t queue = peek_word(layout.interpreter);
    if (queue &&
        pc - peek_word(queue + layout.queue_start) < (uintptr_t)peek_int(queue + layout.queue_size))
        return (struct code){CODE_INTERPRETER};
    if (pc == peek_word(layout.entry_return))
        return (struct code){CODE_ENTRY};
    uintptr_t blob = find_blob(pc);
    if (!blob)
        return (struct code){CODE_NONE};
    struct code code = {.blob = blob,
                        .start = layout.blob_code
                                     ? peek_word(blob + layout.blob_code)
                                     : offset_from(blob, blob, layout.blob_code_offset)};
    int words = peek_int(blob + layout.blob_frame_size);
    code.frame_size = (uintptr_t)MAX(words, 0) * sizeof(uintptr_t);
    code.kind = pc < code.start ? CODE_NONE : is_compiled(&code) ? CODE_COMPILED : CODE_STUB;
    return code;
}

uintptr_t code_frame_complete(const struct code *code)
{
    uintptr_t field = code->blob + layout.blob_frame_complete;
    int offset = layout.compiled_immutable ? (int16_t)peek_u16(field) : peek_int(field);
    return offset < 0 ? 0 : code->start + (uintptr_t)offset;
}

bool code_is_appendix(const struct code *code, uintptr_t pc)
{
    uintptr_t stubs = offset_from(code->blob, code->blob, layout.compiled_stubs);
    return layout.compiled_stubs && stubs > code->start && pc >= stubs &&
           !code_is_named(code, "native");
}

// From Java 23 on, what describes a method lies outside the cache.
static uintptr_t tables_of(uintptr_t blob)
{
    return layout.compiled_immutable ? peek_word(blob + layout.compiled_immutable) : blob;
}

uint32_t code_find_scope(const struct code *code, uintptr_t pc)
{
    uintptr_t blob = code->blob, tables = tables_of(blob);
    uintptr_t first = offset_from(tables, blob, layout.compiled_places);
    uintptr_t end = offset_from(tables, blob,
                                layout.compiled_immutable ? layout.compiled_scopes_offset
                                                          : layout.compiled_places_end);
    size_t count = end > first ? (end - first) / layout.place_size : 0, low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (peek_int(first + middle * layout.place_size + layout.place_pc) <
            (intptr_t)(pc - code->start))
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? (uint32_t)peek_int(first + low * layout.place_size + layout.place_scope)
                       : 0;
}

static uintptr_t metadata_of(uintptr_t blob)
{
    if (!layout.compiled_metadata)
        return offset_from(peek_word(blob + layout.blob_mutable), blob,
                           layout.blob_relocation_size);
    return layout.compiled_immutable ? offset_from(blob, blob, layout.blob_data_offset) +
                                           peek_u16(blob + layout.compiled_metadata)
                                     : offset_from(blob, blob, layout.compiled_metadata);
}

struct scope code_read_scope(const struct code *code, uint32_t scope)
{
    uintptr_t blob = code->blob;
    if (!scope)
        return (struct scope){peek_word(blob + layout.compiled_method)};
    uintptr_t stream =
        scope + (layout.compiled_scopes
                     ? peek_word(blob + layout.compiled_scopes)
                     : offset_from(tables_of(blob), blob, layout.compiled_scopes_offset));
    uint32_t outer = layout_next_number(&stream), method = layout_next_number(&stream);
    int bytecode = (int)layout_next_number(&stream) - 1; // -1 is a method's entry
    // An outer scope is written first, so a chain that keeps to that must end.
    return (struct scope){peek_word(metadata_of(blob) + (method - 1) * sizeof(uintptr_t)),
                          MAX(bytecode, 0), outer < scope ? outer : 0};
}
