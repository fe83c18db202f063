#include "compat/op_scope/routines.h"

#include <inttypes.h>

#include "base/choices.h"

// The view `blocks` or `asm` of all the routines at once, with each one's rows chained.
struct code_rows {
    struct table table;
    size_t *first, *next; // by function, and by row; a chain ends with SIZE_MAX
    size_t address, weight, file, line;
};

struct builder {
    struct op_page *page;
    const struct op_column *column;
    const struct op_style *style;
    const struct profile *profile; // of the column's thread
    struct query query;
    struct series series;
    struct code_rows blocks, instructions;
};

static void code_rows_drop(struct code_rows *rows)
{
    table_drop(&rows->table);
    free(rows->first);
    free(rows->next);
}

static void builder_drop(struct builder *builder)
{
    series_drop(&builder->series);
    code_rows_drop(&builder->blocks);
    code_rows_drop(&builder->instructions);
}

static bool lists_code(const struct op_style *style)
{
    return style->with_blocks || style->with_instructions;
}

static bool has_addresses(const struct op_style *style)
{
    return lists_code(style) || style->shift_count;
}

static bool is_named(const struct function *function, const char *name)
{
    size_t length = strlen(name);
    return strncmp(function->name, name, length) == 0 &&
           (!function->name[length] || function->name[length] == '(');
}

struct error *op_routines_check_shifts(const struct op_sheet *sheet, const struct op_style *style)
{
    for (const struct op_shift *shift = style->shifts; shift < style->shifts + style->shift_count;
         shift++) {
        SCOPED(choices) names = {0};
        bool is_known = false;
        VECTOR_EACH(run, &sheet->runs) {
            VECTOR_EACH(function, &run->profile->functions) {
                choices_add(&names, function->name);
                is_known |= is_named(function, shift->routine);
            }
        }
        if (is_known)
            continue;
        const char *nearest = choices_nearest(&names, shift->routine);
        return nearest ? error_usage("-o names '%s', which is no routine with samples; did you "
                                     "mean '%s'?",
                                     shift->routine, nearest)
                       : error_usage("-o names '%s', which is no routine with samples; -p lists "
                                     "those there are",
                                     shift->routine);
    }
    return NULL;
}

static uint32_t function_of(const struct table *table, size_t row)
{
    return table_cell(table, row, table_column(table, "function"))->item - 1;
}

static struct error *find_code(struct builder *builder, struct op_sheet *sheet,
                               const struct view *view, struct code_rows *rows)
{
    struct table *table = &rows->table;
    TRY(view_build(view, builder->profile, &builder->query, &builder->series, table));
    VECTOR_EACH(warning, &table->warnings)
        op_sheet_warn(sheet, *warning);
    size_t functions = builder->profile->functions.count;
    rows->first = memset(NEW_ARRAY(size_t, functions), 0xff, functions * sizeof(size_t));
    rows->next = NEW_ARRAY(size_t, table_rows(table));
    for (size_t row = table_rows(table); row--;) {
        size_t *first = &rows->first[function_of(table, row)];
        rows->next[row] = *first;
        *first = row;
    }
    rows->address = table_column(table, "address");
    rows->weight = op_page_find_metric(table, builder->column, ".self");
    rows->file = table_column(table, "file");
    rows->line = table_column(table, "line");
    return NULL;
}

static uint64_t address_of(const struct code_rows *rows, size_t row)
{
    return strtoull(table_cell(&rows->table, row, rows->address)->text, NULL, 16);
}

static struct value describe_address(struct table *table, uint64_t address, const char *plus)
{
    bool is_negative = (int64_t)address < 0;
    return value_text(arena_format(&table->arena, "%s0x%" PRIx64, is_negative ? "-" : plus,
                                   is_negative ? -address : address));
}

static uint64_t shift_of(const struct op_style *style, const struct function *function)
{
    for (size_t i = style->shift_count; i--;)
        if (is_named(function, style->shifts[i].routine))
            return style->shifts[i].offset;
    return 0;
}

// A jump within the routine ends with a bare address; one that leaves it, with a name.
static const char *shift_jump(struct table *table, const char *code, uint64_t shift)
{
    const char *target = strrchr(code, ' ');
    bool is_jump = *code == 'j' || string_starts_with(code, "loop");
    if (!shift || !is_jump || !target || !string_starts_with(++target, "0x"))
        return code;
    uint64_t address = strtoull(target, NULL, 16) + shift;
    return arena_format(&table->arena, "%.*s%s", (int)(target - code), code,
                        describe_address(table, address, "").text);
}

// `function` is NULL in a row that has no address.
static void start_row(const struct builder *builder, uint64_t weight,
                      const struct function *function, uint64_t address)
{
    const struct op_style *style = builder->style;
    struct table *table = &builder->page->table;
    op_page_add_count(builder->page, style, builder->column, weight,
                      op_column_weight(builder->column));
    if (!has_addresses(style))
        return;
    uint64_t shift = function ? shift_of(style, function) : 0;
    table_add(table, function ? describe_address(table, address + shift, "") : value_text(NULL));
    table_add(table, function ? describe_address(table, address - function->entry + shift, "+")
                              : value_text(NULL));
}

static void add_code_row(const struct builder *builder, const struct function *function,
                         const struct code_rows *rows, size_t row, const char *text)
{
    struct table *table = &builder->page->table;
    start_row(builder, table_cell(&rows->table, row, rows->weight)->integer, function,
              address_of(rows, row));
    const char *file = table_cell(&rows->table, row, rows->file)->text;
    uint64_t line = table_cell(&rows->table, row, rows->line)->integer;
    table_add(table, value_text(text));
    table_add(table, value_text(file && line ? arena_format(&table->arena, "%s:%" PRIu64,
                                                            string_base_name(file), line)
                                             : NULL));
}

static void add_block(const struct builder *builder, const struct function *function, size_t row)
{
    const struct table *blocks = &builder->blocks.table;
    uint64_t count = table_cell(blocks, row, table_column(blocks, "instructions"))->integer;
    add_code_row(builder, function, &builder->blocks, row,
                 arena_format(&builder->page->table.arena, "  block of %" PRIu64 " instruction%s",
                              count, string_plural(count)));
}

static void add_instruction(const struct builder *builder, const struct function *function,
                            size_t row)
{
    const struct table *view = &builder->instructions.table;
    struct table *table = &builder->page->table;
    const char *code = shift_jump(table, table_cell(view, row, table_column(view, "text"))->text,
                                  shift_of(builder->style, function));
    add_code_row(
        builder, function, &builder->instructions, row,
        arena_format(&table->arena, "%s%s", builder->style->with_blocks ? "    " : "  ", code));
}

// Both views have their rows in the order of the code.
static void add_code(const struct builder *builder, uint32_t index)
{
    const struct function *function = &builder->profile->functions.items[index];
    const struct code_rows *blocks = &builder->blocks, *instructions = &builder->instructions;
    size_t block = blocks->first ? blocks->first[index] : SIZE_MAX,
           instruction = instructions->first ? instructions->first[index] : SIZE_MAX;
    while (block != SIZE_MAX || instruction != SIZE_MAX) {
        if (block != SIZE_MAX &&
            (instruction == SIZE_MAX ||
             address_of(blocks, block) == address_of(instructions, instruction))) {
            add_block(builder, function, block);
            block = blocks->next[block];
        } else {
            add_instruction(builder, function, instruction);
            instruction = instructions->next[instruction];
        }
    }
}

static struct error *add_routines(struct builder *builder, struct op_sheet *sheet)
{
    const struct profile *profile = builder->profile;
    SCOPED(table) functions = {0};
    TRY(view_build(&view_functions, profile, &builder->query, NULL, &functions));
    size_t self = op_page_find_metric(&functions, builder->column, ".self"), count = 0;
    bool *has_code = builder->series.subject = NEW_ARRAY(bool, profile->functions.count);
    for (; count < table_rows(&functions) && table_cell(&functions, count, self)->integer;
         count++) {
        uint32_t index = function_of(&functions, count);
        has_code[index] = profile_module_has_file(profile, profile->functions.items[index].module);
    }
    if (builder->style->with_blocks)
        TRY(find_code(builder, sheet, &view_blocks, &builder->blocks));
    if (builder->style->with_instructions)
        TRY(find_code(builder, sheet, &view_asm, &builder->instructions));
    for (size_t row = 0; row < count; row++) {
        uint32_t index = function_of(&functions, row);
        const struct function *function = &profile->functions.items[index];
        start_row(builder, table_cell(&functions, row, self)->integer,
                  has_code[index] ? function : NULL, function->entry);
        op_page_add_routine(builder->page, &functions, row);
        add_code(builder, index);
    }
    return NULL;
}

static void add_header(struct op_page *page, const struct op_column *column,
                       const struct op_style *style)
{
    const struct profile *profile = column->run->profile;
    const struct thread *thread = &profile->threads.items[column->thread];
    const struct process *process = &profile->processes.items[thread->process];
    op_page_add_fact(page, "Column", arena_format(&page->table.arena, "%zu", column->number));
    op_page_add_fact(page, "Program", process->name);
    op_page_add_fact(page, "Host", process->host);
    op_page_add_fact(page, "Processor", op_page_processor(page, column, style));
    op_page_add_fact(page, "Thread", arena_format(&page->table.arena, "%" PRIu32, thread->number));
    op_page_add_event(page, column);
}

struct error *op_routines_build(struct op_page *page, struct op_sheet *sheet,
                                const struct op_column *column, const struct op_style *style)
{
    page->table = table_create("routines");
    add_header(page, column, style);
    op_page_add_count_columns(page, style);
    if (has_addresses(style)) {
        op_page_add_column(page, "Address", COLUMN_RIGID)->sparse = true;
        op_page_add_column(page, "Offset", COLUMN_RIGID)->sparse = true;
    }
    op_page_add_column(page, "Routine", lists_code(style) ? COLUMN_CODE : COLUMN_FUNCTION);
    op_page_add_column(page, "Module", COLUMN_PATH)->sparse = true;
    SCOPED(parts) parts = op_column_part(column);
    SCOPED(builder) builder = {
        page, column, style, parts_take(&parts, 0),
        (struct query){.metric = column->event->metric, .blocks = style->blocks}};
    start_row(&builder, op_column_weight(column), NULL, 0);
    table_add(&page->table, value_text("Total"));
    table_add(&page->table, value_text(NULL));
    return builder.profile && op_column_weight(column) ? add_routines(&builder, sheet) : NULL;
}
