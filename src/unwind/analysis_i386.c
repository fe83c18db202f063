// Instruction analysis for i386, whose code can only be decoded forwards.
#include "unwind/analysis.h"

#include "unwind/search.h"

void analysis_derive(const struct decoder *decoder, const struct code_module *module,
                     uint64_t link_address, bool is_second_opinion, struct recipe *recipe)
{
    (void)decoder, (void)is_second_opinion;
    struct search search;
    search_init(&search, module);
    if (!search_for_return(&search, link_address, false, recipe))
        *recipe = (struct recipe){.kind = RECIPE_NONE};
}
