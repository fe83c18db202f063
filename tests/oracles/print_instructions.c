// Prints each instruction that Sonde finds in a binary: its address and length. Given a syntax, it
// adds its counts and its text.
#include <inttypes.h>
#include <stdio.h>

#include "binary/disassembly.h"

static void print_meaning(const struct structure *structure, const struct operation *operation,
                          enum syntax syntax)
{
    struct arithmetic sums = {0};
    SCOPED(text) text = {0};
    structure_count(structure, operation, &sums);
    disassembly_add(&text, structure, operation, syntax);
    printf("\t%d %" PRIu32 " %" PRIu32 " %" PRIu32 "\t%s", operation->kind, sums.in_single,
           sums.in_double, sums.vector_bits, text.chars);
}

int main(int count, char **arguments)
{
    struct elf_file file;
    struct arena arena = {0};
    if (count < 2 || elf_file_open(&file, arguments[1]))
        return 2;
    struct binary *binary =
        binary_open(arguments[1], (struct binary_copies){0}, "", &file.id, &arena);
    struct structure structure = structure_of(binary);
    struct pieces pieces = structure_list_pieces(binary);
    VECTOR_EACH(piece, &pieces.list) {
        const struct flow *flow = structure_flow(&structure, piece->start);
        VECTOR_EACH(operation, &flow->operations) {
            if (operation->address < piece->start || operation->address >= piece->end)
                continue; // the function's other piece has its own turn
            printf("%" PRIx64 "\t%d", operation->address, operation->length);
            if (count > 2)
                print_meaning(&structure, operation,
                              strcmp(arguments[2], "intel") == 0 ? SYNTAX_INTEL : SYNTAX_ATT);
            putchar('\n');
        }
    }
    VECTOR_FREE(&pieces.list);
    structure_drop(&structure);
    binary_close(binary);
    elf_file_drop(&file);
    arena_deinit(&arena);
    return 0;
}
