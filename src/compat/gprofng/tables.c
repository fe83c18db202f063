// The tables and summaries of functions, lines and instructions.
#include "compat/gprofng/code_rows.h"
#include "compat/gprofng/printing.h"

typedef void filler(struct sheet *sheet);

static struct error *open_and_fill(struct sheet *sheet, struct study *study, filler *fill)
{
    TRY(sheet_open(sheet, study,
                   fill == code_rows_add_functions ? SHEET_OF_FUNCTIONS : SHEET_OF_PLACES));
    fill(sheet);
    return NULL;
}

static struct error *show_table(struct study *study, filler *fill, const char *subject)
{
    SCOPED(sheet) sheet = {0};
    TRY(open_and_fill(&sheet, study, fill));
    printing_table(&sheet, subject);
    return NULL;
}

static struct error *show_summaries(struct study *study, filler *fill, const char *subject)
{
    SCOPED(sheet) sheet = {0};
    TRY(open_and_fill(&sheet, study, fill));
    study_print(study, "%s", printing_title(&sheet, subject));
    SCOPED(row_list) rows = sheet_list(&sheet);
    VECTOR_EACH(row, &rows.each) {
        study_skip_line(study);
        printing_summary(&sheet, *row);
    }
    return NULL;
}

struct error *show_functions(struct study *study, struct operands operands)
{
    (void)operands;
    return show_table(study, code_rows_add_functions, "Functions");
}

struct error *show_lines(struct study *study, struct operands operands)
{
    (void)operands;
    return show_table(study, code_rows_add_lines, "Lines");
}

struct error *show_instructions(struct study *study, struct operands operands)
{
    (void)operands;
    return show_table(study, code_rows_add_instructions, "PCs");
}

struct error *show_function_summaries(struct study *study, struct operands operands)
{
    (void)operands;
    return show_summaries(study, code_rows_add_functions, "Functions");
}

struct error *show_line_summaries(struct study *study, struct operands operands)
{
    (void)operands;
    return show_summaries(study, code_rows_add_lines, "Objects");
}

struct error *show_instruction_summaries(struct study *study, struct operands operands)
{
    (void)operands;
    return show_summaries(study, code_rows_add_instructions, "Objects");
}

struct error *show_function_summary(struct study *study, struct operands operands)
{
    SCOPED(sheet) sheet = {0};
    TRY(open_and_fill(&sheet, study, code_rows_add_functions));
    uint32_t row;
    TRY(code_rows_find(&sheet, operands, &row));
    printing_summary(&sheet, row);
    return NULL;
}
