#include "profile/details.h"

#include "base/hash.h"

uint32_t details_checksum(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size);
}

// False if it is damaged.
static bool read_block(const struct details *details, const struct detail_block *block,
                       enum detail_kind kind, struct detail_list *list)
{
    const struct segment *segment = &details->segments.items[block->segment];
    const struct mapped_file *file = &details->files.items[segment->file];
    struct cursor bytes = cursor_over(file->bytes, file->size);
    cursor_take(&bytes, block->offset);
    bytes = cursor_take(&bytes, (uint64_t)block->sizes[DETAIL_COSTS] + block->sizes[DETAIL_HITS]);
    if (bytes.failed || details_checksum(bytes.at, cursor_left(&bytes)) != block->checksum)
        return false;
    struct cursor pairs = cursor_take(&bytes, block->sizes[DETAIL_COSTS]);
    pairs = kind == DETAIL_COSTS ? pairs : bytes;
    if (!list->each.items || list->each.capacity <= cursor_left(&pairs) / 2)
        VECTOR_RESERVE(&list->each, cursor_left(&pairs));
    const uint32_t *columns = segment->columns[kind].items;
    size_t column_count = segment->columns[kind].count;
    struct detail *next = list->each.items;
    while (cursor_left(&pairs)) {
        uint64_t column = cursor_uleb(&pairs), value = cursor_uleb(&pairs);
        if (column >= column_count)
            return false;
        *next++ = (struct detail){columns[column], value};
    }
    list->each.count = (size_t)(next - list->each.items);
    return true;
}

void details_read(struct details *details, uint32_t thread, enum detail_kind kind,
                  struct detail_list *list)
{
    list->each.count = 0;
    if (!read_block(details, &details->blocks.items[thread], kind, list))
        details->is_damaged = true;
    for (size_t i = kind == DETAIL_COSTS ? VECTOR_RANK(&details->late, thread, thread) : 0;
         i-- && details->late.items[i].thread == thread;)
        *VECTOR_ADD(&list->each) =
            (struct detail){details->late.items[i].column, details->late.items[i].weight};
}

void detail_list_drop(struct detail_list *list)
{
    VECTOR_FREE(&list->each);
}

void details_drop(struct details *details)
{
    VECTOR_EACH(file, &details->files)
        mapped_file_drop(file);
    VECTOR_EACH(segment, &details->segments)
        for (int kind = 0; kind < DETAIL_KINDS; kind++)
            VECTOR_FREE(&segment->columns[kind]);
    VECTOR_FREE(&details->files);
    VECTOR_FREE(&details->segments);
    VECTOR_FREE(&details->blocks);
    VECTOR_FREE(&details->late);
    VECTOR_FREE(&details->metrics);
    VECTOR_FREE(&details->totals);
}
