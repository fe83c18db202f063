#include "binary/loop_statements.h"

#include "base/mapped_file.h"
#include "binary/binary.h"
#include "binary/names.h"

enum {
    MAX_FILE_SIZE = 8 << 20,
    MAX_DEPTH = 64
};

static bool link_parents(struct loop_statements *statements)
{
    uint32_t open[MAX_DEPTH], depth = 0;
    for (uint32_t i = 0; i < statements->list.count; i++) {
        struct loop_statement *statement = &statements->list.items[i];
        while (depth && statements->list.items[open[depth - 1]].last < statement->last)
            depth--;
        if (depth == MAX_DEPTH)
            return false;
        statement->parent = depth ? open[depth - 1] : NONE;
        open[depth++] = i;
    }
    return true;
}

static struct loop_statements scan(const struct binary *binary, const char *recorded)
{
    struct loop_statements found = {0};
    enum source_language language = name_source_language(recorded);
    SCOPED_FREE char *path = language == SOURCE_OTHER ? NULL : binary_find_source(binary, recorded);
    SCOPED(mapped_file) file = {0};
    if (!path || mapped_file_open(&file, path) || !file.size || file.size > MAX_FILE_SIZE)
        return found;
    const char *text = (const char *)file.bytes;
    bool balances = language == SOURCE_C
                        ? loop_statements_scan_c(&found, text, file.size)
                        : loop_statements_scan_fortran(&found, text, file.size,
                                                       language == SOURCE_FIXED_FORTRAN);
    if (!balances || !link_parents(&found))
        found.list.count = 0;
    return found;
}

struct loop_statements loop_statements_of(struct scanned_sources *sources,
                                          const struct binary *binary, const char *path)
{
    uint32_t number = map_intern_string(&sources->numbers, path, (uint32_t)sources->files.count);
    if (number == sources->files.count)
        *VECTOR_ADD(&sources->files) = scan(binary, path);
    return sources->files.items[number];
}

uint32_t loop_statements_at(const struct loop_statements *statements, uint32_t line)
{
    size_t rank = VECTOR_RANK(&statements->list, first, line);
    uint32_t index = rank ? (uint32_t)rank - 1 : NONE;
    while (index != NONE && statements->list.items[index].last < line)
        index = statements->list.items[index].parent;
    return index;
}

void scanned_sources_drop(struct scanned_sources *sources)
{
    VECTOR_EACH(file, &sources->files)
        VECTOR_FREE(&file->list);
    VECTOR_FREE(&sources->files);
    map_drop(&sources->numbers);
}
