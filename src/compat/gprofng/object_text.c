#include "compat/gprofng/object_text.h"

#include <inttypes.h>

#include "compat/gprofng/annotated.h"
#include "compat/gprofng/code_rows.h"

static void list_functions(struct sheet *sheet, struct study *study)
{
    sheet_open_bare(sheet, study);
    code_rows_add_functions(sheet);
}

static int by_label(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->label, b->label);
    return order ? order : COMPARE(a->address, b->address);
}

struct error *object_list_functions(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(sheet) sheet = {0};
    list_functions(&sheet, study);
    vector_sort(sheet.rows.items + 1, sheet.rows.count - 1, sizeof *sheet.rows.items, by_label);
    study_skip_line(study);
    study_print(study, "Functions sorted in lexicographic order");
    study_skip_line(study);
    study_print(study, "Load Object: <%s>",
                profile_module_name(study->experiments.items[0].shown, 0));
    study_skip_line(study);
    study_print(study, "    Address                     Size        Name");
    study_skip_line(study);
    for (size_t i = ROW_TOTAL + 1; i < sheet.rows.count; i++) {
        const struct row *row = &sheet.rows.items[i];
        study_print(study, "  0x%016" PRIx64 "%18" PRIu64 "      %s", row->address, sheet_size(row),
                    row->label);
    }
    return NULL;
}

static struct error *print_file(struct study *study, struct file_code *code, bool with_instructions)
{
    SCOPED(sheet) sheet = {0};
    sheet_open_bare(&sheet, study);
    return annotated_print(&sheet, code, with_instructions);
}

static struct error *print_all(const struct sheet *functions, bool with_instructions)
{
    SCOPED(map) files = {0};
    struct opened *opened = functions->study->experiments.items;
    for (uint32_t i = ROW_TOTAL + 1; i < functions->rows.count; i++) {
        const struct function *function =
            &opened->shown->functions.items[functions->rows.items[i].function];
        const char *file = function->source.file;
        if (file ? map_intern_string(&files, file, i) != i : !with_instructions)
            continue;
        SCOPED(file_code) code = {opened, 0, file, function->entry};
        TRY(print_file(functions->study, &code, with_instructions));
    }
    return files.count || with_instructions
               ? NULL
               : error_failure(
                     "%s has no line information; compile it with -g, or use -disasm all -1",
                     opened->name);
}

static struct error *show(struct study *study, struct operands operands, bool with_instructions)
{
    SCOPED(sheet) functions = {0};
    list_functions(&functions, study);
    SCOPED(file_code) code = {0};
    bool is_all = strcmp(operands.first, "all") == 0;
    if (operands.second && strcmp(operands.second, "-1") == 0)
        operands.second = NULL;
    if (!is_all)
        TRY(file_code_find(&code, &functions, operands));
    if (with_instructions) {
        study_print(study, "Annotated disassembly");
        study_print(study, "---------------------------------------");
    }
    return is_all ? print_all(&functions, with_instructions)
                  : print_file(study, &code, with_instructions);
}

struct error *object_show_source(struct study *study, struct operands operands)
{
    return show(study, operands, false);
}

struct error *object_show_code(struct study *study, struct operands operands)
{
    return show(study, operands, true);
}
