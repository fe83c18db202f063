#include "agent/sync/jumps.h"

#include "format/records.h"
#include "unwind/eh_frame.h"

enum {
    MAX_CHAIN = 3 // of tail calls
};

uint64_t jumps_read(const struct code_module *module, uint64_t address, size_t size)
{
    if (!module)
        return 0;
    struct cursor bytes = code_module_bytes(module, address - module->bias);
    return cursor_unsigned(&bytes, size);
}

uint64_t jumps_frame(struct code_reader *reader, uint64_t address)
{
    if (!address)
        return 0;
    const struct code_module *module = reader->find(reader, address);
    return module ? frame_make(module->space, address - module->bias)
                  : frame_make(FRAME_UNKNOWN, address);
}

static bool find_extent(const struct code_module *module, uint64_t address, uint64_t *start,
                        uint64_t *end)
{
    if (!module || !eh_frame_extent(module, address - module->bias, start, end))
        return false;
    *start += module->bias;
    *end += module->bias;
    return true;
}

struct extent jumps_function(struct code_reader *reader, uint64_t address)
{
    uint64_t start, end;
    return find_extent(reader->find(reader, address), address, &start, &end)
               ? (struct extent){start, end - start}
               : (struct extent){0};
}

static bool starts_function(const struct code_module *module, uint64_t address)
{
    uint64_t start, end;
    return address - module->start < module->size && find_extent(module, address, &start, &end) &&
           start == address;
}

uint64_t jumps_find(struct code_reader *reader, uint64_t start)
{
    for (int depth = 0; start && depth < MAX_CHAIN; depth++) {
        const struct code_module *module = reader->find(reader, start);
        uint64_t end, last, next = 0;
        if (!find_extent(module, start, &start, &end))
            return 0;
        for (uint64_t at = start; at < end; at++) {
            uint64_t target = jumps_read_jump(module, at, end, &last);
            if (!target || last >= end || (target >= start && target < end))
                continue;
            uint64_t callee = jumps_past_stub(module, target);
            if (reader->is_goal(reader, callee))
                return last;
            if (!next && starts_function(module, callee))
                next = callee;
        }
        start = next;
    }
    return 0;
}
