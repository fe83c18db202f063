#include "compat/gprofng/file_code.h"

#include "compat/gprofng/code_rows.h"

struct structure *file_code_structure(const struct file_code *code)
{
    struct opened *opened = code->opened;
    return profile_module_has_file(opened->shown, code->module)
               ? open_modules_get(&opened->modules, opened->shown, code->module)
               : NULL;
}

static int by_line(const void *left, const void *right)
{
    const struct listed_piece *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->piece.start, b->piece.start);
}

static void add_hosts(struct file_code *code, struct binary *binary)
{
    SCOPED(map) starts = {0};
    VECTOR_EACH(listed, &code->pieces)
        map_intern(&starts, 0, listed->piece.start, 0);
    VECTOR_EACH(site, &code->opened->shown->sites) {
        if (site->module != code->module || !site->source.file ||
            strcmp(site->source.file, code->file) != 0)
            continue;
        struct piece piece = binary_piece(binary, site->address);
        if (map_find(&starts, 0, piece.start) != NONE)
            continue;
        map_intern(&starts, 0, piece.start, 0);
        *VECTOR_ADD(&code->pieces) =
            (struct listed_piece){piece, binary_name(binary, piece.start), site->source.line};
    }
}

void file_code_list(struct file_code *code, bool with_hosts)
{
    struct structure *structure = file_code_structure(code);
    if (!structure)
        return;
    struct binary *binary = structure->binary;
    struct pieces all = {0};
    if (code->file)
        all = structure_list_pieces(binary);
    else
        *VECTOR_ADD(&all.list) = binary_piece(binary, code->entry);
    VECTOR_EACH(piece, &all.list) {
        struct source_line source = binary_entry_line(binary, piece->start);
        if (!code->file || (source.file && strcmp(source.file, code->file) == 0))
            *VECTOR_ADD(&code->pieces) =
                (struct listed_piece){*piece, binary_name(binary, piece->start), source.line};
    }
    VECTOR_FREE(&all.list);
    if (with_hosts && code->file)
        add_hosts(code, binary);
    VECTOR_SORT(&code->pieces, by_line);
}

static bool is_file_named(const char *path, const char *name)
{
    return path && string_ends_with(path, name) &&
           (!strcmp(path, name) || path[strlen(path) - strlen(name) - 1] == '/');
}

static bool find_file(struct file_code *code, const char *name)
{
    VECTOR_EACH(site, &code->opened->shown->sites) {
        if (is_file_named(site->source.file, name)) {
            *code = (struct file_code){code->opened, site->module, site->source.file};
            return true;
        }
    }
    return false;
}

static bool find_unsampled(struct file_code *code, const char *name, enum name_fit fit)
{
    for (code->module = 0; code->module < code->opened->shown->modules.count; code->module++) {
        struct structure *structure = file_code_structure(code);
        struct piece piece;
        for (size_t i = 0; structure && binary_symbol_piece(structure->binary, i, &piece); i++) {
            if (names_fit(binary_name(structure->binary, piece.start).function, name, fit)) {
                code->entry = piece.start;
                code->file = binary_entry_line(structure->binary, piece.start).file;
                return true;
            }
        }
    }
    return false;
}

static struct error *take_row(struct file_code *code, const struct row *row)
{
    const struct function *function =
        row->opened ? &row->opened->shown->functions.items[row->function] : NULL;
    if (!function ||
        (!function->source.file &&
         !(function->entry && profile_module_has_file(row->opened->shown, function->module))))
        return error_failure("%s has no code that can be listed; name another function",
                             row->label);
    *code =
        (struct file_code){row->opened, function->module, function->source.file, function->entry};
    return NULL;
}

struct error *file_code_find(struct file_code *code, const struct sheet *functions,
                             struct operands operands)
{
    for (enum name_fit fit = 0; fit < FITS; fit++) {
        uint32_t index;
        TRY(code_rows_match(functions, operands, fit, &index));
        if (index != NONE)
            return take_row(code, &functions->rows.items[index]);
    }
    const char *name = operands.first + (string_starts_with(operands.first, "./") ? 2 : 0);
    VECTOR_EACH(opened, &functions->study->experiments) {
        code->opened = opened;
        if (find_file(code, name) || find_unsampled(code, name, FIT_WHOLE) ||
            find_unsampled(code, name, FIT_LOOSE))
            return NULL;
    }
    return error_failure("there is no function or source file '%s' in the code; "
                         "'functions' and 'lines' list what was sampled",
                         operands.first);
}

void file_code_drop(struct file_code *code)
{
    VECTOR_FREE(&code->pieces);
}
