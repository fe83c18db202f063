// The commands that describe the experiments and the settings.
#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#include "base/sys.h"
#include "compat/gprofng/cells.h"
#include "compat/gprofng/commands.h"
#include "profile/histogram.h"

enum {
    MAX_COLUMNS = 4
};

// A small table with a rule under its headings.
struct grid {
    const char *alignments; // '<' or '>' for each column
    struct arena arena;
    VECTOR(const char *) cells; // row by row, from the headings on
};

static void grid_drop(struct grid *grid)
{
    arena_deinit(&grid->arena);
    VECTOR_FREE(&grid->cells);
}

static void add_row(struct grid *grid, const char *const *cells)
{
    for (size_t i = 0; grid->alignments[i]; i++)
        *VECTOR_ADD(&grid->cells) = cells[i];
}

static const char *number(struct grid *grid, uint64_t value)
{
    return arena_format(&grid->arena, "%" PRIu64, value);
}

static void print_grid(const struct study *study, const struct grid *grid)
{
    size_t count = strlen(grid->alignments), widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % count] = MAX(widths[i % count], strlen(grid->cells.items[i]));
    for (size_t first = 0; first < grid->cells.count; first += count) {
        SCOPED(text) line = {0};
        SCOPED(text) rule = {0};
        for (size_t i = 0; i < count; i++) {
            int width = grid->alignments[i] == '>' ? (int)widths[i]
                        : i + 1 < count            ? -(int)widths[i]
                                                   : 0;
            text_format(&line, "%s%*s", i ? " " : "", width, grid->cells.items[first + i]);
            text_add(&rule, i ? " " : "");
            text_repeat(&rule, '=', widths[i]);
        }
        study_print(study, "%s", line.chars);
        if (!first)
            study_print(study, "%s", rule.chars);
    }
}

static uint64_t pid_of(const struct profile *profile)
{
    return profile->processes.count ? profile->processes.items[0].pid : 0;
}

struct error *list_experiments(struct study *study, struct operands operands)
{
    (void)operands;
    if (study->may_take_newest)
        TRY(study_check_open(study));
    SCOPED(grid) grid = {"><><"};
    add_row(&grid, (const char *[]){"ID", "Sel", "PID", "Experiment"});
    for (size_t i = 0; i < study->experiments.count; i++) {
        const struct opened *opened = &study->experiments.items[i];
        add_row(&grid, (const char *[]){number(&grid, i + 1), "yes",
                                        number(&grid, pid_of(opened->whole)), opened->name});
    }
    print_grid(study, &grid);
    return NULL;
}

static struct error *count_numbers(const struct study *study, size_t index, size_t kind,
                                   uint64_t *count)
{
    *count = 0;
    if (kind == PICK_THREADS) {
        VECTOR_EACH(thread, &study->experiments.items[index].whole->threads)
            *count = MAX(*count, thread->number + UINT64_C(1));
        return NULL;
    }
    if (study->experiments.items[index].whole->facts.imported)
        return NULL;
    SCOPED(profile) *profile = profile_create();
    TRY(study_load_taped(study, index, true, false, profile));
    SCOPED(histogram) processors = histogram_of(profile, 1);
    for (size_t i = 0; i < processors.numbers.count; i++)
        *count += weights_any(&processors.weights, i);
    return NULL;
}

static struct error *list_picks(struct study *study, size_t kind)
{
    TRY(study_check_open(study));
    SCOPED(grid) grid = {"><>"};
    add_row(&grid, (const char *[]){"Exp", "Sel", "Total"});
    for (size_t i = 0; i < study->experiments.count; i++) {
        const struct pick *pick = &study->experiments.items[i].picks[kind];
        SCOPED(text) list = {0};
        ranges_describe(&list, &pick->numbers);
        uint64_t count;
        TRY(count_numbers(study, i, kind, &count));
        add_row(&grid,
                (const char *[]){number(&grid, i + 1),
                                 pick->is_set ? arena_string(&grid.arena, list.chars) : "all",
                                 number(&grid, count)});
    }
    print_grid(study, &grid);
    return NULL;
}

struct error *list_threads(struct study *study, struct operands operands)
{
    (void)operands;
    return list_picks(study, PICK_THREADS);
}

struct error *list_processors(struct study *study, struct operands operands)
{
    (void)operands;
    return list_picks(study, PICK_PROCESSORS);
}

static struct error *find_objects(struct study *study, struct grid *grid)
{
    static const char *const words[] = {"show", "API-only", "hide"};
    TRY(study_check_open(study));
    add_row(grid, (const char *[]){"Sel", "Load Object", "Index", "Path"});
    add_row(grid, (const char *[]){"show", "<Unknown>", "0", "<Unknown>"});
    SCOPED(map) seen = {0};
    VECTOR_EACH(opened, &study->experiments) {
        for (uint32_t i = 0; i < opened->whole->modules.count; i++) {
            const struct module *module = &opened->whole->modules.items[i];
            uint32_t fresh = (uint32_t)seen.count;
            if (map_intern_string(&seen, module->path, fresh) == fresh)
                add_row(grid, (const char *[]){words[study_visibility(study, module)],
                                               arena_format(&grid->arena, "<%s>", module->name),
                                               number(grid, sheet_module_number(i)), module->path});
        }
    }
    return NULL;
}

struct error *list_objects(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(grid) grid = {"<<<<"};
    TRY(find_objects(study, &grid));
    print_grid(study, &grid);
    return NULL;
}

struct error *show_objects(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(grid) grid = {"<<<<"};
    TRY(find_objects(study, &grid));
    for (size_t i = MAX_COLUMNS; i < grid.cells.count; i += MAX_COLUMNS)
        study_print(study, " %s (%s)", grid.cells.items[i + 1], grid.cells.items[i + 3]);
    study_skip_line(study);
    return NULL;
}

void facts_print_metrics(const struct study *study, struct metric_list *list, bool with_fields)
{
    SCOPED(text) fields = {0};
    VECTOR_EACH(field, &list->fields)
        for (size_t i = field->flavour && study_compares(study) ? study->experiments.count : 1;
             i--;)
            text_format(&fields, "%s%s", fields.length ? ":" : "", metrics_spell(list, field));
    if (with_fields)
        study_print(study, "Current metrics: %s", text_string(&fields));
    const char *sign = list->is_reversed ? "-" : "";
    study_print(study, "Current Sort Metric: %s%s ( %s%s )", sign, metrics_title(list, &list->sort),
                sign, metrics_spell(list, &list->sort));
}

struct error *list_metrics(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(metric_list) list = {0};
    TRY(study_find_metrics(study, &list));
    facts_print_metrics(study, &list, true);
    study_print(study, "Available metrics:");
    int width = metrics_title_width(&list);
    for (size_t i = 0; i < list.quantities.count; i++) {
        const struct quantity *quantity = &list.quantities.items[i];
        bool has_flavours = quantity->kind < QUANTITY_SIZE;
        for (enum flavour flavour = has_flavours; flavour <= 2U * has_flavours; flavour++) {
            struct field field = {i, flavour, metrics_forms(quantity)};
            study_print(study, "%*s: %s", width, metrics_title(&list, &field),
                        metrics_spell(&list, &field));
        }
    }
    study_skip_line(study);
    return NULL;
}

static const char *or_unknown(const char *text)
{
    return text ? text : "(unknown)";
}

static const char *start_of(struct study *study, const struct run_facts *facts)
{
    char text[64] = "(unknown)";
    time_t seconds = (time_t)(facts->started / NS_PER_SECOND);
    struct tm parts;
    if (facts->started && localtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%a %b %e %H:%M:%S %Y", &parts);
    return arena_string(&study->arena, text);
}

static void print_totals(struct sheet *sheet, bool of_counters)
{
    const char *heading = of_counters ? "  HW Counter Profiling" : "  Clock Profiling";
    for (size_t i = 0; i < sheet->metrics.quantities.count; i++) {
        const struct quantity *quantity = &sheet->metrics.quantities.items[i];
        if (quantity->kind >= QUANTITY_SIZE || (quantity->kind != QUANTITY_TIME) != of_counters)
            continue;
        if (heading)
            study_print(sheet->study, "%s", heading);
        heading = NULL;
        bool is_shown = false, is_time = metrics_forms(quantity) & FORM_TIME;
        VECTOR_EACH(field, &sheet->metrics.fields)
            is_shown |= field->quantity == i && field->forms;
        SCOPED(text) values = {0};
        SCOPED(text) cell = {0};
        struct field field = {i, FLAVOUR_EXCLUSIVE};
        for (size_t side = 0; side < sheet->sides; side++) {
            cells_format(&cell, sheet, &(struct cell_column){&field, quantity, side}, ROW_TOTAL,
                         is_time ? FORM_TIME : FORM_VALUE);
            text_format(&values, " [%s%s]",
                        sheet_value(sheet, ROW_TOTAL, &field, side) > 0 ? "*" : "", cell.chars);
        }
        study_print(sheet->study, "    [%c]%s - %s%s:%s", is_shown ? 'X' : ' ', quantity->title,
                    quantity->keyword, is_time ? " (Seconds)" : "", values.chars);
    }
}

struct error *show_overview(struct study *study, struct operands operands)
{
    (void)operands;
    SCOPED(sheet) sheet = {0};
    TRY(sheet_open(&sheet, study, SHEET_OF_FUNCTIONS));
    study_print(study, "Experiment(s):");
    double duration = 0;
    VECTOR_EACH(opened, &study->experiments) {
        const struct run_facts *facts = &opened->whole->facts;
        duration += (double)facts->wall / NS_PER_SECOND;
        study_skip_line(study);
        study_print(study, "Experiment      :%s", opened->name);
        study_print(study, "  Target        : '%s'", or_unknown(facts->command));
        study_print(study, "  Host          : %s", or_unknown(facts->host));
        study_print(study, "  Start Time    : %s", start_of(study, facts));
        study_print(study, "  Duration      : %.3f Seconds", (double)facts->wall / NS_PER_SECOND);
    }
    study_skip_line(study);
    study_print(study, "Metrics:");
    study_skip_line(study);
    study_print(study, "  Experiment Duration (Seconds): [%.3f]", duration);
    print_totals(&sheet, false);
    print_totals(&sheet, true);
    study_skip_line(study);
    study_print(study, "Notes: [X] marks the metrics that are shown, and * those that are not 0.");
    study_print(study, "       'metrics' chooses among them, and 'metric_list' gives their names.");
    return NULL;
}

static void print_notes(const struct study *study, const char *comments)
{
    enum {
        RULE_WIDTH = 60
    };
    study_print(study, "Notes:");
    SCOPED_FREE char *copy = string_copy(comments);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        study_print(study, "%s", line);
    SCOPED(text) rule = {0};
    text_repeat(&rule, '=', RULE_WIDTH);
    study_print(study, "%s", rule.chars);
}

static void print_sampling(const struct study *study, const struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    study_print(study, "Data collection parameters:");
    if (facts->requested_rate)
        study_print(study, "  Clock-profiling, interval = %.0f microsecs.",
                    1e6 / (double)facts->requested_rate);
    SCOPED(metric_list) list = {0};
    metrics_offer(&list, profile);
    VECTOR_EACH(quantity, &list.quantities) {
        if (quantity->kind == QUANTITY_CYCLES && quantity->seconds > 0)
            study_print(study, "  HW counter-profiling; %s, at a mean of %.0f MHz",
                        quantity->keyword, quantity->count / quantity->seconds / 1e6);
        else if (quantity->is_counter)
            study_print(study, "  HW counter-profiling; %s", quantity->keyword);
    }
    study_print(study, "  %" PRIu64 " samples; the total holds %.3f s that sampling took",
                facts->samples, (double)profile_special_total(profile, SITE_SONDE) / NS_PER_SECOND);
}

static void print_header(struct study *study, const struct opened *opened)
{
    const struct profile *profile = opened->whole;
    const struct run_facts *facts = &profile->facts;
    study_print(study, "Experiment: %s", opened->name);
    if (facts->comments)
        print_notes(study, facts->comments);
    study_print(study, "No errors");
    VECTOR_EACH(warning, &profile->warnings)
        study_print(study, "*** Collector Warning: %s", *warning);
    if (!profile->warnings.count)
        study_print(study, "No warnings");
    study_skip_line(study);
    study_print(study, "Target command: '%s'", or_unknown(facts->command));
    study_print(study, "Process pid %" PRIu64, pid_of(profile));
    study_print(study, "Current working directory: %s", or_unknown(facts->directory));
    study_print(study, "Collector version: `%s'", or_unknown(facts->version));
    study_print(study, "Host `%s'", or_unknown(facts->host));
    print_sampling(study, profile);
    study_skip_line(study);
    study_print(study, "Experiment started %s", start_of(study, facts));
    study_skip_line(study);
    double wall = (double)facts->wall / NS_PER_SECOND;
    if (facts->ended)
        study_print(study, "Experiment Ended: %.9f", wall);
    study_print(study, "Data Collection Duration: %.9f", wall);
}

struct error *show_header(struct study *study, struct operands operands)
{
    TRY(study_check_open(study));
    bool is_all = !operands.first || strcmp(operands.first, "all") == 0;
    char *end = "";
    size_t wanted = is_all ? 1 : strtoul(operands.first, &end, 10);
    if (*end || !wanted || wanted > study->experiments.count)
        return error_usage("there is no experiment number %s; experiment_list gives the numbers",
                           operands.first);
    for (size_t i = wanted - 1; i < (is_all ? study->experiments.count : wanted); i++) {
        if (i >= wanted)
            study_skip_line(study);
        print_header(study, &study->experiments.items[i]);
    }
    return NULL;
}
