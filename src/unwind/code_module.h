// A loaded ELF object as the unwinder sees it. Signal-safe.
#pragma once

#include <elf.h>

#include "base/cursor.h"
#include "format/module_id.h"

enum {
    CODE_MODULE_MAX_SEGMENTS = 8
};

struct code_segment {
    uint64_t link_start, size;
    const uint8_t *bytes;
    bool executable;
};

// Pairs of 32-bit offsets from `base`, sorted: a function's code, then its entry in .eh_frame.
struct search_table {
    const uint8_t *entries;
    uint64_t count, base;
};

struct code_module {
    uint64_t start, size; // the run-time range of its code
    uint64_t bias;        // run-time address minus link-time address
    uint32_t space;       // names this instance in frames and in the recipe cache
    uint32_t segment_count;
    uint64_t eh_frame_hdr;      // link-time; 0 if it has none
    uint64_t exidx, exidx_size; // Arm's table, in the same way
    struct search_table index;  // stands in for that one's table, if it has entries
    struct code_segment segments[CODE_MODULE_MAX_SEGMENTS];
};

// Fills in everything but `space`. The bytes that `read` gives must outlive the module.
void code_module_init(struct code_module *module, const Elf64_Phdr *headers, size_t count,
                      uint64_t bias, segment_reader *read, const void *context);
// From a link-time address to the end of its segment; failed if no segment has it.
struct cursor code_module_bytes(const struct code_module *module, uint64_t link_address);
// The same, for executable segments only.
struct cursor code_module_code(const struct code_module *module, uint64_t link_address);

// Whether a mapping of `size` bytes from `offset` in a file holds code of the segment. If it starts
// at `start`, `*bias` is then the module's.
static inline bool code_module_bias(const Elf64_Phdr *segment, uint64_t start, uint64_t size,
                                    uint64_t offset, uint64_t *bias)
{
    *bias = start - offset - (segment->p_vaddr - segment->p_offset);
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
           segment->p_offset < offset + size && offset < segment->p_offset + segment->p_filesz;
}
