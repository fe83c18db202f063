#include "events/directory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>

#include "base/sys.h"
#include "base/text.h"

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct directory directory_read(const char *format, ...)
{
    SCOPED(text) path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    struct directory directory = {0};
    DIR *stream = opendir(path.chars);
    for (const struct dirent *entry; stream && (entry = readdir(stream));)
        if (entry->d_name[0] != '.')
            *VECTOR_ADD(&directory.names) = string_copy(entry->d_name);
    if (stream)
        closedir(stream);
    VECTOR_SORT(&directory.names, by_name);
    return directory;
}

void directory_drop(struct directory *directory)
{
    VECTOR_EACH(name, &directory->names)
        free(*name);
    VECTOR_FREE(&directory->names);
}

char *directory_read_line(const char *format, ...)
{
    SCOPED(text) path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    char line[SYS_LEAST_PAGE];
    return sys_read_text(path.chars, line, sizeof line) ? string_copy(line) : NULL;
}

bool directory_parse_number(const char *text, uint64_t *number)
{
    if (!text || !isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    return !*end && !errno;
}
