// Modules made of bytes that a test writes out.
#pragma once

#include "format/records.h"
#include "unwind/decoder.h"

enum {
    CODE_START = 0x1000
};

#define BYTES(...) \
    cursor_over((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline struct code_module module_of(struct cursor code)
{
    return (struct code_module){.start = CODE_START,
                                .size = cursor_left(&code),
                                .space = FRAME_FIRST_MODULE,
                                .segment_count = 1,
                                .segments = {{CODE_START, cursor_left(&code), code.at, true}}};
}
