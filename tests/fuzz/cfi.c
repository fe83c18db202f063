// Fuzzes the unwind tables' parsers, and a walk that trusts them.
// The input is an offset into the code, a stack, and then .eh_frame_hdr with .eh_frame after it.
#include "made_up_walk.h"

enum {
    CODE_SIZE = 0x1000,
    TABLES_START = CODE_START + CODE_SIZE,
    HEADER_SIZE = 20, // with one function, as in the seeds
};

static void look_up(uint64_t address)
{
    uint64_t start, end;
    struct fde fde;
    bool covered = eh_frame_extent(&loaded, address, &start, &end);
    REQUIRE(start <= address && address < end); // or a loop over the extents would never end
    REQUIRE(eh_frame_find(&loaded, address, &fde) == covered);
    if (covered) {
        struct recipe recipe;
        recipe_from_cfi(&recipe, &fde, address);
        check_recipe(&recipe);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t call_rax[] = {0xff, 0xd0}; // so that guessed callers can pass their check
    static uint8_t code[CODE_SIZE];
    for (size_t at = code[0] ? CODE_SIZE : 0; at < CODE_SIZE; at += sizeof call_rax)
        memcpy(code + at, call_rax, sizeof call_rax);

    struct cursor input = cursor_over(data, size);
    uint64_t pc = CODE_START + cursor_unsigned(&input, 2) % CODE_SIZE;
    struct cursor stack = take_part(&input);
    SCOPED_FREE uint8_t *tables = copy_of(input);
    load_module(code, CODE_SIZE);
    loaded.segments[loaded.segment_count++] =
        (struct code_segment){TABLES_START, cursor_left(&input), tables, false};
    loaded.eh_frame_hdr = TABLES_START;
    look_up(pc);
    struct fde fde; // as for a module that has no table
    for (uint64_t at = TABLES_START + HEADER_SIZE, before = 0; eh_frame_next(&loaded, &at, &fde);
         before = at)
        REQUIRE(at > before);
    walk_twice(pc, stack, NULL);
    return 0;
}
