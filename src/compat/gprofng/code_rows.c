#include "compat/gprofng/code_rows.h"

#include <inttypes.h>

#include "base/choices.h"

void code_rows_add_functions(struct sheet *sheet)
{
    VECTOR_EACH(opened, &sheet->study->experiments) {
        SCOPED(calltree) tree = calltree_by_function(opened->shown);
        SCOPED(weights) sums = calltree_sum(&tree, NULL, opened->shown->functions.count);
        for (uint32_t i = 0; i < opened->shown->functions.count; i++)
            if (weights_any(&sums, i) && !sheet_hides(sheet, i))
                sheet_add(sheet, sheet_function_row(sheet, CODE_GROUP, opened, i), opened, &sums,
                          i);
    }
}

// Whether it stands for something other than code, as <unsampled> and a hidden object do.
static bool is_stand_in(const struct site *site)
{
    return site->module == NONE || (!site->address && !site->source.file);
}

static const char *with_line(struct sheet *sheet, const char *place, struct source_line source)
{
    return arena_format(&sheet->arena, "%s, line %" PRIu32 " in \"%s\"", place, source.line,
                        string_base_name(source.file));
}

static void add_line(struct sheet *sheet, struct opened *opened, const struct weights *sums,
                     uint32_t key)
{
    const struct site *site = &opened->shown->sites.items[key];
    struct source_line source = site->source;
    uint64_t place = source.file ? function_key(string_base_name(source.file), source.line) : 0;
    uint32_t index = sheet_row(sheet, CODE_GROUP,
                               hash_pair(sheet_function_key(sheet, opened, site->function), place));
    struct row *row = &sheet->rows.items[index];
    if (!row->label) {
        const char *name = sheet_function_label(sheet, opened, site->function);
        *row = (struct row){source.file && source.line ? with_line(sheet, name, source)
                            : is_stand_in(site)
                                ? name
                                : arena_format(&sheet->arena,
                                               "<Function: %s, instructions without line numbers>",
                                               name),
                            row->weights, opened, site->function, site->address};
    }
    sheet_add(sheet, index, opened, sums, key);
}

void code_rows_add_lines(struct sheet *sheet)
{
    VECTOR_EACH(opened, &sheet->study->experiments) {
        const struct profile *profile = opened->shown;
        SCOPED_FREE uint32_t *keys = calltree_line_keys(profile);
        SCOPED(calltree) tree = calltree_by_key(profile, keys);
        SCOPED(weights) sums = calltree_sum(&tree, NULL, profile->sites.count);
        for (uint32_t key = 0; key < profile->sites.count; key++)
            if (weights_any(&sums, key) && !sheet_hides(sheet, profile->sites.items[key].function))
                add_line(sheet, opened, &sums, key);
    }
}

static int by_address(const void *left, const void *right, void *argument)
{
    const struct site *sites = argument;
    const struct site *a = &sites[*(const uint32_t *)left], *b = &sites[*(const uint32_t *)right];
    return a->module != b->module     ? COMPARE(a->module, b->module)
           : a->address != b->address ? COMPARE(a->address, b->address)
                                      : COMPARE(a->kind, b->kind);
}

static struct structure *structure_at(struct opened *opened, const struct site *site)
{
    return profile_module_has_file(opened->shown, site->module) && !is_stand_in(site)
               ? open_modules_get(&opened->modules, opened->shown, site->module)
               : NULL;
}

// A caller's address is the last byte of its call.
static uint64_t find_start(struct opened *opened, const struct site *site)
{
    struct structure *structure = structure_at(opened, site);
    const struct flow *flow = structure ? structure_flow(structure, site->address) : NULL;
    return flow && flow_block_at(flow, site->address) != NONE
               ? flow->operations.items[VECTOR_RANK(&flow->operations, address, site->address) - 1]
                     .address
               : site->address;
}

static void add_instruction(struct sheet *sheet, struct opened *opened, const struct weights *sums,
                            uint32_t key, uint64_t address)
{
    const struct site *site = &opened->shown->sites.items[key];
    const struct function *function = &opened->shown->functions.items[site->function];
    struct structure *structure = structure_at(opened, site);
    uint64_t offset = structure ? address - function->entry : 0;
    uint32_t index = sheet_row(
        sheet, CODE_GROUP, hash_pair(sheet_function_key(sheet, opened, site->function), offset));
    struct row *row = &sheet->rows.items[index];
    if (!row->label) {
        const char *label = sheet_function_label(sheet, opened, site->function);
        bool is_before = (int64_t)offset < 0; // as a cold part may be
        if (structure)
            label = arena_format(&sheet->arena, "%s %c 0x%08" PRIX64, label, is_before ? '-' : '+',
                                 is_before ? -offset : offset);
        struct source_line source =
            structure ? binary_line(structure->binary, address) : (struct source_line){0};
        *row = (struct row){source.file && source.line ? with_line(sheet, label, source) : label,
                            row->weights, opened, site->function, address};
    }
    sheet_add(sheet, index, opened, sums, key);
}

struct instruction_sums code_rows_sum_instructions(struct opened *opened)
{
    const struct profile *profile = opened->shown;
    const struct site *sites = profile->sites.items;
    size_t count = profile->sites.count;
    SCOPED_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_address, (void *)sites);
    struct instruction_sums sums = {.starts = NEW_ARRAY(uint64_t, count)};
    for (size_t i = 0; i < count; i++) {
        uint32_t site = order[i];
        sums.starts[site] = find_start(opened, &sites[site]);
        // Without a file there are no instructions, and a function is the least that is known.
        bool has_code = structure_at(opened, &sites[site]) != NULL;
        keys[site] = map_intern(&sums.keys, has_code ? sites[site].module : NONE,
                                has_code ? sums.starts[site] : sites[site].function, site);
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    sums.weights = calltree_sum(&tree, NULL, count);
    return sums;
}

void instruction_sums_drop(struct instruction_sums *sums)
{
    map_drop(&sums->keys);
    free(sums->starts);
    weights_drop(&sums->weights);
}

void code_rows_add_instructions(struct sheet *sheet)
{
    VECTOR_EACH(opened, &sheet->study->experiments) {
        SCOPED(instruction_sums) sums = code_rows_sum_instructions(opened);
        for (uint32_t key = 0; key < opened->shown->sites.count; key++)
            if (weights_any(&sums.weights, key) &&
                !sheet_hides(sheet, opened->shown->sites.items[key].function))
                add_instruction(sheet, opened, &sums.weights, key, sums.starts[key]);
    }
}

// Fortran's symbols, such as solve_, are looked up only where no name fits.
static bool row_is_named(const struct row *row, const char *name, enum name_fit fit)
{
    const char *symbol = row->opened && (fit == FIT_LOOSE || *name == '_')
                             ? sheet_symbol(row->opened, row->function)
                             : NULL;
    return names_fit(row->label, name, FIT_WHOLE) || (symbol && !strcmp(symbol, name)) ||
           (row->opened &&
            names_fit(row->opened->shown->functions.items[row->function].name, name, fit));
}

struct error *code_rows_match(const struct sheet *sheet, struct operands operands,
                              enum name_fit fit, uint32_t *row)
{
    SCOPED(row_list) found = {0};
    for (uint32_t i = 0; i < sheet->rows.count; i++)
        if (row_is_named(&sheet->rows.items[i], operands.first, fit))
            *VECTOR_ADD(&found.each) = i;
    size_t choice = operands.second ? strtoul(operands.second, NULL, 10) : found.each.count == 1;
    *row = choice && choice <= found.each.count ? found.each.items[choice - 1] : NONE;
    if (*row != NONE || !found.each.count)
        return NULL;
    SCOPED(text) listed = {0};
    for (size_t i = 0; i < found.each.count; i++) {
        const struct row *each = &sheet->rows.items[found.each.items[i]];
        const struct profile *profile = each->opened ? each->opened->shown : NULL;
        const struct function *function =
            profile ? &profile->functions.items[each->function] : NULL;
        const char *place = !function             ? NULL
                            : function->qualifier ? function->qualifier
                                                  : profile_module_name(profile, function->module);
        text_format(&listed, "%s%zu for %s%s%s", i ? ", " : "", i + 1, each->label,
                    place ? " in " : "", place ? place : "");
    }
    return error_usage("'%s' needs %s number after it: %s", operands.first,
                       operands.second ? "another" : "a", listed.chars);
}

struct error *code_rows_find(const struct sheet *sheet, struct operands operands, uint32_t *row)
{
    for (enum name_fit fit = 0; fit < FITS; fit++) {
        TRY(code_rows_match(sheet, operands, fit, row));
        if (*row != NONE)
            return NULL;
    }
    const char *name = operands.first;
    SCOPED(choices) names = {0};
    VECTOR_EACH(each, &sheet->rows)
        choices_add(&names, each->label);
    const char *nearest = choices_nearest(&names, name);
    return nearest ? error_failure("no function '%s' has any metrics; did you mean '%s'?", name,
                                   nearest)
                   : error_failure("no function '%s' has any metrics; 'functions' lists those "
                                   "that have",
                                   name);
}
