#include "agent/decoding.h"

#include "agent/interpose.h"
#include "agent/settings.h"
#include "unwind/decoder.h"

// It is loaded at run time, because a preload that lacks a library stops every program.
const struct decoder *decoding_load(const char *directory)
{
    static struct decoder decoder;
    char buffer[PATH_MAX];
    struct fixed_text path = fixed_text_in(buffer, sizeof buffer);
    fixed_text_add(&path, directory);
    fixed_text_add(&path, "/" DECODER_FILE);
    // Deep binding keeps a sanitizer's memset, or the program's, out of the signal handler.
    void *library = REAL(dlopen)(buffer, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!library)
        return NULL;
    void *init = dlsym(library, "ZydisDecoderInit");
    void *decode = dlsym(library, "ZydisDecoderDecodeInstruction");
    void *decode_operands = dlsym(library, "ZydisDecoderDecodeOperands");
    if (!init || !decode || !decode_operands)
        return NULL;
    decoder_init(&decoder, init, decode, decode_operands);
    return &decoder;
}
