// The main method follows the code forward to a return: what happens to the stack pointer on the
// way tells where the return address is now. For code that never returns, the second method
// guesses the function's entry and follows the code from there.
//
// Both must know when a call did not return and they ran on into other code. The ABI tells: the
// stack pointer is a multiple of 16 at every call, and 8 off at every entry and return.
#include "unwind/analysis.h"

#include "base/hash.h"
#include "unwind/symbolic.h"

enum {
    MAX_INSTRUCTIONS = 50000, // for each search
    MAX_PENDING = 40,
    VISITED_SLOTS = 2048,
    STACK_ALIGNMENT = 16,
    ENTRY_ALIGNMENT = 16,
    MAX_ENTRY_DISTANCE = 32 * 1024,
    TABLE_LOAD_REACH = 8, // instructions from the load of a jump table's entry to the jump
};

struct path {
    uint64_t address;
    struct symbolic state;
    struct term aligned; // a stack pointer that was a multiple of 16, once one is known
    bool called;
    uint8_t table_load_age;
};

enum stop {
    STOP_NOT,
    STOP_DEAD_END,
    STOP_MISALIGNED,
    STOP_RETURN,
    STOP_PERHAPS_RETURN, // an indirect jump, or a return after an unaligned call
};

struct search {
    const struct decoder *decoder;
    const struct code_module *module;
    unsigned budget;
    bool jumps_stay;
    bool earlier_first; // which way to try first at a branch
    unsigned pending_top, pending_count, visited_count;
    struct path path;
    struct path pending[MAX_PENDING]; // a ring: when it is full, the oldest branch is given up
    uint32_t visited[VISITED_SLOTS];
};

static void search_start(struct search *search, uint64_t address)
{
    search->pending_top = search->pending_count = search->visited_count = 0;
    memset(search->visited, 0, sizeof search->visited);
    search->path = (struct path){.address = address, .aligned.base = TERM_UNKNOWN};
    symbolic_init(&search->path.state);
}

// True the first time that `address` is met with this alignment of the stack.
static bool visit(struct search *search, uint64_t address)
{
    struct term sp = search->path.state.registers[REGISTER_SP];
    uint32_t key = (uint32_t)address << 2 | (uint32_t)(sp.offsets[sp.loads] & WORD_SIZE) >> 2 | 1;
    if (search->visited_count > VISITED_SLOTS * 7 / 8)
        return false;
    for (size_t slot = hash_pair(0, key);; slot++) {
        uint32_t *entry = &search->visited[slot % VISITED_SLOTS];
        if (*entry == key)
            return false;
        if (!*entry) {
            *entry = key;
            search->visited_count++;
            return true;
        }
    }
}

static void postpone(struct search *search, uint64_t address)
{
    struct path *other = &search->pending[search->pending_top++ % MAX_PENDING];
    *other = search->path;
    other->address = address;
    search->pending_count += search->pending_count < MAX_PENDING;
}

static bool resume(struct search *search)
{
    while (search->pending_count && search->budget) {
        search->pending_count--;
        search->path = search->pending[--search->pending_top % MAX_PENDING];
        if (visit(search, search->path.address))
            return true;
    }
    return false;
}

// Whether the stack pointer can be `excess` above a multiple of 16.
static bool alignment_agrees(const struct path *path, int excess)
{
    int64_t distance;
    return !term_distance(path->state.registers[REGISTER_SP], path->aligned, &distance) ||
           (distance - excess) % STACK_ALIGNMENT == 0;
}

static enum stop jump(struct search *search, uint64_t target)
{
    search->path.address = target;
    return visit(search, target) ? STOP_NOT : STOP_DEAD_END;
}

static enum stop leave(const struct path *path, enum stop how)
{
    return alignment_agrees(path, WORD_SIZE) ? how : STOP_MISALIGNED;
}

static bool indexes_by(const ZydisDecodedInstruction *info, unsigned scale_log)
{
    enum {
        NO_INDEX = 4
    };
    return info->attributes & ZYDIS_ATTRIB_HAS_SIB && info->raw.sib.scale == scale_log &&
           (info->raw.sib.index != NO_INDEX || info->raw.rex.X);
}

// A PLT's first entry pushes one slot and jumps through the next, to the loader's resolver. That
// takes two words off the stack before it goes on to the function.
static void allow_for_lazy_binding(struct search *search, uint64_t slot)
{
    enum {
        PUSH_SLOT = 0x35ff,
        PUSH_LENGTH = 6
    };
    uint64_t jump = search->path.address;
    struct cursor push = code_module_code(search->module, jump - PUSH_LENGTH);
    struct term *sp = &search->path.state.registers[REGISTER_SP];
    if (cursor_unsigned(&push, 2) == PUSH_SLOT &&
        jump + (uint64_t)cursor_signed(&push, 4) == slot - WORD_SIZE && !sp->loads &&
        sp->offsets[0] <= 0)
        sp->offsets[0] += 2 * WORD_SIZE;
}

static enum stop follow_jump(struct search *search, const struct instruction *instruction)
{
    uint64_t target;
    if (instruction_target(instruction, &target))
        return jump(search, target);
    if (instruction_slot(instruction, &target)) {
        allow_for_lazy_binding(search, target);
        return leave(&search->path, STOP_RETURN);
    }
    // A jump table's cases share the jump's frame, and one of them usually comes next.
    if (search->jumps_stay || search->path.table_load_age || indexes_by(&instruction->info, 3))
        return jump(search, instruction->next);
    return leave(&search->path, STOP_PERHAPS_RETURN);
}

static enum stop step(struct search *search)
{
    struct path *path = &search->path;
    struct instruction instruction;
    if (!search->budget ||
        !decoder_read(search->decoder, search->module, path->address, &instruction) ||
        instruction_traps(&instruction))
        return STOP_DEAD_END;
    search->budget--;
    path->table_load_age -= path->table_load_age > 0;
    if (instruction.info.mnemonic == ZYDIS_MNEMONIC_MOVSXD && indexes_by(&instruction.info, 2))
        path->table_load_age = TABLE_LOAD_REACH;

    uint64_t target;
    switch (instruction.info.meta.category) {
    case ZYDIS_CATEGORY_RET: // GCC leaves the stack unaligned for a leaf that it can see
        return alignment_agrees(path, WORD_SIZE) ? STOP_RETURN : STOP_PERHAPS_RETURN;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP)
            return follow_jump(search, &instruction);
        break;
    case ZYDIS_CATEGORY_COND_BR:
        if (!instruction_target(&instruction, &target))
            break;
        bool taken_first = (target < instruction.next) == search->earlier_first;
        postpone(search, taken_first ? instruction.next : target);
        return jump(search, taken_first ? target : instruction.next);
    case ZYDIS_CATEGORY_CALL:
        if (!alignment_agrees(path, 0))
            return STOP_MISALIGNED;
        path->aligned = path->state.registers[REGISTER_SP];
        path->called = true;
        break;
    default:
        break;
    }
    symbolic_execute(&path->state, search->decoder, &instruction);
    path->address = instruction.next;
    return STOP_NOT;
}

// Where a value that the caller will get is now. `top` is the stack pointer at the return.
static struct saved saved_from_term(struct term value, struct term top, unsigned number)
{
    if (value.base >= REGISTER_PC || value.offsets[value.loads])
        return recipe_saved(SAVED_LOST, 0, 0);
    if (!value.loads)
        return value.base == number ? recipe_saved(SAVED_SAME, 0, 0)
                                    : recipe_saved(SAVED_IN_REGISTER, value.base, 0);
    struct term address = value;
    address.loads--;
    int64_t distance;
    if (term_distance(address, top, &distance))
        return recipe_saved(SAVED_AT_CFA, 0, distance - WORD_SIZE);
    if (!address.loads)
        return recipe_saved(SAVED_AT_REGISTER, address.base, address.offsets[0]);
    return recipe_saved(SAVED_LOST, 0, 0);
}

static bool recipe_at_return(const struct symbolic *state, struct recipe *result)
{
    struct term top = state->registers[REGISTER_SP];
    struct recipe recipe = {.base = (uint8_t)top.base,
                            .indirect = top.loads,
                            .inferred = true,
                            .offset = top.offsets[0]};
    if (top.base >= REGISTER_PC || top.loads > 1 ||
        __builtin_add_overflow(top.offsets[top.loads], WORD_SIZE,
                               top.loads ? &recipe.addend : &recipe.offset))
        return false;
    if (top.base == REGISTER_SP && !top.loads && recipe.offset < 0)
        return false;
    for (int i = 0; i < PRESERVED_COUNT; i++) {
        unsigned number = preserved_registers[i];
        struct term value =
            i == PRESERVED_PC ? symbolic_load(state, top) : state->registers[number];
        recipe.saved[i] = saved_from_term(value, top, number);
    }
    if (recipe.saved[PRESERVED_PC].how == SAVED_LOST)
        return false;
    recipe_classify(&recipe);
    *result = recipe;
    return true;
}

// True for a sure answer. Otherwise `recipe` may hold a doubtful one.
static bool follow_to_return(struct search *search, uint64_t address, struct recipe *recipe)
{
    search_start(search, address);
    do {
        enum stop stop;
        while ((stop = step(search)) == STOP_NOT)
            ;
        if (stop == STOP_RETURN && recipe_at_return(&search->path.state, recipe))
            return true;
        if (stop == STOP_PERHAPS_RETURN && recipe->kind == RECIPE_NONE)
            recipe_at_return(&search->path.state, recipe);
    } while (resume(search));
    return false;
}

// Where the caller's value of a register is, given the state since the function's entry.
static struct saved saved_since_entry(const struct symbolic *state, unsigned number)
{
    int64_t distance;
    for (int i = 0; i < state->store_count; i++)
        if (term_equal(state->stores[i].value, term_initial(number)) &&
            term_distance(state->stores[i].address, term_initial(REGISTER_SP), &distance))
            return recipe_saved(SAVED_AT_CFA, 0, distance - WORD_SIZE);
    bool same = term_equal(state->registers[number], term_initial(number));
    return recipe_saved(same ? SAVED_SAME : SAVED_LOST, 0, 0);
}

static bool recipe_since_entry(const struct symbolic *state, struct recipe *recipe)
{
    *recipe = (struct recipe){.base = REGISTER_SP, .inferred = true};
    int64_t depth;
    if (!term_distance(term_initial(REGISTER_SP), state->registers[REGISTER_SP], &depth)) {
        recipe->base = REGISTER_FP;
        if (!term_distance(term_initial(REGISTER_SP), state->registers[REGISTER_FP], &depth))
            return false;
    }
    if (depth < 0 || __builtin_add_overflow(depth, WORD_SIZE, &recipe->offset))
        return false;
    recipe->saved[PRESERVED_PC] = recipe_saved(SAVED_AT_CFA, 0, -WORD_SIZE);
    for (int i = PRESERVED_FP; i < PRESERVED_COUNT; i++)
        recipe->saved[i] = saved_since_entry(state, preserved_registers[i]);
    recipe_classify(recipe);
    return true;
}

// An entry is believed if a path from it passes `address` and makes a well-aligned call.
static bool follow_from_entry(struct search *search, uint64_t entry, uint64_t address,
                              struct recipe *result)
{
    search_start(search, entry);
    search->path.aligned = (struct term){.base = REGISTER_SP, .offsets = {WORD_SIZE}};
    struct recipe recipe;
    bool reached = false, called = false;
    do {
        enum stop stop = STOP_NOT;
        while (stop == STOP_NOT) {
            if (!reached && search->path.address == address)
                reached = recipe_since_entry(&search->path.state, &recipe);
            called |= search->path.called;
            if (reached && called) {
                *result = recipe;
                return true;
            }
            stop = step(search);
        }
        bool unbalanced =
            stop == STOP_RETURN &&
            !term_equal(search->path.state.registers[REGISTER_SP], term_initial(REGISTER_SP));
        if (!search->path.called && (stop == STOP_MISALIGNED || unbalanced))
            return false;
    } while (resume(search));
    return false;
}

// Compilers align functions, and begin those that make calls by building a frame.
static bool looks_like_entry(const struct search *search, uint64_t address)
{
    enum {
        LOOK_AHEAD = 6,
        ENCODED_SP = 4,
        REGISTER_FORM = 3
    };
    struct instruction instruction = {.next = address};
    for (int i = 0; i < LOOK_AHEAD; i++) {
        if (!decoder_read(search->decoder, search->module, instruction.next, &instruction))
            return false;
        const ZydisDecodedInstruction *info = &instruction.info;
        if (info->mnemonic == ZYDIS_MNEMONIC_PUSH ||
            (info->mnemonic == ZYDIS_MNEMONIC_SUB && info->raw.modrm.mod == REGISTER_FORM &&
             info->raw.modrm.rm == ENCODED_SP && !info->raw.rex.B))
            break;
        if (i == LOOK_AHEAD - 1)
            return false;
    }
    // Before it comes padding, or an instruction that execution does not run on from.
    for (uint64_t length = 1; length <= ZYDIS_MAX_INSTRUCTION_LENGTH; length++) {
        if (!decoder_read(search->decoder, search->module, address - length, &instruction) ||
            instruction.next != address)
            continue;
        ZydisInstructionCategory category = instruction.info.meta.category;
        if (instruction.info.mnemonic == ZYDIS_MNEMONIC_NOP || instruction_traps(&instruction) ||
            category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
            category == ZYDIS_CATEGORY_CALL)
            return true;
    }
    struct cursor before = code_module_code(search->module, address - 2);
    return cursor_unsigned(&before, 2) == 0; // a section's first function
}

void analysis_derive(const struct decoder *decoder, const struct code_module *module,
                     uint64_t link_address, bool is_second_opinion, struct recipe *recipe)
{
    struct search search;
    search.jumps_stay = is_second_opinion;
    search.decoder = decoder;
    search.module = module;
    *recipe = (struct recipe){.kind = RECIPE_NONE};
    // Going forward skips loops, which in numerical kernels are long. But in a large compiled
    // function it leads into rare code, and the search can lose the way out.
    for (int round = 0; round < 2; round++) {
        search.budget = MAX_INSTRUCTIONS;
        search.earlier_first = round;
        if (follow_to_return(&search, link_address, recipe))
            return;
    }
    search.budget = MAX_INSTRUCTIONS;
    for (uint64_t entry = (link_address - 1) & -(uint64_t)ENTRY_ALIGNMENT;
         link_address - entry < MAX_ENTRY_DISTANCE && search.budget &&
         !code_module_code(module, entry).failed;
         entry -= ENTRY_ALIGNMENT)
        if (looks_like_entry(&search, entry) &&
            follow_from_entry(&search, entry, link_address, recipe))
            return;
}

bool analysis_is_signal_return(const struct code_module *module, uint64_t link_address)
{
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    struct cursor code = code_module_code(module, link_address);
    return cursor_left(&code) >= sizeof sigreturn && !memcmp(code.at, sigreturn, sizeof sigreturn);
}
