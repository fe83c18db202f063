#include "binary/jump_table.h"

#include <sys/param.h>

#include "binary/flow.h"

enum {
    MAX_DISTANCE = 8, // operations from the read of the entry to the jump
    MAX_CANDIDATES = 16
};

static struct jump_table open_table(const struct flow *flow, const struct code_module *code,
                                    uint64_t address, bool is_relative)
{
    struct cursor bytes = code_module_bytes(code, address);
    uint64_t size = cursor_left(&bytes);
    VECTOR_EACH(other, &flow->operations)
        if (other->table_role && other->target > address)
            size = MIN(size, other->target - address);
    return (struct jump_table){cursor_take(&bytes, size), .base = is_relative ? address : 0,
                               .entry_size = is_relative ? 4 : 8, .is_signed = true};
}

static bool leads_into(const struct flow *flow, struct jump_table table)
{
    uint64_t target;
    size_t rank =
        jump_table_next(&table, &target) ? VECTOR_RANK(&flow->operations, address, target) : 0;
    return rank && flow->operations.items[rank - 1].address == target;
}

// The register may have been set long before, outside a loop, and even further on in the code.
static struct jump_table find_relative(const struct flow *flow, const struct code_module *code,
                                       size_t read)
{
    size_t count = flow->operations.count, tried = 0;
    for (size_t back = 1; back < count && tried < MAX_CANDIDATES; back++) {
        const struct operation *setter = &flow->operations.items[(read + count - back) % count];
        if (setter->table_role != TABLE_ADDRESS ||
            setter->base != flow->operations.items[read].base)
            continue;
        struct jump_table table = open_table(flow, code, setter->target, true);
        if (leads_into(flow, table))
            return table;
        tried++;
    }
    return (struct jump_table){0};
}

static struct jump_table end_before_others(const struct flow *flow, struct jump_table table)
{
    VECTOR_EACH(other, &flow->tables.list)
        if (other->address > table.address)
            jump_table_limit(&table, other->address - table.address);
    return table;
}

struct jump_table jump_table_find(const struct flow *flow, const struct code_module *code,
                                  uint32_t index)
{
    VECTOR_EACH(table, &flow->tables.list)
        if (table->jump == flow->operations.items[index].address)
            return end_before_others(flow, *table);
    for (uint32_t back = 0; back <= MAX_DISTANCE && back <= index; back++) {
        const struct operation *read = &flow->operations.items[index - back];
        if (back && read->transfer >= TRANSFER_JUMP)
            break;
        if (read->table_role == TABLE_ABSOLUTE)
            return open_table(flow, code, read->target, false);
        if (read->table_role == TABLE_RELATIVE)
            return find_relative(flow, code, index - back);
    }
    return (struct jump_table){0};
}

void jump_table_limit(struct jump_table *table, uint64_t size)
{
    table->entries = cursor_take(&table->entries, MIN(size, cursor_left(&table->entries)));
}

bool jump_table_next(struct jump_table *table, uint64_t *target)
{
    if (!table->entry_size)
        return false;
    uint64_t entry = table->is_signed ? (uint64_t)cursor_signed(&table->entries, table->entry_size)
                                      : cursor_unsigned(&table->entries, table->entry_size);
    if (table->is_code) {
        *target = table->base;
        table->base += table->entry_size;
        return !table->entries.failed;
    }
    *target = (table->base + (entry << table->shift)) & ~(uint64_t)table->ignored_bits;
    *target = table->is_narrow ? (uint32_t)*target : *target;
    return !table->entries.failed;
}
