#include "findings/hot_code.h"

#include "binary/disassembly.h"
#include "binary/optimization.h"
#include "findings/libraries.h"

struct study {
    struct inquiry *inquiry;
    struct hot_code *code;
    struct map loops; // by module and header
    struct text text;
};

static void study_drop(struct study *study)
{
    map_drop(&study->loops);
    text_drop(&study->text);
}

// Valid until the next call.
static const char *spell(struct study *study, const struct structure *structure,
                         const struct operation *operation)
{
    text_truncate(&study->text, 0);
    disassembly_add(&study->text, structure, operation, SYNTAX_ATT);
    return text_string(&study->text);
}

static enum stall stall_of(const struct operation *operation, const char *text)
{
    if (memmem(text, strcspn(text, " \t"), "div", strlen("div")) && !operation->effort.flops &&
        *text != 'f' && *text != 'v' && *text != 'x')
        return STALL_DIVISION;
    return string_starts_with(text, "lock") ||
                   (string_starts_with(text, "xchg") && strchr(text, '('))
               ? STALL_ATOMIC
               : STALL_NONE;
}

// The program's own place for a line in `call`, which may be NULL. No function if there is none.
static struct place own_place(const struct study *study, const struct structure *structure,
                              const struct site *site, const struct inlined_call *call,
                              struct source_line source)
{
    for (; call && libraries_is_header(source.file); call = call->outer)
        source = binary_call_line(structure->binary, call);
    if (!source.file || !source.line || libraries_is_header(source.file))
        return (struct place){0};
    source.file = arena_string(study->inquiry->arena, source.file);
    // Clang inlines the body of an OpenMP construct into a wrapper, which is named after it.
    return (struct place){call && !string_starts_with(call->callee.function, ".omp_outlined")
                              ? arena_string(study->inquiry->arena, call->callee.function)
                              : study->inquiry->profile->functions.items[site->function].name,
                          source};
}

static void find_stall(struct study *study, const struct structure *structure,
                       const struct block *block, const struct site *site, struct hot_site *hot)
{
    const struct operation *first = &structure->flow.operations.items[block->first];
    for (const struct operation *each = first; each < first + block->count; each++) {
        if (each->address != site->address && each->address + each->length != site->address)
            continue;
        hot->stall = stall_of(each, spell(study, structure, each));
        if (hot->stall) {
            hot->stalled_at = own_place(study, structure, site,
                                        binary_inlined_call(structure->binary, each->address),
                                        binary_line(structure->binary, each->address));
            return;
        }
    }
}

static bool walks_memory(struct study *study, const struct structure *structure, uint32_t loop)
{
    VECTOR_EACH(block, &structure->flow.blocks) {
        for (uint32_t i = 0; block->loop == loop && i < block->count; i++) {
            const struct operation *operation = &structure->flow.operations.items[block->first + i];
            const char *text = operation->effort.loads ? spell(study, structure, operation) : NULL;
            if (text && !strstr(text, "(%rip)") && !strstr(text, "(%rsp)") && !strstr(text, "[sp"))
                return true;
        }
    }
    return false;
}

static uint32_t intern_loop(struct study *study, const struct structure *structure,
                            const struct site *site, uint32_t loop)
{
    const struct flow *flow = &structure->flow;
    uint32_t fresh = (uint32_t)study->code->loops.count;
    uint32_t index = map_intern(&study->loops, site->module,
                                flow->blocks.items[flow->loops.items[loop].header].address, fresh);
    if (index != fresh)
        return index;
    *VECTOR_ADD(&study->code->loops) = (struct hot_loop){
        own_place(study, structure, site, structure_loop_owner(structure, loop),
                  structure_loop_line(structure, loop)),
        structure_count_loop(structure, loop), walks_memory(study, structure, loop)};
    return index;
}

// For x86-64 code without debug information: it keeps its variables in its frame, although the
// registers that an optimizer would fill first are free.
static bool looks_unoptimized(struct study *study, const struct structure *structure)
{
    size_t in_frame = 0, count = structure->flow.operations.count;
    bool has_frame = false;
    for (size_t i = 0; i < count; i++) {
        const struct operation *operation = &structure->flow.operations.items[i];
        const char *text = spell(study, structure, operation);
        const char *from = strstr(text, "%rsp,");
        has_frame |= i <= 2 && from && strstr(from, "%rbp");
        if ((i > 2 && !has_frame) || strstr(text, "%r14") || strstr(text, "%xmm8") ||
            strstr(text, "%ymm") || (string_starts_with(text, "nop") && operation->length > 1))
            return false;
        in_frame += strstr(text, "(%rbp)") != NULL;
    }
    return has_frame && 4 * in_frame >= count;
}

// The sites come in order of address, so that each function is decoded once.
static void study_sites(struct study *study, const struct site *const *sites, size_t count)
{
    const struct profile *profile = study->inquiry->profile;
    bool is_unoptimized = false;
    for (size_t i = 0; i < count; i++) {
        const struct site *site = sites[i];
        struct structure *structure =
            open_modules_get(&study->inquiry->open, profile, site->module);
        const struct flow *flow = structure_nest(structure, site->address);
        if (!i || site->function != sites[i - 1]->function)
            is_unoptimized =
                profile->functions.items[site->function].source.file
                    ? optimization_is_off(binary_units(structure->binary), site->address)
                    : looks_unoptimized(study, structure);
        struct hot_site *hot = &study->code->sites[site - profile->sites.items];
        hot->is_unoptimized = is_unoptimized;
        uint32_t index = flow_block_at(flow, site->address);
        if (index == NONE)
            continue;
        const struct block *block = &flow->blocks.items[index];
        find_stall(study, structure, block, site, hot);
        hot->loop = block->loop == NONE ? NONE : intern_loop(study, structure, site, block->loop);
    }
}

static uint32_t choose_code(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return charges_function(charges, charges->settings[node].code);
}

static int by_address(const void *left, const void *right)
{
    const struct site *a = *(const struct site *const *)left,
                      *b = *(const struct site *const *)right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

// Unoptimized C++ spreads its time over many small functions, and those count together.
static bool *find_hot_functions(const struct inquiry *inquiry)
{
    bool *is_hot = NEW_ARRAY(bool, inquiry->profile->functions.count + 1);
    SCOPED(charge_list) all = charges_sum(&inquiry->charges, CHARGES_USER, choose_code, NULL);
    VECTOR_EACH(charge, &all.each)
        is_hot[charge->key] = inquiry_wall_of(inquiry, *charge) >= inquiry->wall / 200;
    return is_hot;
}

struct hot_code hot_code_study(struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->profile;
    struct hot_code code = {NEW_ARRAY(struct hot_site, profile->sites.count + 1)};
    SCOPED_FREE bool *is_hot = find_hot_functions(inquiry);
    SCOPED_FREE bool *runs = NEW_ARRAY(bool, profile->sites.count + 1);
    VECTOR_EACH(cost, &inquiry->charges.sums.each)
        if (inquiry->charges.settings[cost->node].code != NONE)
            runs[inquiry->charges.settings[cost->node].code] = true;
    VECTOR(const struct site *) sites = {0};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        code.sites[i].loop = NONE;
        if (runs[i] && is_hot[site->function] && profile_module_has_file(profile, site->module))
            *VECTOR_ADD(&sites) = site;
    }
    VECTOR_SORT(&sites, by_address);
    SCOPED(study) study = {inquiry, &code};
    study_sites(&study, sites.items, sites.count);
    VECTOR_FREE(&sites);
    return code;
}

void hot_code_drop(struct hot_code *code)
{
    free(code->sites);
    VECTOR_FREE(&code->loops);
}
