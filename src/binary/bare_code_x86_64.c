// One sweep cuts the code into pieces that execution does not run on into. A branch from one piece
// to another joins them and all between, unless it leads to something that is also called.
#include "binary/bare_code.h"

#include <sys/param.h>

#include "base/map.h"
#include "unwind/decoder.h"

enum {
    FUNCTION_ALIGNMENT = 16
};

struct branch {
    uint64_t from, to;
    bool conditional;
};

struct sweep {
    VECTOR(struct code_address) pieces;
    VECTOR(struct branch) branches;
    struct map entries; // addresses that are called, or whose address is taken
};

static bool is_padding(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    bool is_zeros = info->mnemonic == ZYDIS_MNEMONIC_ADD && !info->opcode && info->length == 2;
    return is_zeros || info->mnemonic == ZYDIS_MNEMONIC_NOP ||
           info->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static void sweep_code(struct sweep *sweep, const struct code_module *code, uint64_t start,
                       uint64_t end)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    bool reachable = false;
    for (uint64_t address = start; address < end;) {
        struct instruction instruction;
        if (!decoder_read(&decoder, code, address, &instruction)) {
            reachable = false;
            address++;
            continue;
        }
        ZydisInstructionCategory category = instruction.info.meta.category;
        // A call that never returns leaves no other sign that a function has ended.
        bool is_entry = map_find(&sweep->entries, 0, address) != NONE;
        if ((!reachable || is_entry) && !is_padding(&instruction)) {
            VECTOR_ADD(&sweep->pieces)->address = address;
            reachable = true;
        }
        uint64_t target;
        if (instruction_target(&instruction, &target) && target >= start && target < end) {
            if (category == ZYDIS_CATEGORY_CALL)
                map_intern(&sweep->entries, 0, target, 0);
            else
                *VECTOR_ADD(&sweep->branches) =
                    (struct branch){address, target, category == ZYDIS_CATEGORY_COND_BR};
        } else if (instruction.info.mnemonic == ZYDIS_MNEMONIC_LEA &&
                   instruction_slot(&instruction, &target) && target % FUNCTION_ALIGNMENT == 0) {
            map_intern(&sweep->entries, 0, target, 0);
        }
        if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
            instruction_traps(&instruction))
            reachable = false;
        address = instruction.next;
    }
}

static void split(struct bare_code *bare, const struct code_module *code)
{
    struct sweep sweep = {0};
    sweep_code(&sweep, code, bare->start, bare->end);
    sweep.pieces.count = sweep.branches.count = 0;
    sweep_code(&sweep, code, bare->start, bare->end); // again, now that all entries are known
    size_t count = sweep.pieces.count;
    const struct code_address *pieces = sweep.pieces.items;

    SCOPED_FREE size_t *entries_before = NEW_ARRAY(size_t, count + 1);
    for (size_t i = 0; i < count; i++)
        entries_before[i + 1] =
            entries_before[i] + (map_find(&sweep.entries, 0, pieces[i].address) != NONE);
    SCOPED_FREE size_t *joined_to = NEW_ARRAY(size_t, count);
    VECTOR_EACH(branch, &sweep.branches) {
        size_t from = VECTOR_RANK(&sweep.pieces, address, branch->from);
        size_t to = VECTOR_RANK(&sweep.pieces, address, branch->to);
        size_t low = MIN(from, to), high = MAX(from, to);
        // A branch across an entry is a tail call, or leads to a function's cold part.
        if (!low || entries_before[high] != entries_before[low])
            continue;
        bool may_be_tail_call = !branch->conditional && pieces[to - 1].address == branch->to &&
                                branch->to % FUNCTION_ALIGNMENT == 0 && to < from;
        if (!may_be_tail_call)
            joined_to[low - 1] = MAX(joined_to[low - 1], high - 1);
    }
    bare->functions.count = 0;
    for (size_t i = 0, joined = 0; i < count; i++) {
        if (!i || i > joined)
            *VECTOR_ADD(&bare->functions) = pieces[i];
        joined = MAX(joined, joined_to[i]);
    }
    VECTOR_FREE(&sweep.pieces);
    VECTOR_FREE(&sweep.branches);
    map_drop(&sweep.entries);
}

void bare_code_function(struct bare_code *bare, const struct code_module *code, uint64_t address,
                        uint64_t *start, uint64_t *end)
{
    if (bare->start != *start || bare->end != *end) {
        bare->start = *start;
        bare->end = *end;
        split(bare, code);
    }
    size_t rank = VECTOR_RANK(&bare->functions, address, address);
    if (rank)
        *start = bare->functions.items[rank - 1].address;
    if (rank < bare->functions.count)
        *end = bare->functions.items[rank].address;
}

bool bare_code_is_jump(const struct code_module *code, uint64_t address, uint64_t *target)
{
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    struct instruction instruction = {.next = address};
    while (decoder_read(&decoder, code, instruction.next, &instruction))
        if (instruction.info.mnemonic != ZYDIS_MNEMONIC_ENDBR64)
            return instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP &&
                   instruction_target(&instruction, target);
    return false;
}

void bare_code_drop(struct bare_code *bare)
{
    VECTOR_FREE(&bare->functions);
}
