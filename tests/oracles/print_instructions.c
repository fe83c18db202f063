// Prints each instruction that Sonde finds in a binary: its address, its length and its text.
// With `meaning`, its transfer and its counts follow.
// Usage: print_instructions BINARY att|intel|meaning
#include <inttypes.h>
#include <stdio.h>

#include "binary/disassembly.h"

static void add_meaning(struct text *text, const struct operation *operation, bool is_last)
{
    static const char *const transfers[] = {"none", "call", "branch", "jump", "indirect", "end"};
    static const char *const kinds[] = {"none", "integer", "add", "multiply", "fma", "divide"};
    const struct operation *transfer = operation + (operation->has_delay_slot && !is_last);
    const struct effort *effort = &operation->effort;
    text_format(text, "\t%s %d %" PRIx64 "\t%s %d %d %d %d %d",
                transfers[operation->is_delay_slot ? 0 : transfer->transfer],
                transfer->is_conditional, transfer->through_slot ? 0 : transfer->target,
                kinds[effort->kind], effort->flops, effort->is_double, 8 * effort->vector_bytes,
                effort->loads, effort->stores);
}

int main(int count, char **arguments)
{
    struct elf_file file;
    struct arena arena = {0};
    if (count != 3 || elf_file_open(&file, arguments[1]))
        return 2;
    struct binary *binary =
        binary_open(arguments[1], (struct binary_copies){0}, "", &file.id, &arena);
    enum syntax syntax = strcmp(arguments[2], "intel") == 0 ? SYNTAX_INTEL : SYNTAX_ATT;
    SCOPED(text) text = {0};
    struct structure structure = structure_of(binary);
    struct pieces pieces = structure_list_pieces(binary);
    VECTOR_EACH(piece, &pieces.list) {
        const struct flow *flow = structure_flow(&structure, piece->start);
        VECTOR_EACH(operation, &flow->operations) {
            if (operation->address < piece->start || operation->address >= piece->end)
                continue; // the function's other piece has its own turn
            text_truncate(&text, 0);
            disassembly_add(&text, &structure, operation, syntax);
            if (strcmp(arguments[2], "meaning") == 0)
                add_meaning(&text, operation,
                            operation + 1 == flow->operations.items + flow->operations.count);
            printf("%" PRIx64 "\t%d\t%s\n", operation->address, operation->length, text.chars);
        }
    }
    VECTOR_FREE(&pieces.list);
    structure_drop(&structure);
    binary_close(binary);
    elf_file_drop(&file);
    arena_deinit(&arena);
    return 0;
}
