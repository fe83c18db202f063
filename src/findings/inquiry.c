#include "findings/inquiry.h"

#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"
#include "findings/libraries.h"
#include "profile/ranks.h"

static const double LEAST_SHARE = 0.03;   // of the wall time
static const double LONGEST_TURN = 0.008; // that others usually get before a thread runs again
enum {
    LEAST_SAMPLES = 10
};

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

void inquiry_add(struct inquiry *inquiry, struct finding finding)
{
    if (finding.gain < inquiry->least_gain)
        return;
    VECTOR_EACH(known, &inquiry->findings) {
        if (!isnan(finding.gain) && is_same_text(known->kind, finding.kind) &&
            is_same_text(known->place.function, finding.place.function) &&
            known->place.source.line == finding.place.source.line) {
            known->gain = MIN(known->gain + finding.gain, inquiry->wall);
            return;
        }
    }
    finding.gain = isnan(finding.gain) ? NAN : MIN(finding.gain, inquiry->wall);
    *VECTOR_ADD(&inquiry->findings) = finding;
}

void inquiry_offer(struct inquiry *inquiry, struct finding finding)
{
    VECTOR_EACH(known, &inquiry->findings) {
        if (is_same_text(known->kind, finding.kind) &&
            is_same_text(known->place.function, finding.place.function)) {
            known->gain = MIN(MAX(known->gain, finding.gain), inquiry->wall);
            return;
        }
    }
    inquiry_add(inquiry, finding);
}

double inquiry_gain_of(const struct inquiry *inquiry, const char *kind)
{
    double most = 0;
    VECTOR_EACH(known, &inquiry->findings)
        if (strcmp(known->kind, kind) == 0)
            most = MAX(most, known->gain);
    return most;
}

bool inquiry_has_whole_run(const struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->profile;
    return !profile->filter.kinds && !profile->facts.paused && !profile->facts.unmeasured &&
           !profile->facts.imported;
}

double inquiry_queued(const struct inquiry *inquiry)
{
    const struct run_facts *facts = &inquiry->profile->facts;
    if (facts->queued && inquiry->profile->threads.count == inquiry->profile->runs.count)
        return (double)facts->queued / NS_PER_SECOND;
    double most = (double)facts->preemptions * LONGEST_TURN;
    if (!facts->machine_cpu || inquiry_gain_of(inquiry, "pinning") > 0 ||
        inquiry_gain_of(inquiry, "oversubscription") > 0)
        return most;
    // They did not wait for each other, and so no longer than other programs ran.
    return MIN(most,
               MAX((double)facts->machine_cpu - (double)facts->kernels_account, 0) / NS_PER_SECOND);
}

double inquiry_wall_of(const struct inquiry *inquiry, struct charge charge)
{
    // One thread's part counts in full. So does all of it, if the threads ran one after another.
    return MAX(charge.in_one_thread, charge.sum / MAX(inquiry->cpu / inquiry->wall, 1));
}

double inquiry_percent_of_cpu(const struct inquiry *inquiry, double seconds)
{
    return inquiry->cpu > 0 ? 100 * seconds / inquiry->cpu : 0;
}

struct place inquiry_place_of(const struct inquiry *inquiry, uint32_t site)
{
    const struct profile *profile = inquiry->profile;
    if (site == NONE)
        return (struct place){0};
    const struct site *own = &profile->sites.items[site];
    const struct function *function = &profile->functions.items[own->function];
    bool has_line = own->source.line && !libraries_is_header(own->source.file);
    return (struct place){function->name, has_line ? own->source : function->source};
}

struct place inquiry_line_of(const struct inquiry *inquiry, uint32_t node)
{
    return inquiry_place_of(inquiry, inquiry->charges.settings[node].own);
}

const char *inquiry_callee_of(const struct inquiry *inquiry, uint32_t node)
{
    const char *name = inquiry_place_of(inquiry, inquiry->charges.settings[node].entry).function;
    int length = 0;
    name = name ? libraries_plain_name(name, &length) : NULL;
    return name ? SAY(inquiry, "%.*s", length, name) : NULL;
}

const char *inquiry_command(const struct inquiry *inquiry, const char *view, struct place place)
{
    if (!place.function)
        return "report tree";
    SCOPED(text) command = {0};
    text_format(&command, "report %s --function ", view);
    text_add_shell_word(&command, place.function);
    return arena_string(inquiry->arena, text_string(&command));
}

struct table inquiry_table(const struct inquiry *inquiry, const struct view *view)
{
    struct table table = {0};
    struct error *error = view_build(view, inquiry->profile, &(struct query){0}, NULL, &table);
    if (error)
        table.cells.count = 0;
    error_destroy(error);
    return table;
}

double row_number(const struct table *table, size_t row, const char *column)
{
    double number = value_as_number(table_cell(table, row, table_column(table, column)));
    return isnan(number) ? 0 : number;
}

const char *row_text(const struct table *table, size_t row, const char *column)
{
    const struct value *value = table_cell(table, row, table_column(table, column));
    return value->type == VALUE_TEXT ? value->text : "";
}

struct place row_place(const struct inquiry *inquiry, const struct table *table, size_t row)
{
    const char *function = row_text(table, row, "function"), *file = row_text(table, row, "file");
    return (struct place){*function ? arena_string(inquiry->arena, function) : NULL,
                          {.file = *file ? arena_string(inquiry->arena, file) : NULL,
                           .line = (uint32_t)row_number(table, row, "line")}};
}

// A doubt about the data qualifies all the rest.
static int best_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = COMPARE(isnan(b->gain) ? INFINITY : b->gain, isnan(a->gain) ? INFINITY : a->gain);
    return order ? order : strcmp(a->evidence, b->evidence);
}

struct inquiry inquiry_make(const struct profile *profile, struct arena *arena)
{
    struct inquiry inquiry = {.profile = profile,
                              .arena = arena,
                              .wall = (double)profile->facts.wall / NS_PER_SECOND,
                              .cpu = (double)profile_total(profile, METRIC_CPU) / NS_PER_SECOND,
                              .team_size = 1,
                              .ranks = (double)MAX(ranks_count(profile), 1)};
    double period = inquiry.cpu / (double)MAX(profile->facts.samples, 1);
    inquiry.least_gain = MAX(LEAST_SHARE * inquiry.wall, LEAST_SAMPLES * period);
    rules_of_data(&inquiry);
    if (inquiry.wall > 0) {
        inquiry.charges = charges_prepare(profile);
        inquiry.use = utilisation_find(profile);
        inquiry.mpi_wall = MIN(inquiry.use.ranks.run / NS_PER_SECOND, inquiry.wall);
        if (inquiry.use.teams.wall > 0)
            inquiry.team_size = MAX(inquiry.use.teams.threads / inquiry.use.teams.wall, 1);
        rules_of_placement(&inquiry); // first, for `inquiry_queued`
        rules_of_openmp(&inquiry);
        rules_of_serial_code(&inquiry);
        rules_of_threads(&inquiry);
        rules_of_ranks(&inquiry);
        rules_of_loops(&inquiry);
        rules_of_system(&inquiry);
    }
    VECTOR_SORT(&inquiry.findings, best_first);
    return inquiry;
}

void inquiry_drop(struct inquiry *inquiry)
{
    utilisation_drop(&inquiry->use);
    charges_drop(&inquiry->charges);
    open_modules_drop(&inquiry->open);
    VECTOR_FREE(&inquiry->findings);
}
