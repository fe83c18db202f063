#include "profile/source_file.h"

#include <sys/stat.h>

#include "base/mapped_file.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/utf8.h"

static bool try_path(struct source_file *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    file->path = path;
    file->written = sys_nanoseconds(status.st_mtim);
    return true;
}

static bool try_map(struct source_file *file, const char *recorded, const char *map,
                    struct arena *arena)
{
    size_t split = strcspn(map, "="), length = split;
    while (length && map[length - 1] == '/')
        length--;
    return strncmp(recorded, map, length) == 0 && recorded[length] == '/' &&
           try_path(file, arena_format(arena, "%s%s", map + split + 1, recorded + length));
}

// The longest end of the recorded path comes first, since base names repeat.
static bool try_directory(struct source_file *file, const char *recorded, const char *directory,
                          struct arena *arena)
{
    for (const char *rest = recorded; rest; rest = strchr(rest + 1, '/'))
        if (try_path(file, arena_format(arena, "%s/%s", directory, rest + (*rest == '/'))))
            return true;
    return false;
}

static void locate(struct source_file *file, const char *recorded,
                   const struct source_search *search, struct arena *arena)
{
    VECTOR_EACH(map, &search->maps)
        if (try_map(file, recorded, *map, arena))
            return;
    if (try_path(file, recorded))
        return;
    VECTOR_EACH(directory, &search->directories)
        if (try_directory(file, recorded, *directory, arena))
            return;
}

static bool is_utf8(const char *line)
{
    uint32_t code;
    for (size_t length; *line; line += length)
        if (!(length = utf8_decode(line, &code)))
            return false;
    return true;
}

// What is not UTF-8 is taken for Latin-1.
static const char *convert_line(struct arena *arena, const uint8_t *bytes, size_t size)
{
    const char *line = arena_copy(arena, bytes, size);
    if (is_utf8(line))
        return line;
    SCOPED(text) converted = {0};
    for (const uint8_t *byte = bytes; byte < bytes + size; byte++) {
        if (*byte >= 0x80)
            text_add_char(&converted, (char)(0xc0 | *byte >> 6));
        text_add_char(&converted, (char)(*byte < 0x80 ? *byte : 0x80 | (*byte & 0x3f)));
    }
    return arena_string(arena, text_string(&converted));
}

struct source_file source_file_read(const char *recorded, const struct source_search *search,
                                    struct arena *arena)
{
    static const uint8_t order_mark[] = {0xef, 0xbb, 0xbf};
    struct source_file file = {0};
    SCOPED(mapped_file) mapping = {0};
    locate(&file, recorded, search, arena);
    if (!file.path || mapped_file_open(&mapping, file.path))
        return (struct source_file){0};
    const uint8_t *bytes = mapping.bytes;
    size_t size = mapping.size, start = 0;
    if (size >= sizeof order_mark && memcmp(bytes, order_mark, sizeof order_mark) == 0)
        start = sizeof order_mark;
    for (size_t end = start; start < size; start = ++end) {
        while (end < size && bytes[end] != '\n' && bytes[end] != '\r')
            end++;
        *VECTOR_ADD(&file.lines) = convert_line(arena, bytes + start, end - start);
        end += end + 1 < size && bytes[end] == '\r' && bytes[end + 1] == '\n';
    }
    return file;
}

void source_file_drop(struct source_file *file)
{
    VECTOR_FREE(&file->lines);
}

void source_search_drop(struct source_search *search)
{
    VECTOR_FREE(&search->maps);
    VECTOR_FREE(&search->directories);
}
