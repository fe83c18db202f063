// Fuzzes the instruction analysis, and a walk that relies on it.
// The input is an offset into the code, a stack, and then the code.
#include "unwind/analysis.h"
#include "made_up_walk.h"
#include "unwind/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    struct cursor input = cursor_over(data, size);
    uint64_t offset = cursor_unsigned(&input, 2);
    struct cursor stack = take_part(&input);
    SCOPED_FREE uint8_t *code = copy_of(input);
    load_module(code, cursor_left(&input));
    uint64_t pc = CODE_START + offset % (loaded.size + 1);

    struct recipe recipe;
    analysis_derive(&decoder, &loaded, pc, offset % 2, &recipe);
    check_recipe(&recipe);
    REQUIRE(recipe.kind == RECIPE_NONE || recipe.inferred);
    analysis_is_return_address(&loaded, pc);
    walk_twice(pc, stack, &decoder);
    return 0;
}
