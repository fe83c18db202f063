#include "binary/frame_index.h"

#include "base/vector.h"
#include "unwind/eh_frame.h"

struct row {
    int32_t code, entry;
};

static int by_code(const void *a, const void *b)
{
    return COMPARE(((const struct row *)a)->code, ((const struct row *)b)->code);
}

struct search_table frame_index_build(const struct code_module *module, uint64_t start,
                                      uint64_t size)
{
    VECTOR(struct row) rows = {0};
    struct fde fde;
    for (uint64_t entry = start, next = start;
         entry - start < size && eh_frame_next(module, &next, &fde); entry = next) {
        int64_t code = (int64_t)(fde.start - start);
        if (fde.start < fde.end && code == (int32_t)code)
            *VECTOR_ADD(&rows) = (struct row){(int32_t)code, (int32_t)(entry - start)};
    }
    VECTOR_SORT(&rows, by_code);
    return (struct search_table){(const uint8_t *)rows.items, rows.count, start};
}
