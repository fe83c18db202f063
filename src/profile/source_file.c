#include "profile/source_file.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/utf8.h"
#include "profile/open_modules.h"

struct hunt {
    const struct profile *profile;
    const struct module *module;
    const char *recorded;
    struct arena *arena;
    struct source_place found;
};

static bool try_path(struct hunt *hunt, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    uint64_t built = hunt->module->written;
    hunt->found = (struct source_place){path, built && sys_nanoseconds(status.st_mtim) > built};
    return true;
}

static bool try_map(struct hunt *hunt, const char *map)
{
    size_t split = strcspn(map, "="), length = split;
    while (length && map[length - 1] == '/')
        length--;
    const char *recorded = hunt->recorded;
    return strncmp(recorded, map, length) == 0 && recorded[length] == '/' &&
           try_path(hunt, arena_format(hunt->arena, "%s%s", map + split + 1, recorded + length));
}

// The longest end of the recorded path comes first, since base names repeat.
static bool try_directory(struct hunt *hunt, const char *directory)
{
    for (const char *rest = hunt->recorded; rest && *rest; rest = strchr(rest + 1, '/'))
        if (try_path(hunt, arena_format(hunt->arena, "%s/%s", directory, rest + (*rest == '/'))))
            return true;
    return false;
}

const char *source_file_suffix(const char *recorded, bool is_newer, struct arena *arena)
{
    return arena_format(arena, ".%016" PRIx64 ".%s", (uint64_t)XXH64(recorded, strlen(recorded), 0),
                        is_newer ? "newer" : "source");
}

// Copying an experiment changes its files' times, so the name says whether the source was newer.
static bool try_archive(struct hunt *hunt, bool is_newer)
{
    char path[PATH_MAX];
    if (!profile_find_copy(hunt->profile, hunt->module,
                           source_file_suffix(hunt->recorded, is_newer, hunt->arena), path))
        return false;
    hunt->found = (struct source_place){arena_string(hunt->arena, path), is_newer};
    return true;
}

struct source_place source_file_locate(const struct profile *profile, const struct module *module,
                                       const char *recorded, struct arena *arena)
{
    struct hunt hunt = {profile, module, recorded, arena};
    VECTOR_EACH(map, &profile->sources.maps)
        if (try_map(&hunt, *map))
            return hunt.found;
    if (profile->sources.prefers_originals && try_path(&hunt, recorded) && !hunt.found.is_newer)
        return hunt.found;
    if (try_archive(&hunt, false) || try_archive(&hunt, true) || try_path(&hunt, recorded))
        return hunt.found;
    VECTOR_EACH(directory, &profile->sources.directories)
        if (try_directory(&hunt, *directory))
            break;
    return hunt.found;
}

static bool is_utf8(const char *line)
{
    uint32_t code;
    for (size_t length; *line; line += length)
        if (!(length = utf8_decode(line, &code)))
            return false;
    return true;
}

// What is not UTF-8 is taken for Latin-1. A NUL is a space, as it is to compilers.
static const char *convert_line(struct arena *arena, const uint8_t *bytes, size_t size)
{
    SCOPED(text) line = {0};
    for (size_t i = 0; i < size; i++)
        text_add_char(&line, (char)(bytes[i] ? bytes[i] : ' '));
    if (is_utf8(text_string(&line)))
        return arena_string(arena, text_string(&line));
    SCOPED(text) converted = {0};
    for (const uint8_t *byte = (const uint8_t *)text_string(&line); *byte; byte++) {
        if (*byte >= 0x80)
            text_add_char(&converted, (char)(0xc0 | *byte >> 6));
        text_add_char(&converted, (char)(*byte < 0x80 ? *byte : 0x80 | (*byte & 0x3f)));
    }
    return arena_string(arena, text_string(&converted));
}

struct source_file source_file_split(const uint8_t *bytes, size_t size, struct arena *arena)
{
    static const uint8_t order_mark[] = {0xef, 0xbb, 0xbf};
    struct source_file file = {0};
    size_t start = 0;
    utf8_from_wide(arena, &bytes, &size); // a damaged file ends at the damage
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

struct source_file source_file_read(struct source_place place, struct arena *arena)
{
    SCOPED(mapped_file) mapping = {0};
    if (!place.path || mapped_file_open(&mapping, place.path))
        return (struct source_file){0};
    struct source_file file = source_file_split(mapping.bytes, mapping.size, arena);
    file.place = place;
    return file;
}

void source_file_drop(struct source_file *file)
{
    VECTOR_FREE(&file->lines);
}
