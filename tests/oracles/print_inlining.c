// Prints, for each link-time address on its input, its frames from the innermost out: a line of
// function, file and line number for each, and then an empty line.
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "binary/binary.h"
#include "binary/cuda/cubin.h"

static void print_frame(const char *function, struct source_line source)
{
    printf("%s\t%s\t%" PRIu32 "\n", function, source.file ? string_base_name(source.file) : "",
           source.line);
}

int main(int count, char **arguments)
{
    struct elf_file file;
    struct arena arena = {0};
    if (count != 2 || elf_file_open(&file, arguments[1]))
        return 2;
    struct cubin cubin = {0};
    struct binary *binary =
        cubin_describe(&file, &cubin.entry)
            ? binary_open_cubin(arguments[1], (struct binary_copies){0}, "", &cubin, &arena)
            : binary_open(arguments[1], (struct binary_copies){0}, "", &file.id, &arena);
    for (char line[64]; fgets(line, sizeof line, stdin); putchar('\n')) {
        uint64_t address = strtoull(line, NULL, 16);
        struct source_line source = binary_line(binary, address);
        for (const struct inlined_call *call = binary_inlined_call(binary, address); call;
             call = call->outer) {
            print_frame(call->callee.function, source);
            source = binary_call_line(binary, call);
        }
        print_frame(binary_name(binary, address).function, source);
    }
    binary_close(binary);
    elf_file_drop(&file);
    arena_deinit(&arena);
    return 0;
}
