#include "views/excerpts.h"

#include "base/text.h"

enum {
    MAX_MISSING = 3, // warnings: inlined code may come from dozens of headers
};

const struct source_file *excerpts_open(struct excerpts *excerpts,
                                        const struct view_context *context, uint32_t function,
                                        const char *path)
{
    uint32_t number = map_intern_string(&excerpts->numbers, path, (uint32_t)excerpts->files.count);
    if (number < excerpts->files.count)
        return &excerpts->files.items[number];
    struct table *table = context->table;
    const struct profile *profile = context->profile;
    const struct module *module =
        &profile->modules.items[profile->functions.items[function].module];
    struct source_file *file = VECTOR_ADD(&excerpts->files);
    if (view_is_part(context) || profile->sources.is_withheld)
        return file;
    struct source_place place = source_file_locate(profile, module, path, &table->arena);
    // A baseline's source has usually been edited since, and only lines that are gone need it.
    if (context->series && context->series->is_baseline && (!place.path || place.is_newer))
        return file;
    *file = source_file_read(place, &table->arena);
    if (!file->place.path && ++excerpts->missing <= MAX_MISSING)
        *VECTOR_ADD(&table->warnings) = arena_format(
            &table->arena,
            "cannot read %s; say where it is with --source-map OLD=NEW or --source-dir DIR", path);
    else if (file->place.is_newer)
        *VECTOR_ADD(&table->warnings) =
            arena_format(&table->arena, SOURCE_IS_NEWER, file->place.path, module->name);
    return file;
}

// Its time does not show that a file was replaced by an older one, but its length may.
static void warn_of_shortness(struct table *table, const struct source_file *file)
{
    SCOPED(text) warning = {0};
    text_format(&warning,
                "%s ends before the function does, so it is not the file that was compiled",
                file->place.path);
    table_warn(table, warning.chars);
}

const char *excerpts_line(const struct view_context *context, const struct source_file *file,
                          uint32_t line)
{
    if (line > file->lines.count && file->place.path && !file->place.is_newer)
        warn_of_shortness(context->table, file);
    const char *at = line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
    if (!at || !context->query->for_people)
        return at;
    SCOPED(text) expanded = {0};
    text_add_without_tabs(&expanded, at);
    return arena_string(&context->table->arena, text_string(&expanded));
}

void excerpts_drop(struct excerpts *excerpts)
{
    VECTOR_EACH(file, &excerpts->files)
        source_file_drop(file);
    VECTOR_FREE(&excerpts->files);
    map_drop(&excerpts->numbers);
}
