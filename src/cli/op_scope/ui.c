// op_scope, which the script op_scope_ui runs on its experiments.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "cli/cache_choice.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/filters.h"
#include "cli/op_scope/programs.h"
#include "cli/op_scope/ui_options.h"
#include "cli/output_file.h"
#include "cli/view_command.h"
#include "compat/op_scope/across.h"
#include "compat/op_scope/location.h"
#include "compat/op_scope/routines.h"

enum {
    UNCUT_WIDTH = 1 << 20
};

static struct error *find_experiments(const struct invocation *call, struct file_list *experiments)
{
    for (char **name = call->operands; *name; name++) {
        size_t before = experiments->paths.count;
        if (access(*name, F_OK) && errno == ENOENT && **name == '/')
            return error_failure("the measurements in %s have gone; run op_scope_runner again, or "
                                 "give op_scope their new place",
                                 *name);
        if (!experiment_exists(*name))
            op_location_list(*name, experiments);
        if (experiments->paths.count > before)
            continue;
        TRY(experiment_check(*name));
        *VECTOR_ADD(&experiments->paths) = string_copy(*name);
    }
    if (experiments->paths.items)
        return NULL;
    return error_usage("no run to show; use the ./op_scope_ui that op_scope_runner leaves, or "
                       "write 'op_scope EXPERIMENT [OPTIONS]'");
}

static struct error *choose_caches(const char *directory)
{
    struct stat status;
    if (directory && (stat(directory, &status) || !S_ISDIR(status.st_mode)))
        return error_usage("-l cannot be '%s', which is no directory; name one that exists",
                           directory);
    cache_choose_places(
        (struct cache_places){directory ? directory : environment_option("OP_SCOPE_DISLOC"),
                              directory ? directory : environment_option("OP_SCOPE_EXE_DISLOC")});
    return NULL;
}

static struct error *capture(const struct file_list *experiments, int *status)
{
    SCOPED(text) names = {0};
    VECTOR_EACH(path, &experiments->paths) {
        struct invocation call = {.operands = (char *[]){*path, NULL}, .operand_count = 1};
        TRY(command_archive.run(&call, status));
        text_add_char(&names, ' ');
        text_add_shell_word(&names, string_base_name(*path));
    }
    console_say("copy %s to the other machine, and run there: op_scope%s",
                experiments->paths.count > 1 ? "those" : "that", text_string(&names));
    return NULL;
}

static struct error *load_sheet(struct op_sheet *sheet, const struct file_list *experiments,
                                unsigned naming)
{
    VECTOR_EACH(path, &experiments->paths) {
        struct op_run *run = VECTOR_ADD(&sheet->runs);
        *run = (struct op_run){*path, .profile = profile_create()};
        TRY(experiments_load(run->profile, path, 1, naming));
    }
    return op_sheet_arrange(sheet);
}

static struct error *check_column(const struct op_sheet *sheet, uint64_t number)
{
    if (number == UI_NO_COLUMN || number < sheet->columns.count)
        return NULL;
    return error_usage("there is no column %" PRIu64 ": the first is 0 and the last %zu; "
                       "--totals lists them",
                       number, sheet->columns.count - 1);
}

struct printer {
    struct terminal terminal;
    size_t pages;
};

static void print(struct printer *printer, const struct op_page *page)
{
    if (printer->pages++)
        putchar('\n');
    op_page_write(stdout, page, printer->terminal);
}

static struct error *print_pages(struct op_sheet *sheet, const struct op_column *only,
                                 const struct ui_request *request)
{
    const struct op_style *style = &request->style;
    TRY(op_routines_check_shifts(sheet, style));
    struct printer printer = {console_terminal()};
    printer.terminal.colour &= !request->has_no_colour;
    if (!isatty(STDOUT_FILENO)) // scripts need whole names
        printer.terminal.width = UNCUT_WIDTH;
    if (request->prints_totals) {
        SCOPED(op_page) page = {0};
        op_across_totals(&page, sheet, only, style);
        print(&printer, &page);
    }
    VECTOR_EACH(column, &sheet->columns) {
        bool starts_event = !column->number || column[-1].event != column->event;
        if (!request->prints_statistics || (only ? column != only : !starts_event))
            continue;
        SCOPED(op_page) page = {0};
        TRY(op_across_statistics(&page, column, request->across, style));
        print(&printer, &page);
    }
    VECTOR_EACH(column, &sheet->columns) {
        if (!request->prints_routines || (only && column != only))
            continue;
        SCOPED(op_page) page = {0};
        TRY(op_routines_build(&page, sheet, column, style));
        print(&printer, &page);
    }
    return NULL;
}

static struct error *show_columns(const struct file_list *experiments,
                                  const struct ui_request *request)
{
    SCOPED(op_sheet) sheet = {0};
    bool needs_names = request->prints_routines || request->prints_statistics;
    TRY(load_sheet(&sheet, experiments, needs_names ? OP_NAMING : NAMING_NONE));
    TRY(check_column(&sheet, request->column));
    const struct op_column *only =
        request->column == UI_NO_COLUMN ? NULL : &sheet.columns.items[request->column];
    TRY(print_pages(&sheet, only, request));
    fflush(stdout); // warnings come last, where they are seen
    VECTOR_EACH(warning, &sheet.warnings)
        console_warn(*warning);
    VECTOR_EACH(run, &sheet.runs)
        TRY(summary_check(run->profile));
    return NULL;
}

// A column, or else all of the first event, as a report or the viewer would select it.
struct selection {
    char *const *experiments;
    size_t count;
    char *metric;
    char *process, *thread; // NULL for all
};

static void selection_drop(struct selection *selection)
{
    free(selection->metric);
    free(selection->process);
    free(selection->thread);
}

static struct error *select_column(const struct file_list *experiments, uint64_t number,
                                   struct selection *selection)
{
    *selection = (struct selection){experiments->paths.items, experiments->paths.count};
    if (number == UI_NO_COLUMN) {
        SCOPED(op_legend) legend = {0};
        VECTOR_EACH(path, &experiments->paths)
            TRY(op_legend_read(&legend, *path));
        selection->metric = string_copy(legend.events.count ? legend.events.items->metric : "cpu");
        return NULL;
    }
    SCOPED(op_sheet) sheet = {0};
    TRY(load_sheet(&sheet, experiments, NAMING_NONE));
    TRY(check_column(&sheet, number));
    const struct op_column *column = &sheet.columns.items[number];
    const struct thread *thread = &column->run->profile->threads.items[column->thread];
    *selection = (struct selection){&experiments->paths.items[column->run - sheet.runs.items], 1,
                                    string_copy(column->event->metric),
                                    string_format("%" PRIu32, thread->process),
                                    string_format("%" PRIu32, thread->number)};
    return NULL;
}

static struct error *write_flopper(const struct selection *selection,
                                   const struct ui_request *request)
{
    SCOPED(profile) *profile = profile_create();
    if (selection->thread) {
        TRY(filters_add(&profile->filter, FILTER_PROCESS, selection->process));
        TRY(filters_add(&profile->filter, FILTER_THREAD, selection->thread));
    }
    TRY(experiments_load(profile, selection->experiments, selection->count,
                         view_flops.naming & ~(unsigned)NAMING_INLINED));
    SCOPED(table) table = {0};
    TRY(view_run(&view_flops, profile, &(struct query){.metric = selection->metric}, &table));
    TRY(summary_check(profile));
    VECTOR_EACH(path, &request->flopper_files) {
        FILE *stream;
        TRY(output_file_open(*path, true, &stream));
        render_csv(stream, &table);
        TRY(output_file_close(stream, *path));
        if (stream != stdout)
            console_say("wrote %s", *path);
    }
    VECTOR_EACH(warning, &table.warnings)
        console_warn(*warning);
    return NULL;
}

static struct error *open_viewer(const struct selection *selection, const struct invocation *call)
{
    SCOPED(text) place = {0};
    if (selection->thread || strcmp(selection->metric, "cpu") != 0) {
        text_add(&place, "#metric=");
        for (const char *at = selection->metric; *at; at++)
            text_format(&place, isalnum((unsigned char)*at) || strchr("-_", *at) ? "%c" : "%%%02X",
                        (unsigned char)*at);
    }
    if (selection->thread)
        text_format(&place, "&process=%s&thread=%s", selection->process, selection->thread);
    SCOPED(invocation) view = {.operands = (char **)selection->experiments,
                               .operand_count = selection->count};
    if (call->values[UI_PORT])
        command_give(&command_view, &view, "port", call->values[UI_PORT]);
    if (call->values[UI_NO_OPEN])
        command_give(&command_view, &view, "no-open", NULL);
    return view_command_run(&view, text_string(&place));
}

static struct error *run(const struct invocation *call, int *status)
{
    SCOPED(ui_request) request = {0};
    TRY(ui_options_read(call, &request));
    if (call->values[UI_VERSION]) {
        puts("sonde " SONDE_VERSION);
        return NULL;
    }
    SCOPED(file_list) experiments = {0};
    TRY(find_experiments(call, &experiments));
    TRY(choose_caches(call->values[UI_DERIVED]));
    if (request.captures)
        TRY(capture(&experiments, status));
    if (request.prints_routines || request.prints_totals || request.prints_statistics)
        TRY(show_columns(&experiments, &request));
    if (!request.opens_viewer && !request.flopper_files.count)
        return NULL;
    SCOPED(selection) selection = {0};
    TRY(select_column(&experiments, request.column, &selection));
    return request.opens_viewer ? open_viewer(&selection, call)
                                : write_flopper(&selection, &request);
}

const struct op_program op_program_ui = {
    {.name = "op_scope",
     .operands = "EXPERIMENT... [OPTIONS]\n       ./op_scope_ui [OPTIONS]",
     .description =
         "Shows what op_scope_runner measured: in the viewer, unless an option asks for something "
         "else. The script names the experiments itself; a directory that was OP_SCOPE_CTRLOC "
         "stands for all that are in it. A column is one event on one thread of one rank, and a "
         "count is 100 us of CPU time, or one bucket of events. Without -p or -c, the options that "
         "add to a printed column print all columns.",
     .options = ui_options,
     .examples =
         (const struct example[]){
             {"./op_scope_ui --totals", "Which columns there are."},
             {"./op_scope_ui -p 0 -b -i", "The first, down to its instructions."},
             {"./op_scope_ui --stats --percent", "How evenly the ranks share each routine."},
             {0}},
     .run = run},
    ui_options_parse};
