#include "agent/mappings.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/descriptors.h"
#include "base/fixed_text.h"
#include "base/sys.h"

enum {
    MAX_LINE = PATH_MAX + 256
};

struct line {
    uint64_t start, end, offset, inode;
    bool executable;
    const char *path;
};

static const char *next_field(const char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

// START-END PERMISSIONS OFFSET DEVICE INODE PATH
static struct line parse_line(const char *at)
{
    struct line line = {.start = fixed_text_parse(&at, 16)};
    at += *at == '-';
    line.end = fixed_text_parse(&at, 16);
    at = next_field(at);
    line.executable = at[strcspn(at, "x ")] == 'x';
    at = next_field(at);
    line.offset = fixed_text_parse(&at, 16);
    at = next_field(next_field(at));
    line.inode = fixed_text_parse(&at, 10);
    line.path = next_field(at);
    return line;
}

// Undoes the two things that the kernel does to a name, unless the file is really called so.
static void copy_path(struct mapping *mapping, const struct line *line)
{
    const char *path = line->path;
    struct fixed_text text = fixed_text_in(mapping->path, PATH_MAX);
    struct stat status = {0};
    if (strpbrk(path, "\\(") && sys_stat(AT_FDCWD, path, &status, 0) == 0 &&
        status.st_ino == line->inode) {
        fixed_text_add(&text, path);
        path = "";
    }
    while (*path && strcmp(path, " (deleted)") != 0) {
        bool is_newline = strncmp(path, "\\012", 4) == 0;
        fixed_text_append(&text, is_newline ? "\n" : path, 1);
        path += is_newline ? 4 : 1;
    }
    mapping->deleted = *path != '\0';
}

static bool describe_code(const struct line *line, struct mapping *mapping)
{
    mapping->start = line->start;
    mapping->end = line->end;
    mapping->offset = line->offset;
    mapping->inode = line->inode;
    copy_path(mapping, line);
    return line->executable;
}

bool mappings_parse_code(const char *text, struct mapping *mapping)
{
    struct line line = parse_line(text);
    return describe_code(&line, mapping);
}

static bool search(int fd, uint64_t address, struct mapping *mapping)
{
    char buffer[MAX_LINE] = "";
    struct line file_start = {0};
    size_t filled = 0;
    for (long got; (got = SYS(SYS_read, fd, buffer + filled, sizeof buffer - filled)) > 0;) {
        filled += (size_t)got;
        char *text = buffer;
        for (char *end; (end = memchr(text, '\n', filled - (size_t)(text - buffer)));
             text = end + 1) {
            *end = '\0';
            struct line line = parse_line(text);
            // Some linkers map a small file's first page several times, side by side.
            if (line.inode && !line.offset &&
                (line.inode != file_start.inode || line.start != file_start.end))
                file_start = line;
            else if (line.inode == file_start.inode && !line.offset)
                file_start.end = line.end;
            if (address >= line.end)
                continue;
            mapping->file_start = line.inode == file_start.inode ? file_start.start : 0;
            return describe_code(&line, mapping) && address >= line.start && line.inode;
        }
        filled -= (size_t)(text - buffer);
        memmove(buffer, text, filled);
    }
    return false;
}

struct lookup {
    uint64_t address;
    struct mapping *mapping;
    bool found;
};

static void look_up(void *argument)
{
    struct lookup *lookup = argument;
    // Once the first thread has ended, only thread-self still shows the mappings.
    int fd = sys_open("/proc/thread-self/maps", O_RDONLY);
    if (fd < 0)
        fd = sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0)
        return;
    lookup->found = search(fd, lookup->address, lookup->mapping);
    sys_close(fd);
}

bool mappings_find_code(uint64_t address, struct mapping *mapping)
{
    struct lookup lookup = {.address = address, .mapping = mapping};
    descriptors_isolate(look_up, &lookup);
    if (!lookup.found)
        *mapping = (struct mapping){0};
    return lookup.found;
}

// Opening a FIFO or a device can block, or have effects.
static int open_regular(const char *path)
{
    struct stat status = {0};
    sys_stat(AT_FDCWD, path, &status, 0);
    return S_ISREG(status.st_mode) ? sys_open(path, O_RDONLY | O_NONBLOCK) : -ENOENT;
}

static void add_address(struct fixed_text *text, uint64_t address)
{
    for (int shift = (63 - __builtin_clzll(address | 1)) / 4 * 4; shift >= 0; shift -= 4)
        fixed_text_append(text, &"0123456789abcdef"[address >> shift & 15], 1);
}

// Since the mapping was read. On some file systems the two numbers of one file differ too.
static bool was_replaced(int fd, const struct mapping *mapping)
{
    struct stat status = {0};
    sys_stat(fd, "", &status, AT_EMPTY_PATH);
    if (status.st_ino == mapping->inode)
        return false;
    struct mapping now;
    struct lookup lookup = {.address = mapping->start, .mapping = &now};
    look_up(&lookup);
    return lookup.found && (now.deleted || strcmp(now.path, mapping->path) != 0);
}

int mappings_open_file(const struct mapping *mapping)
{
    // This link leads to the very file, even if it is deleted or hidden, but it takes privilege.
    char buffer[64];
    struct fixed_text link = fixed_text_in(buffer, sizeof buffer);
    fixed_text_add(&link, "/proc/self/map_files/");
    add_address(&link, mapping->start);
    fixed_text_add(&link, "-");
    add_address(&link, mapping->end);
    int fd = open_regular(buffer);
    if (fd >= 0 || mapping->deleted)
        return fd;
    fd = open_regular(mapping->path);
    if (fd < 0 || !was_replaced(fd, mapping))
        return fd;
    sys_close(fd);
    return -ENOENT;
}
