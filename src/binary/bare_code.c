// One sweep cuts the code into pieces that execution does not run on into. A branch from one piece
// to another joins them and all between, unless it leads to something that is also called.
#include "binary/bare_code.h"

#include <sys/param.h>

#include "binary/sweep.h"

struct branch {
    uint64_t from, to;
    bool conditional;
};

struct survey {
    VECTOR(struct code_address) pieces;
    VECTOR(struct branch) branches;
    struct map entries; // addresses that are called, or whose address is taken
};

static void survey_code(struct survey *survey, struct machine_code *machine, struct piece stretch)
{
    SCOPED(sweep) sweep = sweep_over(machine, stretch);
    sweep.spans_functions = true;
    bool reachable = false;
    for (struct operation operation; sweep_next(&sweep, &operation);) {
        uint64_t address = operation.address, target = operation.target;
        // A call that never returns leaves no other sign that a function has ended.
        bool is_entry = map_find(&survey->entries, 0, address) != NONE;
        bool is_filler = operation.is_padding || operation.is_zeros || operation.is_invalid;
        if ((!reachable || is_entry) && !is_filler) {
            VECTOR_ADD(&survey->pieces)->address = address;
            reachable = true;
        }
        bool is_inside = piece_holds(stretch, target);
        if (is_inside && operation_is_direct(&operation))
            *VECTOR_ADD(&survey->branches) =
                (struct branch){address, target, operation.transfer == TRANSFER_BRANCH};
        else if ((is_inside && operation.transfer == TRANSFER_CALL && !operation.through_slot) ||
                 (operation.table_role == TABLE_ADDRESS &&
                  target % machine->set->function_alignment == 0))
            map_intern(&survey->entries, 0, target, 0);
        reachable &= operation_runs_on(&operation);
    }
    VECTOR_EACH(table, &sweep.tables.list)
        for (uint64_t target;
             table->count && jump_table_next(table, &target) && piece_holds(stretch, target);)
            *VECTOR_ADD(&survey->branches) = (struct branch){table->jump, target, true};
}

static void split(struct bare_code *bare, struct machine_code *machine)
{
    struct survey survey = {0};
    struct piece stretch = {bare->start, bare->end};
    survey_code(&survey, machine, stretch);
    survey.pieces.count = survey.branches.count = 0;
    survey_code(&survey, machine, stretch); // again, now that all entries are known
    size_t count = survey.pieces.count;
    const struct code_address *pieces = survey.pieces.items;

    SCOPED_FREE size_t *entries_before = NEW_ARRAY(size_t, count + 1);
    for (size_t i = 0; i < count; i++)
        entries_before[i + 1] =
            entries_before[i] + (map_find(&survey.entries, 0, pieces[i].address) != NONE);
    SCOPED_FREE size_t *joined_to = NEW_ARRAY(size_t, count);
    VECTOR_EACH(branch, &survey.branches) {
        size_t from = VECTOR_RANK(&survey.pieces, address, branch->from);
        size_t to = VECTOR_RANK(&survey.pieces, address, branch->to);
        size_t low = MIN(from, to), high = MAX(from, to);
        // A branch across an entry is a tail call, or leads to a function's cold part.
        if (!low || !pieces || entries_before[high] != entries_before[low])
            continue;
        bool may_be_tail_call = !branch->conditional && pieces[to - 1].address == branch->to &&
                                branch->to % machine->set->function_alignment == 0 && to < from;
        if (!may_be_tail_call)
            joined_to[low - 1] = MAX(joined_to[low - 1], high - 1);
    }
    bare->functions.count = 0;
    for (size_t i = 0, joined = 0; i < count; i++) {
        if (!i || i > joined)
            *VECTOR_ADD(&bare->functions) = pieces[i];
        joined = MAX(joined, joined_to[i]);
    }
    VECTOR_FREE(&survey.pieces);
    VECTOR_FREE(&survey.branches);
    map_drop(&survey.entries);
}

void bare_code_function(struct bare_code *bare, struct machine_code *machine, uint64_t address,
                        uint64_t *start, uint64_t *end)
{
    if (bare->start != *start || bare->end != *end) {
        bare->start = *start;
        bare->end = *end;
        split(bare, machine);
    }
    size_t rank = VECTOR_RANK(&bare->functions, address, address);
    if (rank)
        *start = bare->functions.items[rank - 1].address;
    if (rank < bare->functions.count)
        *end = bare->functions.items[rank].address;
}

bool bare_code_is_jump(struct machine_code *machine, uint64_t address, uint64_t *target)
{
    SCOPED(sweep) sweep = sweep_over(machine, (struct piece){address, UINT64_MAX});
    struct operation operation = {0};
    while (sweep_next(&sweep, &operation) && operation.is_landing_pad)
        ;
    *target = operation.target;
    return operation.transfer == TRANSFER_JUMP;
}

void bare_code_drop(struct bare_code *bare)
{
    VECTOR_FREE(&bare->functions);
}
