#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/utf8.h"

enum {
    MAX_SIZE = 1 << 30, // of what must be held in memory
    BLOCK_SIZE = 1 << 16,
    GZIP_ONLY = 16 + MAX_WBITS,
};

static struct error *cannot_read(const char *name, int error)
{
    return error_failure("cannot read %s: %s; name a file of folded stacks or of pprof", name,
                         strerror(error));
}

static struct error *too_large(const char *name)
{
    return error_failure(
        "%s holds over 1 GiB; if that is right, save it uncompressed in a file and import that",
        name);
}

static struct error *read_stream(struct input *input, int fd, const char *name)
{
    char block[BLOCK_SIZE];
    for (ssize_t size; (size = read(fd, block, sizeof block));) {
        if (size < 0 && errno != EINTR)
            return cannot_read(name, errno);
        if (input->piped.length > MAX_SIZE)
            return too_large(name);
        text_append(&input->piped, block, (size_t)MAX(size, 0));
    }
    input->bytes = cursor_over(input->piped.chars, input->piped.length);
    return NULL;
}

struct error *input_read(struct input *input, const char *path, const char *name)
{
    if (strcmp(path, "-") == 0)
        return read_stream(input, STDIN_FILENO, name);
    if (mapped_file_open(&input->mapping, path) == 0) {
        input->bytes = cursor_over(input->mapping.bytes, input->mapping.size);
        return NULL;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC); // a pipe, perhaps
    if (fd < 0)
        return cannot_read(name, errno);
    struct error *error = read_stream(input, fd, name);
    close(fd);
    return error;
}

// With a NULL `out` it only measures, and stops past MAX_SIZE. False if the data is cut or damaged.
static bool expand(struct cursor packed, uint8_t *out, size_t *size)
{
    uint8_t block[BLOCK_SIZE];
    size_t room = out ? *size : SIZE_MAX;
    z_stream stream = {.next_in = packed.at, .avail_in = (uInt)cursor_left(&packed)};
    int status = inflateInit2(&stream, GZIP_ONLY);
    for (*size = 0; status == Z_OK && *size <= MAX_SIZE;) {
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = inflate(&stream, Z_NO_FLUSH);
        size_t made = MIN(sizeof block - stream.avail_out, room - *size);
        if (out)
            memcpy(out + *size, block, made);
        *size += made;
        if (status == Z_STREAM_END && stream.avail_in) // files were joined
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

// It measures first, so that a small file with a huge content takes no memory.
static struct error *undo_gzip(struct input *input, const char *name)
{
    size_t size = cursor_left(&input->bytes);
    if (size < 2 || memcmp(input->bytes.at, "\x1f\x8b", 2) != 0)
        return NULL;
    bool is_whole = size <= MAX_SIZE && expand(input->bytes, NULL, &size);
    if (size > MAX_SIZE)
        return too_large(name);
    if (!is_whole || !expand(input->bytes, input->expanded = NEW_ARRAY(uint8_t, size), &size))
        return error_failure(
            "%s is cut short or damaged, as its gzip data shows; copy or write it again", name);
    input->bytes = cursor_over(input->expanded, size);
    return NULL;
}

struct error *input_decode(struct input *input, const char *name)
{
    TRY(undo_gzip(input, name));
    const uint8_t *bytes = input->bytes.at;
    size_t size = cursor_left(&input->bytes);
    if (!utf8_from_wide(&input->arena, &bytes, &size))
        return error_failure("%s starts as UTF-16, but does not go on so; save it as UTF-8", name);
    input->bytes = cursor_over(bytes, size);
    return NULL;
}

// Protocol buffers have small numbers all over, which as text would be unheard-of controls.
bool input_is_binary(const struct input *input)
{
    enum {
        LOOKED_AT = 256,
        ESCAPE = 0x1b
    };
    for (size_t i = 0; i < MIN(cursor_left(&input->bytes), LOOKED_AT); i++) {
        uint8_t byte = input->bytes.at[i];
        if (byte < '\t' || (byte > '\r' && byte < ESCAPE))
            return true;
    }
    return false;
}

void input_drop(struct input *input)
{
    mapped_file_drop(&input->mapping);
    text_drop(&input->piped);
    free(input->expanded);
    arena_deinit(&input->arena);
}
