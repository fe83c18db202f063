#include "compat/gprofng/sheet.h"

#include <inttypes.h>

#include "output/shorten.h"

uint32_t sheet_row(struct sheet *sheet, uint32_t group, uint64_t key)
{
    uint32_t row = map_intern(&sheet->index, group, key, (uint32_t)sheet->rows.count);
    size_t size = sheet->sides * sheet->metrics.measured * 2 * sizeof(uint64_t);
    if (row == sheet->rows.count)
        *VECTOR_ADD(&sheet->rows) = (struct row){.weights = arena_alloc(&sheet->arena, size + 1)};
    return row;
}

static uint64_t *weights_of(const struct sheet *sheet, uint32_t row, size_t side, size_t quantity)
{
    return &sheet->rows.items[row].weights[(side * sheet->metrics.measured + quantity) * 2];
}

void sheet_add(struct sheet *sheet, uint32_t row, const struct opened *opened,
               const struct weights *weights, size_t place)
{
    size_t side = sheet->sides > 1 ? (size_t)(opened - sheet->study->experiments.items) : 0;
    for (size_t i = 0; i < weights->metric_count && i < opened->shown->metrics.count; i++) {
        uint32_t quantity = metrics_find(&sheet->metrics, &opened->shown->metrics.items[i]);
        if (quantity == NONE)
            continue;
        uint64_t *pair = weights_of(sheet, row, side, quantity);
        pair[0] += weights->self[place * weights->metric_count + i];
        pair[1] += weights->total[place * weights->metric_count + i];
    }
}

void sheet_open_bare(struct sheet *sheet, struct study *study)
{
    sheet->study = study;
    sheet->sides = study_compares(study) ? study->experiments.count : 1;
    sheet_row(sheet, NONE, 0);
    sheet->rows.items[ROW_TOTAL].label = study->names_modules ? "<Total> [<Total>]" : "<Total>";
}

struct error *sheet_open(struct sheet *sheet, struct study *study, enum sheet_kind kind)
{
    TRY(study_find_metrics(study, &sheet->metrics));
    TRY(study_load_shown(study, kind != SHEET_OF_PLACES));
    if (kind >= SHEET_OF_CALLS)
        metrics_restrict(&sheet->metrics,
                         kind == SHEET_OF_CALLS ? FLAVOUR_ATTRIBUTED : FLAVOUR_EXCLUSIVE);
    sheet_open_bare(sheet, study);
    VECTOR_EACH(opened, &study->experiments) {
        SCOPED(weights) whole = weights_create(opened->shown->metrics.count, 1);
        for (uint32_t i = 0; i < whole.metric_count; i++)
            whole.self[i] = whole.total[i] = profile_total(opened->shown, i);
        sheet_add(sheet, ROW_TOTAL, opened, &whole, 0);
    }
    return NULL;
}

bool sheet_hides(const struct sheet *sheet, uint32_t function)
{
    return function == SITE_SONDE && sheet->study->view_mode != MODE_EXPERT;
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
    return text ? function_key(text, hash) : hash;
}

uint64_t sheet_function_key(const struct sheet *sheet, const struct opened *opened,
                            uint32_t function)
{
    const struct profile *profile = opened->shown;
    const struct function *own = &profile->functions.items[function];
    const char *module = profile_module_name(profile, own->module);
    // The programs that are compared may have different names.
    const char *program = profile->processes.count ? profile->processes.items[0].name : NULL;
    bool is_program = sheet->sides > 1 && module && program && strcmp(module, program) == 0;
    return hash_more(hash_more(hash_more(0, own->name), is_program ? NULL : module),
                     own->qualifier);
}

// NULL if it has no code of its own in a file.
static struct binary *binary_of(struct opened *opened, uint32_t function)
{
    const struct function *own = &opened->shown->functions.items[function];
    return profile_module_has_file(opened->shown, own->module) && own->entry &&
                   !own->is_only_inlined
               ? open_modules_get(&opened->modules, opened->shown, own->module)->binary
               : NULL;
}

const char *sheet_symbol(struct opened *opened, uint32_t function)
{
    struct binary *binary = binary_of(opened, function);
    return binary
               ? binary_callee_symbol(binary, opened->shown->functions.items[function].entry, false)
               : NULL;
}

const char *sheet_function_label(struct sheet *sheet, struct opened *opened, uint32_t function)
{
    const struct study *study = sheet->study;
    const struct function *own = &opened->shown->functions.items[function];
    const char *symbol = study->name_form == NAME_MANGLED ? sheet_symbol(opened, function) : NULL;
    if (study->name_form == NAME_LONG && !study->names_modules)
        return own->name;
    SCOPED(text) label = {0};
    text_add(&label, symbol ? symbol : own->name);
    if (study->name_form == NAME_SHORT)
        shorten_drop_arguments(&label);
    if (study->names_modules && own->module != NONE)
        text_format(&label, " [<%s>]", profile_module_name(opened->shown, own->module));
    return arena_string(&sheet->arena, text_string(&label));
}

uint32_t sheet_function_row(struct sheet *sheet, uint32_t group, struct opened *opened,
                            uint32_t function)
{
    if (sheet_hides(sheet, function))
        return NONE;
    uint32_t index = sheet_row(sheet, group, sheet_function_key(sheet, opened, function));
    struct row *row = &sheet->rows.items[index];
    if (!row->label)
        *row = (struct row){
            sheet_function_label(sheet, opened, function),  row->weights, opened, function,
            opened->shown->functions.items[function].entry, true};
    return index;
}

uint64_t sheet_size(const struct row *row)
{
    struct binary *binary = row->has_size ? binary_of(row->opened, row->function) : NULL;
    struct piece piece = binary ? binary_piece(binary, row->address) : (struct piece){0};
    return piece.end - piece.start;
}

static uint32_t module_number_of(const struct row *row)
{
    return row->opened
               ? sheet_module_number(row->opened->shown->functions.items[row->function].module)
               : 1;
}

const char *sheet_address(struct sheet *sheet, uint32_t row)
{
    const struct row *own = &sheet->rows.items[row];
    return arena_format(&sheet->arena, "%" PRIu32 ":0x%08" PRIx64, module_number_of(own),
                        own->address);
}

double sheet_value(const struct sheet *sheet, uint32_t row, const struct field *field, size_t side)
{
    const struct quantity *quantity = &sheet->metrics.quantities.items[field->quantity];
    const struct row *own = &sheet->rows.items[row];
    size_t place = field->flavour != FLAVOUR_EXCLUSIVE;
    if (quantity->kind == QUANTITY_RATIO) {
        uint64_t below = weights_of(sheet, row, side, quantity->below)[place];
        return below ? (double)weights_of(sheet, row, side, quantity->above)[place] / (double)below
                     : 0;
    }
    return quantity->kind == QUANTITY_SIZE ? (double)sheet_size(own)
           : quantity->kind == QUANTITY_ADDRESS
               ? module_number_of(own) * 0x1p40 + (double)own->address
           : quantity->kind == QUANTITY_NAME
               ? 0
               : (double)weights_of(sheet, row, side, field->quantity)[place];
}

static int by_sort_field(const void *left, const void *right, void *argument)
{
    const struct sheet *sheet = argument;
    const struct field *field = &sheet->metrics.sort;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = 0;
    for (size_t side = 0; !order && side < sheet->sides; side++)
        order = COMPARE(sheet_value(sheet, b, field, side), sheet_value(sheet, a, field, side));
    if (sheet->metrics.quantities.items[field->quantity].kind == QUANTITY_ADDRESS)
        order = -order;
    order = order ? order : strverscmp(sheet->rows.items[a].label, sheet->rows.items[b].label);
    order = order ? order : COMPARE(a, b);
    return sheet->metrics.is_reversed ? -order : order;
}

void sheet_sort(const struct sheet *sheet, struct row_list *rows)
{
    if (rows->each.count > 1)
        qsort_r(rows->each.items, rows->each.count, sizeof *rows->each.items, by_sort_field,
                (void *)sheet);
}

struct row_list sheet_list(const struct sheet *sheet)
{
    struct row_list rows = {0};
    for (uint32_t row = ROW_TOTAL + 1; row < sheet->rows.count; row++)
        *VECTOR_ADD(&rows.each) = row;
    sheet_sort(sheet, &rows);
    (void)VECTOR_ADD(&rows.each);
    memmove(rows.each.items + 1, rows.each.items, (rows.each.count - 1) * sizeof *rows.each.items);
    rows.each.items[0] = ROW_TOTAL;
    if (sheet->study->limit && rows.each.count > sheet->study->limit)
        rows.each.count = sheet->study->limit;
    return rows;
}

void sheet_drop(struct sheet *sheet)
{
    metric_list_drop(&sheet->metrics);
    arena_deinit(&sheet->arena);
    VECTOR_FREE(&sheet->rows);
    map_drop(&sheet->index);
}
