#include "binary/cold_parts.h"

#include <dwarf.h>

#include "binary/sweep.h"
#include "unwind/eh_frame.h"

// A function with a frame sets it up by instructions. A part of it has the frame from its start.
static bool sets_up_a_frame(struct cursor rules)
{
    uint8_t first = cursor_byte(&rules);
    return (first & 0xc0) == DW_CFA_advance_loc ||
           (first >= DW_CFA_advance_loc1 && first <= DW_CFA_advance_loc4);
}

// GCC writes a cold part's unwind entry right after its function's.
static bool follows_entry_of(const struct code_module *code, const struct fde *part,
                             uint64_t address)
{
    enum {
        MAX_HEADERS = 64 // its own, and a common entry
    };
    struct fde function;
    return eh_frame_find(code, address, &function) &&
           (uintptr_t)part->program.at - (uintptr_t)function.program.end < MAX_HEADERS;
}

struct cold_part cold_part_at(struct binary *binary, uint64_t address)
{
    const struct code_module *code = binary_code(binary);
    struct cold_part part = {binary_piece(binary, address)};
    struct fde entry;
    if (!eh_frame_find(code, address, &entry) || sets_up_a_frame(entry.program) ||
        binary_callee_symbol(binary, address, false))
        return part;
    SCOPED(sweep) sweep = sweep_over(binary_machine(binary), part.piece);
    for (struct operation operation; sweep_next(&sweep, &operation);) {
        if (!operation_is_direct(&operation))
            continue;
        if (piece_holds(part.piece, operation.target)) {
            part.may_loop |= operation.target < sweep.at;
        } else if (!part.function.end) {
            struct piece other = binary_piece(binary, operation.target);
            bool is_apart = other.end <= part.piece.start || other.start >= part.piece.end;
            // A jump to a function's start is a tail call.
            if (other.start < operation.target && is_apart &&
                follows_entry_of(code, &entry, other.start))
                part.function = other;
        }
    }
    return part;
}
