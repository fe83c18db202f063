// The contents of an ELF file's sections, whether compressed by zlib or zstd or not at all.
#pragma once

#include "binary/elf_file.h"

struct packed_section {
    GElf_Shdr header; // as it is once expanded
    struct cursor stored;
    uint32_t method; // 0 if it is not compressed
};

// Compressed in the way that came before SHF_COMPRESSED.
bool compression_is_in_name(const char *section_name);
struct packed_section compression_read(const struct elf_file *file, GElf_Shdr header);
// Fills `header.sh_size` bytes. False if it is damaged, and then what is whole may be there.
bool compression_expand(const struct packed_section *section, uint8_t *out);
