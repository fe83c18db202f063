#include "blocked/frame_pointer.h"

#include "unwind/eh_frame.h"
#include "unwind/symbolic.h"

static bool changes_flow(const struct instruction *instruction)
{
    ZydisInstructionCategory category = instruction->info.meta.category;
    return category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_COND_BR ||
           category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET;
}

uint64_t frame_pointer_least_height(const struct decoder *decoder, const struct code_module *module,
                                    uint64_t link_address)
{
    struct fde fde;
    if (!eh_frame_find(module, link_address, &fde))
        return 0;
    struct symbolic state;
    symbolic_init(&state);
    int64_t height = 0, distance;
    struct instruction instruction;
    for (uint64_t at = fde.start;
         at < link_address && decoder_read(decoder, module, at, &instruction) &&
         !changes_flow(&instruction);
         at = instruction.next) {
        symbolic_execute(&state, decoder, &instruction);
        if (term_distance(state.registers[REGISTER_FP], state.registers[REGISTER_SP], &distance) &&
            distance >= 0)
            height = distance;
    }
    return (uint64_t)height;
}
