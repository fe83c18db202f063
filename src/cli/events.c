#include <inttypes.h>

#include "base/choices.h"
#include "cli/console.h"
#include "cli/query.h"
#include "events/names.h"
#include "events/native.h"
#include "events/tracepoints.h"
#include "events/watchpoints.h"
#include "record/event_trial.h"

enum {
    FORMAT,
    ALL
};

static const struct option options[] = {
    [FORMAT] = {0, "--format", "FORMAT", "text, csv or json", WORDS_OF(query_formats)},
    [ALL] = {'a', "--all", NULL, "also list the events that do not work here, with the reason"},
    {0},
};

enum {
    EVENT,
    KIND,
    AVAILABLE,
    MODES,
    MEANING,
    ENCODING,
    DESCRIPTION,
    REASON,
    COLUMNS
};

struct survey {
    struct table table;
    struct event_means means;
    bool shows_all, for_people;
    size_t missing;
    // Closing a tracepoint takes the kernel tens of milliseconds, and there are thousands. So one
    // is tried for those of system calls, and one for the others.
    struct verdict {
        bool is_known;
        uint64_t traits;
        const char *reason;
    } tracepoints[2];
};

static const char *describe_encoding(struct arena *arena, const struct event_spec *spec)
{
    SCOPED(text) text = {0};
    for (const struct event_code *code = spec->units; code < spec->units + spec->unit_count;
         code++) {
        text_format(&text, "%stype=%" PRIu64 ",config=0x%" PRIx64, text.length ? " " : "",
                    code->type, code->config);
        if (code->config1)
            text_format(&text, ",config1=0x%" PRIx64, code->config1);
        if (code->config2)
            text_format(&text, ",config2=0x%" PRIx64, code->config2);
        if (code->precision)
            text_format(&text, ",precise=%" PRIu64, code->precision);
    }
    return text.length ? arena_string(arena, text.chars) : NULL;
}

// Consumes the error.
static const char *keep_reason(struct survey *survey, struct error *error)
{
    const char *reason = error ? arena_string(&survey->table.arena, error->message) : NULL;
    error_destroy(error);
    return reason;
}

static struct verdict try_event(struct survey *survey, struct event_definition *event)
{
    const char *reason = keep_reason(survey, event_try(event, &survey->means));
    return (struct verdict){true, event->spec.traits, reason};
}

static void add_row(struct survey *survey, const struct catalog_entry *entry,
                    const struct event_definition *event, struct verdict verdict)
{
    static const char *const modes[] = {NULL, "user", "kernel", "user+kernel"};
    struct table *table = &survey->table;
    survey->missing += verdict.reason != NULL;
    table_add(table, value_text(entry->name));
    table_add(table, value_text(event_family_names[entry->family]));
    table_add(table, value_number(VALUE_BOOLEAN, !verdict.reason));
    table_add(table, value_text(modes[verdict.reason ? 0 : verdict.traits % COUNT_OF(modes)]));
    table_add(table,
              value_text(*event->meaning ? arena_string(&table->arena, event->meaning) : NULL));
    table_add(table, value_text(describe_encoding(&table->arena, &event->spec)));
    table_add(table, value_text(entry->description));
    table_add(table, value_text(verdict.reason));
}

// Gives whether it works.
static bool add_entry(struct survey *survey, const struct catalog_entry *entry)
{
    static long watched;
    bool is_form = entry->family == FAMILY_WATCHPOINT;
    SCOPED_FREE char *example = string_format(WATCHPOINT_PREFIX "%p", (void *)&watched);
    struct event_definition event;
    struct verdict own = {
        .reason = keep_reason(survey, names_find(is_form ? example : entry->name, &event))};
    struct verdict *verdict =
        entry->family == FAMILY_TRACEPOINT && !own.reason
            ? &survey->tracepoints[string_starts_with(entry->name, "syscalls:")]
            : &own;
    if (!verdict->is_known && !verdict->reason)
        *verdict = try_event(survey, &event);
    if (!verdict->reason || survey->shows_all)
        add_row(survey, entry, is_form ? &(struct event_definition){0} : &event, *verdict);
    return !verdict->reason;
}

static bool is_plentiful(enum event_family family)
{
    return family == FAMILY_NATIVE || family == FAMILY_TRACEPOINT;
}

static void add_everything(struct survey *survey, const struct catalog *catalog)
{
    size_t left_out[EVENT_FAMILIES] = {0}, counters = 0;
    for (enum event_family family = 0; family < EVENT_FAMILIES; family++) {
        VECTOR_EACH(entry, &catalog->entries) {
            if (entry->family != family || entry->is_alias)
                continue;
            if (survey->for_people && is_plentiful(family))
                left_out[family]++;
            else
                counters += add_entry(survey, entry) && family == FAMILY_HARDWARE;
        }
    }
    struct event_definition cycles;
    error_destroy(names_find("cycles", &cycles));
    const char *reason = counters ? NULL : try_event(survey, &cycles).reason;
    struct table *table = &survey->table;
    if (reason)
        table_warn(table, arena_format(&table->arena, "no %sevent can be counted: %s",
                                       survey->means.refusal ? "" : "hardware ", reason));
    if (survey->means.refusal)
        return;
    table_warn(table, counters ? native_absence() : NULL);
    table_warn(table, tracepoints_absence());
    SCOPED(text) legend = {0};
    for (enum event_family family = 0; family < EVENT_FAMILIES; family++)
        if (left_out[family] && (counters || family != FAMILY_NATIVE))
            text_format(&legend, "%s'sonde events %s' tries %zu more.", legend.length ? " " : "",
                        event_family_names[family], left_out[family]);
    table->legend = legend.length ? arena_string(&table->arena, legend.chars) : NULL;
}

// A kind, else a whole name, which is shown even if it does not work, else a part of names.
static struct error *add_chosen(struct survey *survey, const struct catalog *catalog,
                                const char *word)
{
    enum event_family kind = 0;
    while (kind < EVENT_FAMILIES && strcmp(word, event_family_names[kind]) != 0)
        kind++;
    struct event_definition event;
    struct error *unknown = kind < EVENT_FAMILIES ? NULL : names_find(word, &event);
    if (kind == EVENT_FAMILIES && !unknown) {
        struct catalog_entry named = {word, NULL, event.family};
        VECTOR_EACH(entry, &catalog->entries)
            if (strcasecmp(entry->name, word) == 0 && entry->family == event.family)
                named.description = entry->description;
        struct verdict verdict = try_event(survey, &event);
        add_row(survey, &named, &event, verdict);
        table_warn(&survey->table, survey->for_people ? verdict.reason : NULL); // a cell may be cut
        return NULL;
    }
    size_t known = 0, working = 0;
    VECTOR_EACH(entry, &catalog->entries) {
        if (!entry->is_alias &&
            (unknown ? !!strcasestr(entry->name, word) : entry->family == kind)) {
            known++;
            working += add_entry(survey, entry);
        }
    }
    struct error *error =
        unknown && !known
            ? error_create(unknown->kind, "no event matches '%s': %s", word, unknown->message)
            : NULL;
    error_destroy(unknown);
    const char *absence = kind == FAMILY_NATIVE       ? native_absence()
                          : kind == FAMILY_TRACEPOINT ? tracepoints_absence()
                                                      : NULL;
    if (!working && (!known || !survey->shows_all))
        table_warn(&survey->table,
                   absence ? absence
                           : arena_format(&survey->table.arena,
                                          "no event that matches '%s' works here; %s", word,
                                          known ? "add --all for the reasons" : "leave it out"));
    return error;
}

static void choose_columns(struct survey *survey, bool has_operands)
{
    for (size_t column = 0; column < COLUMNS; column++) {
        bool is_shown = column == AVAILABLE || column == REASON ? survey->missing
                        : column == ENCODING                    ? has_operands && !survey->missing
                        : column == DESCRIPTION || column == MODES ? !survey->missing
                                                                   : column != MEANING;
        if (is_shown || !survey->for_people)
            *VECTOR_ADD(&survey->table.shown) = column;
    }
}

static void survey_drop(struct survey *survey)
{
    table_drop(&survey->table);
    event_means_drop(&survey->means);
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    static const char *const columns[COLUMNS] = {"event",   "kind",     "available",   "modes",
                                                 "meaning", "encoding", "description", "reason"};
    size_t format = FORMAT_TEXT;
    if (call->values[FORMAT])
        TRY(choices_pick(query_formats, COUNT_OF(query_formats), "format", call->values[FORMAT],
                         &format));
    SCOPED(catalog) catalog = {0};
    names_list(&catalog);
    *VECTOR_ADD(&catalog.entries) = (struct catalog_entry){
        WATCHPOINT_FORM, "writes to an address, or all accesses", FAMILY_WATCHPOINT};
    SCOPED(survey) survey = {table_create("events"), event_means_find(SAMPLER_AUTO, 1),
                             call->values[ALL] != NULL, format == FORMAT_TEXT};
    for (size_t i = 0; i < COLUMNS; i++)
        table_add_column(&survey.table, columns[i], i < DESCRIPTION ? COLUMN_RIGID : COLUMN_CODE)
            ->sparse = i > AVAILABLE;
    if (!call->operand_count)
        add_everything(&survey, &catalog);
    for (size_t i = 0; i < call->operand_count; i++)
        TRY(add_chosen(&survey, &catalog, call->operands[i]));
    choose_columns(&survey, call->operand_count);
    query_print_table(&survey.table, (enum query_format)format);
    query_print_warnings(&survey.table, (enum query_format)format);
    return NULL;
}

const struct command command_events = {
    .name = "events",
    .operands = "[OPTIONS] [WORD...]",
    .summary = "list the events that can be counted here",
    .description =
        "Tries the events that 'sonde record -e' knows, as the current user, and lists those that "
        "work. A WORD is an event's name, a part of names, or a kind: hardware, cache, software, "
        "preset, pmu, watchpoint, native or tracepoint.",
    .options = options,
    .examples = (const struct example[]){{"sonde events", "What works here."},
                                         {"sonde events PAPI_L1_DCM",
                                          "How one event is encoded, or why it does not work."},
                                         {"sonde events sched:", "The scheduler's tracepoints."},
                                         {0}},
    .run = run,
};
