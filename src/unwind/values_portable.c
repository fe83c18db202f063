#include "unwind/values.h"

// As a base, the stack pointer that was loaded.
#define LOADED_SP REGISTER_COUNT

void values_init(struct values *values)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        values->registers[number] = (struct term){TERM_SUM, (uint8_t)number};
    values->registers[REGISTER_PC] = values->loaded_sp = (struct term){TERM_UNKNOWN};
    values->slot_count = 0;
}

static struct term plus(struct term term, int64_t offset)
{
    offset += term.offset;
    bool fits = offset == (int32_t)offset && (term.kind != TERM_LOADED || offset == term.offset);
    return fits ? (struct term){term.kind, term.base, (int32_t)offset}
                : (struct term){TERM_UNKNOWN};
}

static struct stack_slot *find_slot(struct values *values, struct term place)
{
    for (struct stack_slot *slot = values->slots; slot < values->slots + values->slot_count; slot++)
        if (slot->place.base == place.base && slot->place.offset == place.offset)
            return slot;
    return NULL;
}

static bool is_preserved(unsigned number)
{
    for (int i = PRESERVED_FP; i < PRESERVED_COUNT; i++)
        if (preserved_registers[i] == number)
            return true;
    return false;
}

// Only what a caller gets back is worth a slot. So is a return address that a call has destroyed:
// that path has run into the next function, and must not seem to return.
static void store(struct values *values, unsigned subject, struct term place)
{
    if (place.kind != TERM_SUM)
        return;
    struct term content = values->registers[subject];
    struct stack_slot *slot = find_slot(values, place);
    bool matters = subject == REGISTER_LINK || subject == REGISTER_SP || is_preserved(subject) ||
                   term_is_first(content, REGISTER_LINK);
    if (!slot && matters && values->slot_count < MAX_SLOTS)
        slot = &values->slots[values->slot_count++];
    if (slot)
        *slot = (struct stack_slot){place, content};
}

static struct term load(struct values *values, struct term place)
{
    if (place.kind != TERM_SUM)
        return (struct term){TERM_UNKNOWN};
    const struct stack_slot *slot = find_slot(values, place);
    return slot ? slot->content : (struct term){TERM_LOADED, place.base, place.offset};
}

static struct term result_of(struct values *values, const struct step *step)
{
    struct term base = values->registers[step->base], other = values->registers[step->other];
    switch (step->kind) {
    case STEP_SET:
        return (struct term){TERM_NUMBER, 0, step->offset};
    case STEP_ADD:
        return plus(base, step->offset);
    case STEP_ADD_OTHER:
        if (other.kind == TERM_NUMBER)
            return plus(base, (int64_t)other.offset * step->offset);
        return base.kind == TERM_NUMBER && step->offset == 1 ? plus(other, base.offset)
                                                             : (struct term){TERM_UNKNOWN};
    case STEP_LOAD:
        return load(values, plus(base, step->offset));
    default:
        return (struct term){TERM_UNKNOWN};
    }
}

void values_apply(struct values *values, const struct steps *steps)
{
    for (const struct step *step = steps->each; step < steps->each + steps->count; step++) {
        if (step->kind == STEP_STORE) {
            store(values, step->subject, plus(values->registers[step->base], step->offset));
            continue;
        }
        struct term result = result_of(values, step);
        struct term source = step->kind == STEP_ADD ? values->registers[step->base] : result;
        if (step->subject == REGISTER_SP && source.kind == TERM_LOADED && !values->loaded_sp.kind) {
            values->loaded_sp = source;
            result = (struct term){TERM_SUM, LOADED_SP, step->kind == STEP_ADD ? step->offset : 0};
        }
        values->registers[step->subject] = result;
    }
    if (steps->flow == FLOW_CALL)
        values->registers[REGISTER_LINK] = (struct term){TERM_UNKNOWN};
}

static bool is_frame_base(unsigned number)
{
    return number == REGISTER_SP || is_preserved(number);
}

static struct saved saved_at_return(struct term term, unsigned number, struct term cfa)
{
    if (term.kind == TERM_SUM && !term.offset && term.base != LOADED_SP)
        return term.base == number ? recipe_saved(SAVED_SAME, 0, 0)
                                   : recipe_saved(SAVED_IN_REGISTER, term.base, 0);
    struct saved at_cfa = recipe_saved(SAVED_AT_CFA, 0, (int64_t)term.offset - cfa.offset);
    if (term.kind == TERM_LOADED && term.base == cfa.base && at_cfa.how != SAVED_LOST)
        return at_cfa;
    return term.kind == TERM_LOADED && is_frame_base(term.base)
               ? recipe_saved(SAVED_AT_REGISTER, term.base, term.offset)
               : recipe_saved(SAVED_LOST, 0, 0);
}

static bool finish(struct recipe *recipe)
{
    recipe->inferred = true;
    recipe_classify(recipe);
    return recipe->saved[PRESERVED_PC].how != SAVED_LOST;
}

bool values_recipe_at_return(const struct values *values, unsigned through, struct recipe *recipe)
{
    struct term cfa = values->registers[REGISTER_SP];
    bool is_loaded = cfa.base == LOADED_SP;
    struct term origin = is_loaded ? values->loaded_sp : cfa;
    if (cfa.kind != TERM_SUM || !is_frame_base(origin.base) ||
        (cfa.base == REGISTER_SP && cfa.offset < 0))
        return false;
    *recipe = (struct recipe){.base = origin.base,
                              .indirect = is_loaded,
                              .offset = origin.offset,
                              .addend = is_loaded ? cfa.offset : 0};
    for (int i = 0; i < PRESERVED_COUNT; i++) {
        unsigned number = preserved_registers[i];
        recipe->saved[i] =
            saved_at_return(values->registers[i == PRESERVED_PC ? through : number], number, cfa);
    }
    return finish(recipe);
}

// A large frame may have its slots at the bottom, too far from the CFA.
static struct saved saved_in_slot(const struct recipe *recipe, int32_t offset)
{
    struct saved at_cfa = recipe_saved(SAVED_AT_CFA, 0, offset);
    return at_cfa.how == SAVED_LOST
               ? recipe_saved(SAVED_AT_REGISTER, recipe->base, (int64_t)recipe->offset + offset)
               : at_cfa;
}

static struct saved saved_since_entry(const struct values *values, const struct recipe *recipe,
                                      unsigned number)
{
    for (const struct stack_slot *slot = values->slots; slot < values->slots + values->slot_count;
         slot++)
        if (term_is_first(slot->content, number) && slot->place.base == REGISTER_SP)
            return saved_in_slot(recipe, slot->place.offset);
    if (number != REGISTER_LINK)
        return recipe_saved(
            term_is_first(values->registers[number], number) ? SAVED_SAME : SAVED_LOST, 0, 0);
    for (unsigned holder = REGISTER_COUNT; holder--;)
        if (term_is_first(values->registers[holder], number))
            return recipe_saved(SAVED_IN_REGISTER, holder, 0);
    return recipe_saved(SAVED_LOST, 0, 0);
}

static bool is_in_frame(const struct values *values, unsigned number)
{
    struct term term = values->registers[number];
    return term.kind == TERM_SUM && term.base == REGISTER_SP && term.offset <= 0 &&
           term.offset != INT32_MIN;
}

bool values_recipe_since_entry(const struct values *values, bool prefers_fp, struct recipe *recipe)
{
    unsigned base = REGISTER_SP;
    for (int i = PRESERVED_COUNT; i-- > PRESERVED_FP;)
        if (is_in_frame(values, preserved_registers[i]) &&
            (prefers_fp || !is_in_frame(values, REGISTER_SP)))
            base = preserved_registers[i];
    if (!is_in_frame(values, base))
        return false;
    *recipe = (struct recipe){.base = (uint8_t)base, .offset = -values->registers[base].offset};
    for (int i = 0; i < PRESERVED_COUNT; i++)
        recipe->saved[i] = saved_since_entry(
            values, recipe, i == PRESERVED_PC ? REGISTER_LINK : preserved_registers[i]);
    return finish(recipe);
}
