#include "binary/sweep.h"

#include <sys/param.h>

#include "binary/tracking.h"

enum {
    DATA_WORD = 4
};

void sweep_expect_data(struct sweep *sweep, uint64_t address, uint64_t size)
{
    if (size && address > sweep->at && address < sweep->piece.end)
        map_intern(&sweep->data_sizes, 0, address, (uint32_t)MIN(size, NONE - 1));
}

void sweep_take_data(struct operation *operation, uint64_t end)
{
    uint64_t length = MIN(DATA_WORD - operation->address % DATA_WORD, end - operation->address);
    *operation = (struct operation){.address = operation->address,
                                    .length = length == 3 ? 1 : (uint8_t)length,
                                    .transfer = TRANSFER_END,
                                    .is_padding = true,
                                    .is_data = true};
}

// A table amid the code ends at the latest where the first case after it begins.
static uint64_t measure_inner_table(const struct sweep *sweep, struct jump_table table)
{
    uint64_t end = sweep->piece.end, size = 0, target;
    while (table.address + size + table.entry_size <= end && jump_table_next(&table, &target) &&
           piece_holds(sweep->piece, target)) {
        if (target >= table.address && target < table.address + size + table.entry_size)
            break;
        end = target > table.address ? MIN(end, target) : end;
        size += table.entry_size;
    }
    return size;
}

void sweep_add_table(struct sweep *sweep, struct operation *operation, struct jump_table table)
{
    operation->transfer = TRANSFER_INDIRECT;
    table.jump = operation->address;
    table.is_narrow = sweep->machine->set->word_size == sizeof(uint32_t);
    if (!table.entries.at) {
        table.entries = code_module_bytes(sweep->machine->code, table.address);
        if (table.count)
            jump_table_limit(&table, (uint64_t)table.count * table.entry_size);
    }
    if (!table.is_code && table.address > sweep->at && table.address < sweep->piece.end) {
        uint64_t size = measure_inner_table(sweep, table);
        jump_table_limit(&table, size);
        table.count = (uint32_t)(size / table.entry_size);
        sweep_expect_data(sweep, table.address, roundup(size, sweep->machine->set->alignment));
    } else if (table.entry_size < sizeof(uint32_t) && !table.count) {
        return; // any byte after its end would pass for an entry
    }
    *VECTOR_ADD(&sweep->tables.list) = table;
}

bool sweep_next(struct sweep *sweep, struct operation *operation)
{
    const struct instruction_set *set = sweep->machine->set;
    struct cursor bytes = code_module_code(sweep->machine->code, sweep->at);
    if (sweep->at >= sweep->piece.end || bytes.failed || !set->decode)
        return false;
    uint32_t size = sweep->data_sizes.count ? map_find(&sweep->data_sizes, 0, sweep->at) : NONE;
    if (size != NONE)
        sweep->data_end = MAX(sweep->data_end, sweep->at + size);
    *operation = (struct operation){.address = sweep->at};
    uint64_t room = MIN(cursor_left(&bytes), sweep->piece.end - sweep->at);
    if (sweep->at < sweep->data_end)
        sweep_take_data(operation, MIN(sweep->data_end, sweep->at + room));
    else if (cursor_left(&bytes) < set->alignment || sweep->at & (set->alignment - 1))
        sweep_take_data(operation, sweep->at + room);
    else
        set->decode(sweep, bytes, operation);
    if (!operation->length)
        return false;
    if (!set->counts_arithmetic)
        operation->effort.caveats = ARITHMETIC_UNCOUNTED;
    sweep->at += operation->length;
    if (sweep->tracking || operation->is_data) // a copy of what was just written is slow
        sweep->previous = *operation;
    return true;
}

void sweep_drop(struct sweep *sweep)
{
    VECTOR_FREE(&sweep->tables.list);
    map_drop(&sweep->data_sizes);
    tracking_destroy(sweep->tracking);
}
