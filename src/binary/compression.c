#include "binary/compression.h"

#include <endian.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "base/text.h"

enum {
    COMPRESSED_BY_ZSTD = 2,
    MAX_EXPANSION = 2048, // more than DWARF ever shrinks
};

bool compression_is_in_name(const char *section_name)
{
    return string_starts_with(section_name, ".zdebug_");
}

struct packed_section compression_read(const struct elf_file *file, GElf_Shdr header)
{
    struct cursor whole = cursor_over(file->mapping.bytes, file->mapping.size);
    cursor_take(&whole, header.sh_offset);
    struct packed_section section = {header, cursor_take(&whole, header.sh_size)};
    uint64_t size = cursor_left(&section.stored);
    if (header.sh_flags & SHF_COMPRESSED) {
        size_t word = gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4;
        section.method = (uint32_t)cursor_unsigned(&section.stored, word);
        size = cursor_unsigned(&section.stored, word);
        cursor_take(&section.stored, word);
    } else if (compression_is_in_name(elf_file_section_name(file, &header))) {
        section.method = ELFCOMPRESS_ZLIB;
        cursor_take(&section.stored, strlen("ZLIB"));
        size = be64toh(cursor_unsigned(&section.stored, 8));
    }
    section.header.sh_size =
        MIN(size, (uint64_t)cursor_left(&section.stored) * (section.method ? MAX_EXPANSION : 1));
    section.header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return section;
}

// libdeflate is over twice as fast, but only zlib gives what is whole of a damaged stream.
static bool inflate_all(uint8_t *out, unsigned long size, const uint8_t *in, size_t stored)
{
#ifdef HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_done = decompressor && libdeflate_zlib_decompress(decompressor, in, stored, out, size,
                                                              NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    if (is_done)
        return true;
#endif
    return uncompress(out, &size, in, stored) == Z_OK;
}

bool compression_expand(const struct packed_section *section, uint8_t *out)
{
    const uint8_t *in = section->stored.at;
    size_t size = section->header.sh_size, stored = cursor_left(&section->stored);
    if (section->method == COMPRESSED_BY_ZSTD)
        return !ZSTD_isError(ZSTD_decompress(out, size, in, stored));
    if (section->method)
        return inflate_all(out, size, in, stored);
    if (size)
        memcpy(out, in, size);
    return true;
}
