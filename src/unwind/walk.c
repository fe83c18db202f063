#include "unwind/walk.h"

#include <sys/param.h>

#include "unwind/analysis.h"
#include "unwind/context.h"
#include "unwind/expression.h"
#include "unwind/frame_pointer.h"

// Signal frames and stack switches may lead to a lower address; a loop of them must end.
enum {
    MAX_DESCENTS = 256
};

// Marks the cache's key for the recipe to try where the first led nowhere: analysis instead of
// CFI, and with the other guess about indirect jumps.
#define SECOND_OPINION (UINT64_C(1) << (FRAME_ADDRESS_BITS - 1))

struct frame {
    struct registers registers;
    bool interrupted; // pc is the next instruction, not a return address
    bool sp_is_least; // it may really be higher
};

struct walk {
    struct walker *walker;
    struct frame frame;
    const struct code_module *module; // the last one met
    uint64_t *next, *limit;           // in the caller's array
    unsigned descents;
    bool tracks_all; // the other callee-saved registers too, not only fp
    bool lacked_register;
    enum stack_end end;
};

static inline uint64_t call_before(uint64_t return_address)
{
    return code_address_of(return_address) - RETURN_GAP;
}

static uint64_t code_address(const struct frame *frame)
{
    uint64_t pc = frame->registers.values[REGISTER_PC];
    return frame->interrupted ? code_address_of(pc) : call_before(pc);
}

static bool is_generated(const struct walk *walk, uint64_t address)
{
    const struct generated_code *code = walk->walker->generated;
    return code && address - code->start < code->size;
}

static inline const struct code_module *module_at(struct walk *walk, uint64_t address)
{
    const struct code_module *module = walk->module;
    if (module && address - module->start < module->size)
        return module;
    module = is_generated(walk, address) ? NULL : walk->walker->find_module(walk->walker, address);
    if (module)
        walk->module = module;
    return module;
}

static bool stop(struct walk *walk, enum stack_end end)
{
    walk->end = end;
    return false;
}

// The module of a return address, or NULL if that needs a closer look.
static inline const struct code_module *check_caller(struct walk *walk,
                                                     const struct code_module *module,
                                                     const struct recipe *recipe, uint64_t pc)
{
    uint64_t address = call_before(pc);
    if (address - module->start >= module->size)
        module = module_at(walk, address);
    return module && (!recipe->inferred || analysis_is_return_address(module, pc - module->bias))
               ? module
               : NULL;
}

// Takes all the simple, cached steps that follow within the window. Most of a sample's time is
// spent here, so whatever the loop reads more than once is a local.
static void take_simple_steps(struct walk *walk)
{
    struct registers *registers = &walk->frame.registers;
    const struct stack_memory window = walk->walker->memory;
    struct recipe_cache *cache = walk->walker->cache;
    uint64_t address = code_address(&walk->frame), pc = 0;
    uint64_t sp = registers->values[REGISTER_SP], fp = registers->values[REGISTER_FP];
    uint64_t *next = walk->next, *limit = walk->limit;

    for (const struct code_module *module = module_at(walk, address); module && next < limit;) {
        uint64_t key = frame_make(module->space, address - module->bias);
        const struct recipe *recipe = recipe_cache_find(cache, key);
        if (!recipe || recipe->kind != RECIPE_SIMPLE)
            break;
        bool from_sp = recipe->base == REGISTER_SP;
        bool restores_fp = recipe->saved[PRESERVED_FP].how == SAVED_AT_CFA;
        int64_t offset = recipe->offset, fp_offset = recipe->saved[PRESERVED_FP].offset;
        int64_t pc_offset = HAS_LINK_REGISTER ? recipe->saved[PRESERVED_PC].offset : -WORD_SIZE;
        uint64_t callee = address;
        bool repeats = false;
        do { // recursion repeats an address, and so its recipe and its check
            uint64_t cfa = (from_sp ? sp : fp) + (uint64_t)offset;
            if (cfa <= sp || !stack_memory_holds(&window, cfa + (uint64_t)pc_offset) ||
                (restores_fp && !stack_memory_holds(&window, cfa + (uint64_t)fp_offset))) {
                module = NULL;
                break;
            }
            uint64_t caller =
                return_address_of(stack_memory_word(&window, cfa + (uint64_t)pc_offset));
            if ((call_before(caller) != callee || !repeats) &&
                !(module = check_caller(walk, module, recipe, caller)))
                break;
            repeats = true;
            *next++ = key;
            address = call_before(pc = caller);
            sp = cfa;
            if (restores_fp)
                fp = stack_memory_word(&window, cfa + (uint64_t)fp_offset);
        } while (address == callee && next < limit);
    }
    if (next == walk->next)
        return;
    walk->next = next;
    walk->frame.interrupted = false;
    registers->values[REGISTER_PC] = pc;
    registers->values[REGISTER_SP] = sp;
    registers->values[REGISTER_FP] = fp;
    registers->known =
        REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
}

static bool read_register(struct walk *walk, unsigned number, uint64_t *value)
{
    *value = walk->frame.registers.values[number];
    return walk->frame.registers.known & REGISTER_BIT(number);
}

static bool lack_register(struct walk *walk)
{
    walk->lacked_register = true;
    return stop(walk, STACK_NO_RULE);
}

static bool restore_saved(struct walk *walk, struct saved saved, unsigned number, uint64_t cfa,
                          uint64_t *value)
{
    uint64_t base = cfa;
    if (saved.how == SAVED_SAME || saved.how == SAVED_IN_REGISTER)
        return read_register(walk, saved.how == SAVED_SAME ? number : saved.base, value);
    if (saved.how == SAVED_LOST ||
        (saved.how == SAVED_AT_REGISTER && !read_register(walk, saved.base, &base)))
        return false;
    // In a realigning function's last instructions GCC still says that fp is saved where it points,
    // when it is the caller's again and points above the frame.
    if (saved.how == SAVED_AT_REGISTER && saved.base == number && base >= cfa)
        return read_register(walk, number, value);
    // CFI also goes on naming a slot that has been popped, which a copy of the stack lacks.
    uint64_t slot = base + (uint64_t)(int64_t)saved.offset;
    return stack_memory_read(&walk->walker->memory, slot, value) ||
           (number != REGISTER_PC && slot < walk->frame.registers.values[REGISTER_SP] &&
            read_register(walk, number, value));
}

static bool apply_recipe(struct walk *walk, const struct recipe *recipe, struct frame *caller)
{
    uint64_t cfa;
    if (!read_register(walk, recipe->base, &cfa))
        return lack_register(walk);
    cfa += (uint64_t)(int64_t)recipe->offset;
    if (recipe->indirect && !stack_memory_read(&walk->walker->memory, cfa, &cfa))
        return stop(walk, STACK_BAD_MEMORY);
    cfa += (uint64_t)(int64_t)recipe->addend;
    *caller = (struct frame){
        .registers = {.values[REGISTER_SP] = cfa, .known = REGISTER_BIT(REGISTER_SP)}};
    for (int i = 0; i < PRESERVED_COUNT; i++) {
        unsigned number = preserved_registers[i];
        if (restore_saved(walk, recipe->saved[i], number, cfa, &caller->registers.values[number]))
            caller->registers.known |= REGISTER_BIT(number);
    }
    caller->registers.values[REGISTER_PC] =
        return_address_of(caller->registers.values[REGISTER_PC]);
    if (recipe->kind == RECIPE_SIGNAL) {
        caller->interrupted = true;
        walk->next[-1] = frame_make(FRAME_SIGNAL, 0);
    }
    if (caller->registers.known & REGISTER_BIT(REGISTER_PC))
        return true;
    walk->lacked_register |= recipe->saved[PRESERVED_PC].how != SAVED_AT_CFA;
    return stop(walk, STACK_BAD_MEMORY);
}

// `cfa` is NULL for the rule of the CFA itself.
static bool evaluate_rule(struct walk *walk, const struct cfi_rule *rule, unsigned number,
                          const uint64_t *cfa, uint64_t *value)
{
    struct stack_memory *memory = &walk->walker->memory;
    switch (rule->how) {
    case CFI_SAME:
        return read_register(walk, number, value);
    case CFI_IN_REGISTER:
        if (!read_register(walk, rule->base, value))
            return false;
        *value += (uint64_t)rule->offset;
        return true;
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        *value = (cfa ? *cfa : 0) + (uint64_t)rule->offset;
        return rule->how == CFI_IS_OFFSET || stack_memory_read(memory, *value, value);
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        return expression_evaluate(cfi_expression(rule), cfa, &walk->frame.registers, memory,
                                   value) &&
               (rule->how == CFI_IS_EXPRESSION || stack_memory_read(memory, *value, value));
    default:
        return false;
    }
}

static bool interpret_cfi(struct walk *walk, const struct code_module *module, struct frame *caller)
{
    uint64_t link_address = code_address(&walk->frame) - module->bias, cfa;
    struct fde fde;
    struct cfi_row row;
    if (!eh_frame_find(module, link_address, &fde) || !cfi_row_at(&fde, link_address, &row))
        return stop(walk, STACK_NO_RULE);
    if (!evaluate_rule(walk, &row.cfa, REGISTER_SP, NULL, &cfa))
        return lack_register(walk);
    if (row.registers[REGISTER_SP].how == CFI_SAME)
        row.registers[REGISTER_SP] = (struct cfi_rule){.how = CFI_IS_OFFSET};
    *caller = (struct frame){.interrupted = fde.signal_frame};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (evaluate_rule(walk, &row.registers[number], number, &cfa,
                          &caller->registers.values[number]))
            caller->registers.known |= REGISTER_BIT(number);
    caller->registers.values[REGISTER_PC] =
        return_address_of(caller->registers.values[REGISTER_PC]);
    if (fde.signal_frame)
        walk->next[-1] = frame_make(FRAME_SIGNAL, 0);
    uint64_t needed = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
    if ((caller->registers.known & needed) == needed)
        return true;
    walk->lacked_register = true; // or memory; a rule can use any register
    return stop(walk, STACK_BAD_MEMORY);
}

static bool restore_context(struct walk *walk, uint64_t offset, struct frame *caller)
{
    _Alignas(mcontext_t) uintptr_t words[CONTEXT_MOST_READ / WORD_SIZE];
    uint64_t start = walk->frame.registers.values[REGISTER_SP] + offset, word;
    for (size_t i = 0; i < MIN(sizeof words, sizeof(mcontext_t)) / WORD_SIZE; i++) {
        if (!stack_memory_read(&walk->walker->memory, start + i * WORD_SIZE, &word))
            return stop(walk, STACK_BAD_MEMORY);
        words[i] = (uintptr_t)word;
    }
    context_read((const mcontext_t *)words, false, &caller->registers);
    caller->interrupted = true;
    walk->next[-1] = frame_make(FRAME_SIGNAL, 0);
    return true;
}

// The code that a handler returns to may be in no module, as under an emulator.
static const struct signal_return *find_signal_return(struct walk *walk, uint64_t pc)
{
    if (!signal_returns[0].mask)
        return NULL;
    pc = code_address_of(pc);
    const struct code_module *module = module_at(walk, pc);
    struct cursor bytes = module ? code_module_code(module, pc - module->bias) : (struct cursor){0};
    uint64_t code = cursor_unsigned(&bytes, sizeof code), word;
    struct stack_memory *memory = &walk->walker->memory;
    for (size_t at = 0; !module && at < sizeof code && stack_memory_read(memory, pc + at, &word);
         at += WORD_SIZE)
        code |= word << 8 * at;
    return context_find_return(code);
}

static bool is_known_outside_modules(struct walk *walk, uint64_t pc)
{
    return is_generated(walk, pc) || find_signal_return(walk, pc);
}

// The check on a caller that was guessed, by analysis or by the frame pointer.
static bool is_plausible(struct walk *walk, const struct frame *caller, bool allow_unknown_code)
{
    uint64_t pc = caller->registers.values[REGISTER_PC];
    if (caller->registers.values[REGISTER_SP] < walk->frame.registers.values[REGISTER_SP])
        return false;
    const struct code_module *module = module_at(walk, call_before(pc));
    return module ? analysis_is_return_address(module, pc - module->bias)
                  : (allow_unknown_code && pc) || is_known_outside_modules(walk, pc);
}

static bool follow_frame_pointer(struct walk *walk, bool in_unknown_code, struct frame *caller)
{
    const struct recipe *chain = &frame_pointer_recipe;
    if (chain->kind == RECIPE_NONE)
        return false;
    uint64_t fp, sp = walk->frame.registers.values[REGISTER_SP], top;
    // Reading the top first puts the window on this frame's stack, where fp must lie too.
    struct stack_memory *memory = &walk->walker->memory;
    enum {
        NEARBY = 1 << 20
    };
    if (!read_register(walk, chain->base, &fp))
        return lack_register(walk);
    bool is_found =
        fp >= sp && fp % WORD_SIZE == 0 && stack_memory_read(memory, sp, &top) &&
        (stack_memory_holds(memory, fp) || fp - sp < NEARBY) && apply_recipe(walk, chain, caller) &&
        is_plausible(walk, caller, in_unknown_code || walk->walker->expects_unknown_code);
    caller->sp_is_least = !FRAME_RECORD_ENDS_FRAME;
    return is_found;
}

// For a generated function that calls nothing, and so has made no frame.
static bool leave_bare_leaf(struct walk *walk, struct frame *caller)
{
    static const struct recipe leaf = {
        .base = REGISTER_SP,
        .offset = HAS_LINK_REGISTER ? 0 : WORD_SIZE,
        .saved = {[PRESERVED_PC] = {HAS_LINK_REGISTER ? SAVED_IN_REGISTER : SAVED_AT_CFA,
                                    REGISTER_LINK, -WORD_SIZE},
                  [PRESERVED_FP... PRESERVED_COUNT - 1] = {.how = SAVED_SAME}}};
    return walk->walker->expects_unknown_code && walk->frame.interrupted &&
           apply_recipe(walk, &leaf, caller) && is_plausible(walk, caller, false);
}

static const struct recipe *find_recipe(struct walk *walk, const struct code_module *module,
                                        uint64_t opinion, struct recipe *fresh)
{
    uint64_t link_address = code_address(&walk->frame) - module->bias;
    uint64_t key = frame_make(module->space, link_address | opinion);
    const struct recipe *cached = recipe_cache_find(walk->walker->cache, key);
    if (cached)
        return cached;
    struct fde fde;
    *fresh = (struct recipe){.kind = RECIPE_NONE};
    uint64_t pc = walk->frame.registers.values[REGISTER_PC];
    const struct signal_return *signal_return = opinion ? NULL : find_signal_return(walk, pc);
    if (signal_return)
        *fresh = (struct recipe){.kind = RECIPE_CONTEXT, .offset = signal_return->offset};
    else if (!opinion && eh_frame_find(module, link_address, &fde))
        recipe_from_cfi(fresh, &fde, link_address);
    if (fresh->kind == RECIPE_NONE && !opinion && walk->walker->know_recipe)
        walk->walker->know_recipe(walk->walker, module, link_address, fresh);
    // No call left this address: it was planted, as makecontext does, and analysis would search
    // long in vain. That holds for this frame only, so it is not cached.
    if (fresh->kind == RECIPE_NONE && !opinion && !walk->frame.interrupted &&
        !analysis_is_return_address(module, pc - module->bias)) {
        fresh->kind = RECIPE_SWITCH;
        return fresh;
    }
    if (fresh->kind == RECIPE_NONE && walk->walker->decoder)
        analysis_derive(walk->walker->decoder, module, pc - module->bias, opinion, fresh);
    recipe_cache_add(walk->walker->cache, key, fresh);
    return fresh;
}

static bool apply_inferred(struct walk *walk, const struct recipe *recipe, struct frame *caller)
{
    return recipe->kind != RECIPE_NONE && apply_recipe(walk, recipe, caller) &&
           is_plausible(walk, caller,
                        walk->walker->expects_unknown_code && walk->frame.interrupted);
}

static bool is_at_first_frame(const struct walk *walk)
{
    uint64_t sp = walk->frame.registers.values[REGISTER_SP];
    return sp >= walk->walker->first_frame_low && sp <= walk->walker->first_frame_high;
}

// A frame pointer points at the place where its function saved the caller's.
static void correct_sp(struct registers *registers, const struct recipe *recipe)
{
    const struct saved *fp = &recipe->saved[PRESERVED_FP];
    uint64_t sp = registers->values[REGISTER_FP] - (uint64_t)(fp->offset + (int64_t)recipe->offset);
    if (recipe->kind == RECIPE_SIMPLE && recipe->base == REGISTER_SP && fp->how == SAVED_AT_CFA &&
        sp > registers->values[REGISTER_SP])
        registers->values[REGISTER_SP] = sp;
}

static bool find_caller_in(struct walk *walk, const struct code_module *module,
                           struct frame *caller)
{
    if (walk->walker->first_frame_exact && is_at_first_frame(walk))
        return stop(walk, STACK_COMPLETE);
    struct recipe fresh;
    const struct recipe *recipe = find_recipe(walk, module, 0, &fresh);
    if (recipe->kind == RECIPE_OUTERMOST)
        return stop(walk, is_at_first_frame(walk) ? STACK_COMPLETE : STACK_OTHER_STACK);
    if (recipe->kind == RECIPE_SWITCH)
        return stop(walk, STACK_OTHER_STACK);
    if (recipe->kind == RECIPE_CONTEXT)
        return restore_context(walk, (uint64_t)recipe->offset, caller);
    if (walk->frame.sp_is_least)
        correct_sp(&walk->frame.registers, recipe);
    if (recipe->kind == RECIPE_NONE || recipe->inferred) {
        if (apply_inferred(walk, recipe, caller))
            return true;
        if (walk->lacked_register && !walk->tracks_all)
            return false;
        return apply_inferred(walk, find_recipe(walk, module, SECOND_OPINION, &fresh), caller) ||
               follow_frame_pointer(walk, false, caller) || stop(walk, STACK_NO_RULE);
    }

    // A return address may have been left in any register, and a recipe has only a few.
    bool interprets = recipe->kind == RECIPE_INTERPRET || (HAS_LINK_REGISTER && walk->tracks_all);
    bool found =
        interprets ? interpret_cfi(walk, module, caller) : apply_recipe(walk, recipe, caller);
    if (found ? caller->interrupted || module_at(walk, code_address(caller)) != NULL ||
                    is_known_outside_modules(walk, caller->registers.values[REGISTER_PC])
              : walk->lacked_register && !walk->tracks_all)
        return found;
    // Either generated code called this, or the CFI is wrong, as it is wherever assembly pushes
    // without saying so. The instructions can tell which.
    struct frame second;
    enum stack_end end = walk->end;
    if (apply_inferred(walk, find_recipe(walk, module, SECOND_OPINION, &fresh), &second)) {
        *caller = second;
        return true;
    }
    if (!found)
        return stop(walk, end);
    if (caller->registers.values[REGISTER_PC])
        return true;
    if (HAS_LINK_REGISTER) // entry code may clear that and jump, and so leave no frame
        walk->frame.registers.values[REGISTER_SP] = caller->registers.values[REGISTER_SP];
    return stop(walk, STACK_OTHER_STACK);
}

// Stores one frame of any kind and moves to its caller. False when the walk is over.
static bool take_careful_step(struct walk *walk)
{
    if (walk->next == walk->limit)
        return stop(walk, STACK_TOO_DEEP);
    uint64_t address = code_address(&walk->frame);
    const struct code_module *module = module_at(walk, address);
    struct frame caller;
    caller.sp_is_least = false;
    if (module) {
        *walk->next++ = frame_make(module->space, address - module->bias);
        if (!find_caller_in(walk, module, &caller))
            return false;
    } else if (is_generated(walk, address)) {
        struct generated_code *code = walk->walker->generated;
        *code = (struct generated_code){code->start, code->size, true, walk->frame.interrupted,
                                        walk->frame.registers};
        return stop(walk, STACK_UNKNOWN_CODE);
    } else {
        *walk->next++ = frame_make(FRAME_UNKNOWN, address);
        const struct signal_return *signal_return =
            find_signal_return(walk, walk->frame.registers.values[REGISTER_PC]);
        walk->walker->met_unknown_code |= !signal_return;
        if (signal_return
                ? !restore_context(walk, signal_return->offset, &caller)
                : !follow_frame_pointer(walk, true, &caller) && !leave_bare_leaf(walk, &caller))
            return stop(walk, STACK_UNKNOWN_CODE);
    }
    if (caller.registers.values[REGISTER_SP] <= walk->frame.registers.values[REGISTER_SP] &&
        ++walk->descents > MAX_DESCENTS)
        return stop(walk, STACK_NO_PROGRESS);
    walk->frame = caller;
    return true;
}

enum stack_end walk_stack(struct walker *walker, const struct registers *interrupted,
                          uint64_t *frames, size_t capacity, size_t *count)
{
    // Simple steps follow only sp and fp. In the rare walk that turns out to need another
    // register, the second round takes every step with care.
    for (bool tracks_all = false;; tracks_all = true) {
        struct walk walk = {
            .walker = walker,
            .frame = {.registers = *interrupted, .interrupted = !walker->starts_at_return},
            .next = frames,
            .limit = frames + capacity,
            .tracks_all = tracks_all};
        do {
            walk.lacked_register = false;
            if (!tracks_all && !walk.frame.sp_is_least &&
                walk.frame.registers.known & REGISTER_BIT(REGISTER_FP))
                take_simple_steps(&walk);
        } while (take_careful_step(&walk) && (tracks_all || !walk.lacked_register));
        if (tracks_all || !walk.lacked_register) {
            *count = (size_t)(walk.next - frames);
            walker->last_sp = walk.frame.registers.values[REGISTER_SP];
            walker->last_pc = walk.frame.registers.values[REGISTER_PC];
            // Elsewhere a thread's first frames may lack the CFI that says so.
            if (HAS_LINK_REGISTER && walker->first_frame_low && walk.end != STACK_TOO_DEEP &&
                is_at_first_frame(&walk))
                return STACK_COMPLETE;
            walker->met_unknown_code |= walk.end == STACK_NO_RULE;
            return walk.end;
        }
    }
}
