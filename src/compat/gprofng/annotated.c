#include "compat/gprofng/annotated.h"

#include <inttypes.h>
#include <sys/param.h>

#include "binary/disassembly.h"
#include "compat/gprofng/code_rows.h"
#include "compat/gprofng/layout.h"
#include "profile/source_file.h"

enum {
    LINE_GROUP,
    INSTRUCTION_GROUP,
    MAX_HEAD = 8, // lines
    MAX_UNREAD_LINES = 1 << 20
};

struct page {
    struct sheet *sheet;
    struct file_code *code;
    struct source_file text;
    uint32_t last_line, printed;
    int digits;
    bool with_instructions;
    struct layout layout;
    double *hottest; // by column
};

static void page_drop(struct page *page)
{
    source_file_drop(&page->text);
    layout_drop(&page->layout);
    free(page->hottest);
}

// Another experiment may have been built elsewhere.
static bool is_listed_file(const struct page *page, const struct opened *opened, const char *path)
{
    const char *own = page->code->file;
    return path && own &&
           (opened == page->code->opened ? !strcmp(path, own)
                                         : !strcmp(string_base_name(path), string_base_name(own)));
}

static uint32_t line_row(struct page *page, uint32_t line)
{
    if (!page->text.place.path)
        page->last_line = MAX(page->last_line, MIN(line, MAX_UNREAD_LINES));
    return sheet_row(page->sheet, LINE_GROUP, line);
}

static void weigh_lines(struct page *page, const struct opened *opened)
{
    const struct profile *profile = opened->shown;
    SCOPED(map) firsts = {0};
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    uint32_t elsewhere = (uint32_t)profile->sites.count;
    for (uint32_t i = 0; i < profile->sites.count; i++) {
        struct source_line source = profile->sites.items[i].source;
        keys[i] = source.line && is_listed_file(page, opened, source.file)
                      ? map_intern(&firsts, 0, source.line, i)
                      : elsewhere;
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, elsewhere + (size_t)1);
    for (uint32_t i = 0; i < profile->sites.count; i++)
        if (keys[i] == i)
            sheet_add(page->sheet, line_row(page, profile->sites.items[i].source.line), opened,
                      &sums, i);
}

// Lines that have code show zeros, and the others nothing.
static void add_lines_with_code(struct page *page)
{
    VECTOR_EACH(listed, &page->code->pieces) {
        struct line_rows rows =
            line_table_rows(binary_units(file_code_structure(page->code)->binary),
                            listed->piece.start, listed->piece.end);
        for (struct line_row row; line_table_previous(&rows, &row);)
            if (is_listed_file(page, page->code->opened, row.source.file))
                line_row(page, row.source.line);
    }
}

// Instructions of another build meet by their places in their functions.
static uint32_t instruction_row(struct page *page, struct binary *binary, uint64_t address)
{
    struct code_name name = binary_name(binary, address);
    return sheet_row(
        page->sheet, INSTRUCTION_GROUP,
        function_key(name.function, hash_pair(binary_piece(binary, address).start - name.entry,
                                              address - name.entry)));
}

static void weigh_instructions(struct page *page, struct opened *opened)
{
    const struct profile *profile = opened->shown, *own = page->code->opened->shown;
    const char *module = profile_module_name(own, page->code->module);
    SCOPED(instruction_sums) sums = code_rows_sum_instructions(opened);
    SCOPED(map) names = {0};
    VECTOR_EACH(listed, &page->code->pieces)
        map_intern(&names, 0, function_key(listed->name.function, 0), 0);
    for (uint32_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        if (!weights_any(&sums.weights, i) || !profile_module_has_file(profile, site->module))
            continue;
        const struct function *function = &profile->functions.items[site->function];
        bool is_near = profile == own
                           ? site->module == page->code->module
                           : is_listed_file(page, opened, function->source.file) ||
                                 !strcmp(profile_module_name(profile, site->module), module);
        if (!is_near)
            continue;
        struct binary *binary = open_modules_get(&opened->modules, profile, site->module)->binary;
        if (map_find(&names, 0, function_key(binary_name(binary, sums.starts[i]).function, 0)) !=
            NONE)
            sheet_add(page->sheet, instruction_row(page, binary, sums.starts[i]), opened,
                      &sums.weights, i);
    }
}

static double value_at(const struct page *page, uint32_t row, size_t column)
{
    const struct cell_column *cells = &page->layout.columns.items[column].cells;
    return cells->quantity->kind == QUANTITY_RATIO
               ? 0
               : sheet_value(page->sheet, row, cells->field, cells->side);
}

static void find_hottest(struct page *page)
{
    page->hottest = NEW_ARRAY(double, page->layout.columns.count);
    for (size_t column = 0; column < page->layout.columns.count; column++)
        for (uint32_t row = ROW_TOTAL + 1; row < page->sheet->rows.count; row++)
            page->hottest[column] = MAX(page->hottest[column], value_at(page, row, column));
}

static void print_row(const struct page *page, uint32_t row, const char *text)
{
    const struct study *study = page->sheet->study;
    unsigned threshold = page->with_instructions ? study->code_threshold : study->source_threshold;
    bool is_hot = false;
    for (size_t column = 0; row != NONE && column < page->layout.columns.count; column++) {
        double value = value_at(page, row, column);
        is_hot |= value > 0 && value * 100 >= page->hottest[column] * threshold;
    }
    layout_print_row(&page->layout, row, is_hot ? '#' : ' ', text);
}

static void print_lines_up_to(struct page *page, uint32_t last)
{
    for (; page->printed < MIN(last, page->last_line); page->printed++) {
        uint32_t line = page->printed + 1;
        uint32_t row =
            page->with_instructions ? NONE : map_find(&page->sheet->index, LINE_GROUP, line);
        if (!page->text.place.path && row == NONE)
            continue;
        SCOPED(text) text = {0};
        text_format(&text, "%*" PRIu32 ". ", page->digits, line);
        text_add_without_tabs(
            &text, line <= page->text.lines.count ? page->text.lines.items[line - 1] : "");
        print_row(page, row, text.chars);
    }
}

static void print_function_line(const struct page *page, const struct listed_piece *listed)
{
    SCOPED_FREE char *text =
        string_format("%*s<Function: %s>", page->digits + 2, "", listed->name.function);
    print_row(page, NONE, text);
}

// A function's code starts at its brace, which may stand some lines below its name.
static uint32_t find_first_line(const struct page *page, const struct listed_piece *listed)
{
    SCOPED(text) name = {0};
    names_add_word(&name, listed->name.function);
    for (uint32_t line = listed->line; line > page->printed && line + MAX_HEAD > listed->line;
         line--)
        if (line <= page->text.lines.count &&
            strcasestr(page->text.lines.items[line - 1], text_string(&name)))
            return line;
    return listed->line;
}

// The innermost line of the listed file among an instruction's inlined calls, and the outermost.
static void find_lines(const struct page *page, struct binary *binary, uint64_t address,
                       uint32_t *inner, uint32_t *outer)
{
    *inner = *outer = 0;
    struct source_line source = binary_line(binary, address);
    for (const struct inlined_call *call = binary_inlined_call(binary, address);;
         call = call->outer) {
        if (is_listed_file(page, page->code->opened, source.file)) {
            *inner = *inner ? *inner : source.line;
            *outer = source.line;
        }
        if (!call)
            return;
        source = binary_call_line(binary, call);
    }
}

static void print_instructions(struct page *page, const struct listed_piece *listed)
{
    struct structure *structure = file_code_structure(page->code);
    const struct flow *flow = structure_flow(structure, listed->piece.start);
    bool has_begun = false;
    VECTOR_EACH(operation, &flow->operations) {
        if (!piece_holds(listed->piece, operation->address))
            continue;
        uint32_t inner, outer;
        find_lines(page, structure->binary, operation->address, &inner, &outer);
        print_lines_up_to(page, outer);
        if (!has_begun)
            print_function_line(page, listed);
        has_begun = true;
        SCOPED(text) text = {0};
        SCOPED_FREE char *line = inner ? string_format("%" PRIu32, inner) : string_copy("?");
        text_format(&text, "%*s[%*s] %8" PRIx64 ":  ", page->digits + 2, "", page->digits, line,
                    operation->address);
        disassembly_add(&text, structure, operation, SYNTAX_ATT);
        print_row(page, instruction_row(page, structure->binary, operation->address), text.chars);
    }
}

static void read_text(struct page *page)
{
    struct sheet *sheet = page->sheet;
    const struct profile *profile = page->code->opened->shown;
    const struct module *module = &profile->modules.items[page->code->module];
    const char *file = page->code->file;
    page->text =
        source_file_read(source_file_locate(profile, module, file, &sheet->arena), &sheet->arena);
    page->last_line = (uint32_t)page->text.lines.count;
    if (!page->text.place.path)
        study_warn(sheet->study,
                   arena_format(&sheet->arena,
                                "cannot read %s; say where it is with pathmap OLD NEW "
                                "or addpath DIR",
                                file));
    else if (page->text.place.is_newer)
        study_warn(sheet->study, arena_format(&sheet->arena, SOURCE_IS_NEWER, page->text.place.path,
                                              module->name));
}

static void print_heading(const struct page *page)
{
    const struct study *study = page->sheet->study;
    const struct file_code *code = page->code;
    const char *found = page->text.place.path;
    const char *module = profile_module_name(code->opened->shown, code->module);
    if (found && strcmp(found, code->file) != 0)
        study_print(study, "Source file: %s (found as %s)", code->file, found);
    else
        study_print(study, "Source file: %s", code->file ? code->file : "(unknown)");
    study_print(study, "Object file: %s", module);
    study_print(study, "Load Object: %s", module);
    study_skip_line(study);
    layout_print_heading(&page->layout);
}

static void weigh(struct page *page)
{
    if (!page->with_instructions)
        add_lines_with_code(page);
    VECTOR_EACH(opened, &page->sheet->study->experiments)
        if (page->sheet->metrics.measured && page->with_instructions)
            weigh_instructions(page, opened);
        else if (page->sheet->metrics.measured)
            weigh_lines(page, opened);
}

struct error *annotated_print(struct sheet *sheet, struct file_code *code, bool with_instructions)
{
    if (!code->file && !with_instructions)
        return error_failure(
            "that function has no line information; compile it with -g, or use disasm");
    file_code_list(code, with_instructions);
    struct structure *structure = file_code_structure(code);
    if (with_instructions && (!structure || !binary_is_decodable(structure->binary)))
        return error_failure("there are no instructions to show: %s",
                             structure && binary_problem(structure->binary)
                                 ? binary_problem(structure->binary)
                                 : "that code is in no file that Sonde can decode; use source");
    SCOPED(page) page = {sheet, code, .with_instructions = with_instructions};
    if (code->file)
        read_text(&page);
    weigh(&page);
    page.digits = snprintf(NULL, 0, "%" PRIu32, page.last_line);
    page.layout = layout_create(sheet, NULL, 0, true);
    find_hottest(&page);
    print_heading(&page);
    VECTOR_EACH(listed, &code->pieces) {
        if (with_instructions) {
            print_instructions(&page, listed);
        } else if (!listed->name.is_clone || listed->name.entry == listed->piece.start) {
            print_lines_up_to(&page, MAX(find_first_line(&page, listed), 1) - 1);
            print_function_line(&page, listed);
        }
    }
    print_lines_up_to(&page, page.last_line);
    return NULL;
}

static struct error *show(struct study *study, struct operands operands, bool with_instructions)
{
    SCOPED(sheet) functions = {0};
    SCOPED(sheet) sheet = {0};
    TRY(sheet_open(&functions, study, SHEET_OF_PLACES));
    TRY(sheet_open(&sheet, study, SHEET_OF_PLACES));
    code_rows_add_functions(&functions);
    SCOPED(file_code) code = {0};
    TRY(file_code_find(&code, &functions, operands));
    return annotated_print(&sheet, &code, with_instructions);
}

struct error *show_source(struct study *study, struct operands operands)
{
    return show(study, operands, false);
}

struct error *show_code(struct study *study, struct operands operands)
{
    return show(study, operands, true);
}
