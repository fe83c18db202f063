#include "base/choices.h"
#include "cli/cache_choice.h"
#include "cli/console.h"
#include "cli/query.h"
#include "profile/inspection.h"

static const struct view *const inspections[] = {&view_functions, &view_loops,  &view_blocks,
                                                 &view_asm,       &view_source, NULL};

static const struct option options[] = {
    QUERY_OPTIONS,
    [QUERY_FUNCTION] =
        {0, "--function", "NAME",
         "the subject of 'blocks', 'asm' and 'source', by its name or a unique part of it"},
    {0},
};

static struct error *find_view(const char *word, const struct view **view)
{
    const char *names[COUNT_OF(inspections) - 1];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = inspections[i]->name;
    size_t index = 0;
    struct error *error = choices_pick(names, COUNT_OF(names), "view", word, &index);
    *view = inspections[index];
    return error;
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    if (call->operand_count != 2)
        return error_usage(
            "inspect takes a view and one binary, as in 'sonde inspect loops ./app'");
    const struct view *view;
    TRY(find_view(call->operands[0], &view));
    enum query_format format;
    struct query query;
    TRY(query_read(&command_inspect, call, view, &format, &query));
    if (view != &view_functions && view != &view_loops && !query.function)
        return error_usage("'%s' shows one function; name it with --function", view->name);
    // Only compiled functions are listed or chosen, but a loop may belong to an inlined one.
    unsigned naming = view->naming;
    if (view != &view_loops || call->values[QUERY_NO_INLINE])
        naming &= ~(unsigned)NAMING_INLINED;

    SCOPED(profile) *profile = profile_create();
    TRY(experiments_read_sources(call, QUERY_SOURCE_MAP, QUERY_SOURCE_DIR, &profile->sources));
    TRY(cache_choose(profile));
    TRY(inspection_load(profile, call->operands[1], naming,
                        view != &view_functions && view != &view_source, console_progress));
    SCOPED(table) table = {0};
    TRY(view_run(view, profile, &query, &table));
    // With nothing to show, a missing disassembler is a failure and no remark.
    VECTOR_EACH(warning, &table.warnings)
        if (!table_rows(&table) && profile->has_gpu_code && view != &view_source &&
            strstr(*warning, "nvdisasm"))
            return error_failure("%s", *warning);
    query_print_table(&table, format);
    query_print_warnings(&table, format);
    return NULL;
}

const struct command command_inspect = {
    .name = "inspect",
    .operands = "VIEW [OPTIONS] BINARY",
    .summary = "show a binary's structure without running it",
    .description =
        "Prints one of report's views of code for a program, a shared library or an object file, "
        "without times: functions, loops, blocks, asm or source. CUDA's kernels are shown too, "
        "also those of a cubin or a fat binary.",
    .options = options,
    .examples =
        (const struct example[]){
            {"sonde inspect loops --sort flops ./app", "Which loops compute, and how wide."},
            {"sonde inspect asm --function solve ./app", "The instructions of solve."},
            {"sonde inspect asm --function scale@sm_90 ./app", "A CUDA kernel, for one GPU."},
            {0}},
    .views = inspections,
    .run = run,
};
