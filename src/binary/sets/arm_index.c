// Where functions start, by the index of .ARM.exidx, which stripping keeps.
#include <sys/param.h>

#include "binary/sets/arm.h"

// An entry is two words: a 31-bit distance to a function, and its unwind rules.
static uint64_t entry_start(struct cursor index, uint64_t index_address, uint64_t row,
                            uint32_t *rules)
{
    cursor_take(&index, 8 * row);
    uint32_t distance = (uint32_t)cursor_unsigned(&index, 4);
    *rules = (uint32_t)cursor_unsigned(&index, 4);
    return (uint32_t)(index_address + 8 * row + (uint64_t)signed_bits_of(distance, 0, 31)) & ~1U;
}

bool arm_narrow(const struct machine_code *machine, uint64_t address, struct piece *stretch)
{
    enum {
        CANNOT_UNWIND = 1
    };
    uint64_t start = machine->function_index.start, low = 0;
    struct cursor index = code_module_bytes(machine->code, start);
    uint64_t count = MIN(machine->function_index.end - start, cursor_left(&index)) / 8;
    uint32_t rules = CANNOT_UNWIND;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (entry_start(index, start, middle, &rules) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < count)
        stretch->end = MIN(stretch->end, entry_start(index, start, low, &rules));
    if (low)
        stretch->start = MAX(stretch->start, entry_start(index, start, low - 1, &rules));
    // Linkers merge neighbours whose rules are the same, unless those lie in .ARM.extab.
    return low && rules != CANNOT_UNWIND && !(rules >> 31);
}
