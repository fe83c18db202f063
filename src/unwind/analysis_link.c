// Instruction analysis for the processors that have a link register.
#include "unwind/analysis.h"

#include "unwind/exidx.h"
#include "unwind/search.h"

enum {
    MAX_ENTRY_DISTANCE = 64 * 1024,
    MAX_ENTRIES = 6,
    MAX_PROLOGUE = 24, // instructions before the return address is saved
};

// Whether it saves or copies the return address, or with `of_stack` lowers the stack pointer.
static bool begins_frame(const struct steps *steps, bool of_stack)
{
    for (const struct step *step = steps->each; step < steps->each + steps->count; step++)
        if (of_stack ? step->kind == STEP_ADD && step->subject == REGISTER_SP &&
                           step->base == REGISTER_SP && step->offset < 0
            : step->kind == STEP_STORE
                ? step->subject == REGISTER_LINK && step->base == REGISTER_SP
                : step->kind == STEP_ADD && step->base == REGISTER_LINK && !step->offset)
            return true;
    return false;
}

// Arm's own instructions are twice as far apart as Thumb's.
static uint64_t spacing_at(uint64_t address)
{
    return address & 1 ? INSTRUCTION_ALIGNMENT : 4;
}

// The stack may be lowered first, and that may lie in a branch's delay slot.
static uint64_t find_start_of_frame(const struct code_module *module, uint64_t saving)
{
    uint64_t start = saving;
    struct steps steps;
    for (uint64_t i = 1; i <= MAX_PROLOGUE; i++) {
        uint64_t at = saving - i * spacing_at(saving);
        steps_decode(module, at, &steps);
        if (steps.flow != FLOW_ON && steps.flow != FLOW_BRANCH)
            break;
        if (steps.flow == FLOW_ON && begins_frame(&steps, true))
            start = at;
    }
    return start;
}

enum arrival {
    ARRIVED,
    MAY_ARRIVE, // through a table or an exception, with the frame as it is in the body
    NEVER_ARRIVES
};

static enum arrival follow_from_entry(struct search *search, uint64_t entry, uint64_t address,
                                      bool prefers_fp, struct recipe *recipe)
{
    bool has_guess = false, has_table = false;
    search_start(search, entry);
    while (search_advance(search)) {
        if (search->route.address == address)
            return values_recipe_since_entry(&search->route.values, prefers_fp, recipe)
                       ? ARRIVED
                       : NEVER_ARRIVES;
        search_execute(search);
        has_table |= search->steps.flow == FLOW_INDIRECT;
        if (!has_guess && (search->steps.flow == FLOW_INDIRECT || search->steps.flow == FLOW_CALL))
            has_guess = values_recipe_since_entry(&search->route.values, prefers_fp, recipe);
    }
    if (!has_guess)
        recipe->kind = RECIPE_NONE;
    return has_table || search->has_lost_routes ? MAY_ARRIVE : NEVER_ARRIVES;
}

static void find_by_entry(struct search *search, uint64_t address, bool follows_call,
                          bool prefers_fp, struct recipe *recipe)
{
    struct recipe found;
    struct steps steps;
    bool has_no_frame = false;
    *recipe = (struct recipe){.kind = RECIPE_NONE};
    search_init(search, search->module);
    for (uint64_t at = address - spacing_at(address), entries = 0;
         address - at < MAX_ENTRY_DISTANCE && entries < MAX_ENTRIES && search->budget;
         at -= spacing_at(address)) {
        steps_decode(search->module, at, &steps);
        if (!begins_frame(&steps, false))
            continue;
        enum arrival arrival = follow_from_entry(search, find_start_of_frame(search->module, at),
                                                 address, prefers_fp, &found);
        if (arrival == ARRIVED || (!entries && (follows_call || arrival == MAY_ARRIVE)))
            *recipe = found;
        if (arrival == ARRIVED)
            return;
        has_no_frame |= !entries++ && !follows_call && arrival == NEVER_ARRIVES;
    }
    if (has_no_frame) {
        values_init(&search->route.values);
        values_recipe_since_entry(&search->route.values, false, recipe);
    }
}

void analysis_derive(const struct decoder *decoder, const struct code_module *module,
                     uint64_t link_address, bool is_second_opinion, struct recipe *recipe)
{
    (void)decoder;
    struct search search; // it is large, and is written before it is read
    search_init(&search, module);
    bool follows_call = analysis_is_return_address(module, link_address);
    if (!is_second_opinion &&
        ((follows_call && exidx_find_recipe(module, code_address_of(link_address) - 1, recipe)) ||
         search_for_return(&search, link_address, follows_call, recipe)))
        return;
    find_by_entry(&search, link_address, follows_call, is_second_opinion, recipe);
}

bool analysis_find_call(const struct code_module *module, uint64_t link_address, uint64_t *target)
{
    enum {
        LONGEST_CALL = RETURN_GAP + 3
    };
    struct steps steps;
    for (uint64_t length = LONGEST_CALL; length >= spacing_at(link_address); length /= 2) {
        steps_decode(module, link_address - length, &steps);
        *target = steps.target;
        if (steps.flow == FLOW_CALL && steps.next == link_address)
            return true;
    }
    return false;
}

bool analysis_may_jump(const struct code_module *module, uint64_t start, uint64_t end,
                       uint64_t target)
{
    struct steps steps;
    for (uint64_t at = start; at < end; at += INSTRUCTION_ALIGNMENT) {
        steps_decode(module, at, &steps);
        if ((steps.flow == FLOW_JUMP || steps.flow == FLOW_BRANCH) && steps.target == target)
            return true;
    }
    return false;
}

bool analysis_is_return_address(const struct code_module *module, uint64_t link_address)
{
    uint64_t target;
    return code_address_of(link_address) % INSTRUCTION_ALIGNMENT == 0 &&
           (analysis_find_call(module, link_address, &target) ||
            analysis_is_signal_return(module, link_address));
}
