#include "unwind/skid.h"

#include "format/records.h"
#include "unwind/eh_frame.h"

uint64_t skid_undo(struct walker *walker, uint64_t leaf, uint64_t cause)
{
    const struct code_module *module = cause ? walker->find_module(walker, cause) : NULL;
    if (!module || module->space != frame_space(leaf))
        return leaf;
    uint64_t address = cause - module->bias, start, end;
    bool is_near = address != frame_address(leaf) &&
                   eh_frame_extent(module, frame_address(leaf), &start, &end) && address >= start &&
                   address < end;
    return is_near ? frame_make(module->space, address) : leaf;
}
