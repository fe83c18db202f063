#include "unwind/code_module.h"

#include <sys/param.h>

void code_module_init(struct code_module *module, const Elf64_Phdr *headers, size_t count,
                      uint64_t bias, segment_reader *read, const void *context)
{
    *module = (struct code_module){.bias = bias};
    uint64_t low = UINT64_MAX, high = 0;
    for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
        if (header->p_type == PT_GNU_EH_FRAME)
            module->eh_frame_hdr = header->p_vaddr;
        if (header->p_type == PT_ARM_EXIDX) {
            module->exidx = header->p_vaddr;
            module->exidx_size = header->p_filesz;
        }
        if (header->p_type != PT_LOAD)
            continue;
        bool executable = header->p_flags & PF_X;
        if (executable) {
            low = MIN(low, header->p_vaddr);
            high = MAX(high, header->p_vaddr + header->p_memsz);
        }
        const uint8_t *bytes = header->p_flags & PF_R ? read(context, header) : NULL;
        if (bytes && module->segment_count < CODE_MODULE_MAX_SEGMENTS)
            module->segments[module->segment_count++] =
                (struct code_segment){header->p_vaddr, header->p_filesz, bytes, executable};
    }
    if (low < high) {
        module->start = low + bias;
        module->size = high - low;
    }
}

static struct cursor bytes_at(const struct code_module *module, uint64_t address, bool code_only)
{
    for (uint32_t i = 0; i < module->segment_count; i++) {
        const struct code_segment *segment = &module->segments[i];
        uint64_t offset = address - segment->link_start;
        if (offset < segment->size && (segment->executable || !code_only))
            return cursor_over(segment->bytes + offset, segment->size - offset);
    }
    return (struct cursor){.failed = true};
}

struct cursor code_module_bytes(const struct code_module *module, uint64_t link_address)
{
    return bytes_at(module, link_address, false);
}

struct cursor code_module_code(const struct code_module *module, uint64_t link_address)
{
    return bytes_at(module, link_address, true);
}
