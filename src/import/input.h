// The bytes of a file to import, with gzip and UTF-16 undone.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"

// Zero is empty. It owns what `bytes` points to.
struct input {
    struct cursor bytes;
    struct mapped_file mapping;
    struct text piped;
    uint8_t *expanded;
    struct arena arena;
};

// The path "-" is standard input; `name` is for messages. `input_decode` follows.
struct error *input_read(struct input *input, const char *path, const char *name);
// Replaces `bytes`, which may also be the caller's.
struct error *input_decode(struct input *input, const char *name);
// Else it is text.
bool input_is_binary(const struct input *input);
void input_drop(struct input *input);
