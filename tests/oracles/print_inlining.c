// Prints, for each link-time address on its input, the lines of its frames from the innermost out.
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "binary/binary.h"

static void print_place(struct source_line source)
{
    printf(" %s:%" PRIu32, source.file ? string_base_name(source.file) : "", source.line);
}

int main(int count, char **arguments)
{
    struct elf_file file;
    struct arena arena = {0};
    if (count != 2 || elf_file_open(&file, arguments[1]))
        return 2;
    struct binary *binary =
        binary_open(arguments[1], (struct binary_copies){0}, "", &file.id, &arena);
    for (char line[64]; fgets(line, sizeof line, stdin); putchar('\n')) {
        uint64_t address = strtoull(line, NULL, 16);
        print_place(binary_line(binary, address));
        for (const struct inlined_call *call = binary_inlined_call(binary, address); call;
             call = call->outer)
            print_place(binary_call_line(binary, call));
    }
    binary_close(binary);
    elf_file_drop(&file);
    arena_deinit(&arena);
    return 0;
}
