#include "binary/tracking.h"

#include <sys/param.h>

struct registers_held {
    struct held each[TRACKED_REGISTERS];
};

struct tracking {
    struct registers_held now, at_last_fork;
    struct map ahead; // for each target of a forward branch, the index of what that brings
    VECTOR(struct registers_held) brought;
    VECTOR(uint32_t) free_indexes;
};

static bool is_same(const struct held *a, const struct held *b)
{
    return a->kind == b->kind && a->number == b->number && a->base == b->base;
}

static void merge(struct registers_held *into, const struct registers_held *other)
{
    for (size_t i = 0; i < TRACKED_REGISTERS; i++) {
        struct held *mine = &into->each[i];
        const struct held *theirs = &other->each[i];
        if (theirs->kind == HELD_CLOBBERED)
            continue;
        if (mine->kind == HELD_CLOBBERED)
            *mine = *theirs;
        else if (!is_same(mine, theirs))
            *mine = (struct held){0};
        else
            mine->count = mine->count && theirs->count ? MAX(mine->count, theirs->count) : 0;
    }
}

static void send_ahead(struct tracking *tracking, uint64_t target)
{
    enum {
        MAX_WAITING = 4096
    };
    uint32_t index = map_find(&tracking->ahead, 0, target);
    if (index != NONE) {
        merge(&tracking->brought.items[index], &tracking->now);
    } else if (tracking->free_indexes.count) {
        index = tracking->free_indexes.items[--tracking->free_indexes.count];
        tracking->brought.items[map_intern(&tracking->ahead, 0, target, index)] = tracking->now;
    } else if (tracking->brought.count < MAX_WAITING) {
        map_intern(&tracking->ahead, 0, target, (uint32_t)tracking->brought.count);
        *VECTOR_ADD(&tracking->brought) = tracking->now;
    }
}

struct held *tracking_step(struct sweep *sweep)
{
    if (!sweep->tracking)
        return (sweep->tracking = NEW(struct tracking))->now.each;
    struct tracking *tracking = sweep->tracking;
    const struct operation *previous = &sweep->previous;
    if (operation_is_direct(previous) && previous->target >= sweep->at &&
        previous->target < sweep->piece.end)
        send_ahead(tracking, previous->target);
    if (operation_forks(previous) || previous->transfer == TRANSFER_INDIRECT)
        tracking->at_last_fork = tracking->now;
    uint32_t index = map_find(&tracking->ahead, 0, sweep->at);
    bool is_run_into = operation_runs_on(previous);
    if (index != NONE && is_run_into && !previous->is_padding)
        merge(&tracking->now, &tracking->brought.items[index]);
    else if (index != NONE)
        tracking->now = tracking->brought.items[index];
    else if (!is_run_into) // most likely a case of a switch; an epilogue's values are of no use
        tracking->now = tracking->at_last_fork;
    if (index != NONE) {
        map_remove(&tracking->ahead, 0, sweep->at);
        *VECTOR_ADD(&tracking->free_indexes) = index;
    }
    return tracking->now.each;
}

void tracking_clobber(struct held *registers, uint64_t which)
{
    for (; which; which &= which - 1)
        registers[__builtin_ctzll(which)] = (struct held){.kind = HELD_CLOBBERED};
}

void tracking_forget(struct held *registers, uint64_t which)
{
    for (; which; which &= which - 1)
        registers[__builtin_ctzll(which)] = (struct held){0};
}

void tracking_jump(struct sweep *sweep, struct operation *operation, struct held value)
{
    operation->transfer = TRANSFER_INDIRECT;
    if (value.kind == HELD_ENTRY) {
        sweep_add_table(sweep, operation,
                        (struct jump_table){.address = value.number,
                                            .base = value.base,
                                            .count = value.count,
                                            .entry_size = value.size,
                                            .shift = value.shift,
                                            .is_signed = value.is_signed,
                                            .ignored_bits = sweep->machine->set->mode_bits});
    } else if (value.kind == HELD_SLOT) {
        operation->transfer = TRANSFER_END;
        operation->target = value.number;
        operation->through_slot = operation->returns = true;
    }
}

void tracking_call(struct operation *operation, struct held value)
{
    operation->transfer = TRANSFER_CALL;
    operation->through_slot = value.kind == HELD_SLOT;
    operation->target = operation->through_slot || value.kind == HELD_CONSTANT ? value.number : 0;
}

void tracking_destroy(struct tracking *tracking)
{
    if (!tracking)
        return;
    map_drop(&tracking->ahead);
    VECTOR_FREE(&tracking->brought);
    VECTOR_FREE(&tracking->free_indexes);
    free(tracking);
}

struct held held_offset(const struct sweep *sweep, struct held value, int64_t offset)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * sweep->machine->set->word_size);
    if (value.kind == HELD_CONSTANT || value.kind == HELD_INDEXED)
        value.number = (value.number + (uint64_t)offset) & mask;
    else if (value.kind == HELD_ENTRY)
        value.base = (value.base + (uint64_t)offset) & mask;
    else if (offset)
        return (struct held){0};
    return value;
}

struct held held_sum(const struct sweep *sweep, struct held a, struct held b)
{
    struct held constant = b.kind == HELD_CONSTANT ? b : a, other = b.kind == HELD_CONSTANT ? a : b;
    if (constant.kind != HELD_CONSTANT)
        return (struct held){0};
    if (other.kind == HELD_CONSTANT || other.kind == HELD_ENTRY)
        return held_offset(sweep, other, (int64_t)constant.number);
    return (struct held){.kind = HELD_INDEXED, .number = constant.number, .count = other.count};
}

struct held held_shifted(struct held value, unsigned bits)
{
    enum {
        MAX_SCALE = 3
    };
    if (!bits)
        return value;
    if (value.kind == HELD_CONSTANT)
        return held_constant(value.number << bits);
    if (value.kind != HELD_ENTRY || value.base || value.shift + bits > MAX_SCALE)
        return (struct held){.count = value.kind == HELD_ENTRY ? 0 : value.count};
    value.shift += bits;
    return value;
}

struct held held_load(struct sweep *sweep, struct held address, unsigned size, bool is_signed)
{
    const struct machine_code *machine = sweep->machine;
    if (address.kind == HELD_INDEXED)
        return (struct held){address.number,        0, address.count, HELD_ENTRY, (uint8_t)size,
                             .is_signed = is_signed};
    if (address.kind != HELD_CONSTANT)
        return (struct held){0};
    bool is_literal = piece_holds(sweep->piece, address.number);
    sweep_expect_data(sweep, address.number, size);
    if (size != machine->set->word_size)
        return (struct held){0};
    if (is_literal || piece_holds(machine->fixed_slots, address.number)) {
        struct cursor bytes = code_module_bytes(machine->code, address.number);
        uint64_t number = cursor_unsigned(&bytes, size);
        if (number)
            return held_constant(number);
    }
    return (struct held){.kind = HELD_SLOT, .number = address.number};
}
