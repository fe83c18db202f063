#include "cli/op_scope/ui_options.h"

#include <errno.h>

#include "base/choices.h"
#include "cli/console.h"
#include "cli/values.h"

const struct option ui_options[] = {
    [UI_PRINT] = {'p', "--print", "N", "print the routines of column N; the first is 0"},
    [UI_BLOCKS] = {'b', "--blocks", NULL, "add each routine's basic blocks"},
    [UI_INSTRUCTIONS] = {'i', "--instructions", NULL, "add its instructions"},
    [UI_BLOCK_KIND] = {'B', "--block-kind", "KIND",
                       "as -b, with blocks that are relaxed (one entry, many exits; the default), "
                       "strict (one exit) or stricter (they end at calls too)"},
    [UI_COLUMN] = {'c', "--column", "N", "show only column N"},
    [UI_FLOPPER] = {'f', "--flopper", "FILE", "write the floating-point analysis as CSV"},
    [UI_OFFSET] = {'o', "--offset", "NAME,HEX",
                   "add this to the addresses and offsets of a routine; may be repeated"},
    [UI_TOTALS] = {0, "--totals", NULL, "list the columns, each with its total"},
    [UI_STATS] = {0, "--stats", NULL,
                  "print each event's minimum, maximum, mean and standard deviation, by routine"},
    [UI_ACROSS] = {0, "--across", "WHAT",
                   "as --stats, across ranks or threads; by default ranks, if there are several"},
    [UI_PERCENT] = {0, "--percent", NULL, "add each count's share of the total"},
    [UI_CAPTURE] = {'d', "--capture", NULL,
                    "copy into the experiment what is needed to view it on another machine"},
    [UI_DERIVED] = {'l', "--derived", "DIR", "look there for derived data, and keep it there"},
    [UI_QUALIFIER] = {'Q', "--qualifier", "WORD",
                      "flopper writes flopper.csv, norank labels columns by host and PID, and "
                      "nocolor prints no colour; compact, grey and mips are no longer needed"},
    [UI_PORT] = {0, "--port", "N", "the viewer's port on 127.0.0.1"},
    [UI_NO_OPEN] = {0, "--no-open", NULL, "only print the viewer's address"},
    [UI_VERSION] = {'v', "--version", NULL, "print the version"},
    [UI_HEIGHT] = {'h', "--height", "N", "no longer needed"},
    [UI_WIDTH] = {'w', "--width", "N", "no longer needed"},
    [UI_WARNINGS] = {'W', "--warnings", "LEVEL", "no longer needed"},
    [UI_DEMANGLER] = {'D', "--demangler", "NAME", "no longer needed"},
    [UI_OPTIONS] = {0},
};

static struct error *refuse(const char *option, const char *purpose)
{
    return error_usage("%s is not supported, since there are no %s; give your tool the output of "
                       "'sonde report --format json' or 'sonde export --format sqlite'",
                       option, purpose);
}

static const struct option *find_alone(const char *word)
{
    for (const struct option *option = ui_options; option->name; option++)
        if (strcmp(word, option->name) == 0 ||
            (option->letter && word[0] == '-' && word[1] == option->letter && !word[2]))
            return option;
    return NULL;
}

struct error *ui_options_parse(const struct command *command, char **arguments,
                               struct invocation *call)
{
    // What is no longer needed can do without its value.
    static const char *const bare[UI_OPTIONS] = {[UI_HEIGHT] = "--help",
                                                 [UI_WIDTH] = "--width=",
                                                 [UI_WARNINGS] = "--warnings=",
                                                 [UI_DEMANGLER] = "--demangler="};
    for (char **at = arguments; *at && strcmp(*at, "--") != 0; at++) {
        char start[] = {'-', (char)(**at == '-' ? (*at)[1] : '\0'), '\0'};
        if (start[1] && strchr("SAU", start[1]))
            return refuse(start, start[1] == 'S' ? "script buttons" : "plug-ins");
        const struct option *option = find_alone(*at);
        if (!option || !option->argument)
            continue;
        if (bare[option - ui_options] && (!at[1] || *at[1] == '-')) {
            *at = (char *)bare[option - ui_options];
        } else if (at[1]) {
            *at = (char *)option->name; // since `command_parse` takes -h for help
            at++;
        }
    }
    return command_parse(command, arguments, call);
}

static struct error *read_shift(struct ui_request *request, const char *text)
{
    const char *comma = strrchr(text, ','), *number = comma ? comma + 1 : "";
    char *end;
    errno = 0;
    uint64_t offset = strtoull(number, &end, 16);
    if (comma == text || end == number || *end || errno)
        return error_usage("-o cannot be '%s'; write NAME,HEXOFFSET, such as solve,1a0", text);
    *VECTOR_ADD(&request->shifts) =
        (struct op_shift){arena_copy(&request->arena, text, (size_t)(comma - text)), offset};
    return NULL;
}

static struct error *read_qualifier(struct ui_request *request, const char *word)
{
    enum {
        FLOPPER,
        NO_RANK,
        NO_COLOUR,
        COMPACT,
        GREY,
        MIPS
    };
    static const char *const words[] = {"flopper", "norank", "nocolor", "compact", "grey", "mips"};
    if (strcmp(word, "itanium") == 0)
        return refuse("-Q itanium", "plug-ins for other processors");
    size_t chosen;
    TRY(choices_pick(words, COUNT_OF(words), "word after -Q", word, &chosen));
    if (chosen == FLOPPER)
        *VECTOR_ADD(&request->flopper_files) = "flopper.csv";
    request->style.without_ranks |= chosen == NO_RANK;
    request->has_no_colour |= chosen == NO_COLOUR;
    if (chosen >= COMPACT)
        console_say("-Q %s is no longer needed: %s", word,
                    chosen == MIPS ? "each binary tells its architecture"
                                   : "the viewer follows the browser's zoom and colours");
    return NULL;
}

static struct error *read_column(struct ui_request *request, const struct given_option *given)
{
    uint64_t column = 0;
    TRY(values_parse_number(given->place == UI_PRINT ? "-p" : "-c", given->value, 0, &column));
    if (column == UI_NO_COLUMN || (request->column != UI_NO_COLUMN && request->column != column))
        return error_usage("-p and -c cannot show column %s too; name one column", given->value);
    request->column = column;
    return NULL;
}

static struct error *read_given(struct ui_request *request, const struct given_option *given)
{
    static const char *const reasons[UI_OPTIONS] = {
        [UI_HEIGHT] = "the viewer fills the browser's window",
        [UI_WIDTH] = "the viewer fills the browser's window",
        [UI_WARNINGS] = "each warning is printed once, to standard error",
        [UI_DEMANGLER] = "names are always demangled"};
    static const char *const members[] = {"threads", "ranks"};
    size_t chosen = 0;
    switch (given->place) {
    case UI_PRINT:
    case UI_COLUMN:
        return read_column(request, given);
    case UI_OFFSET:
        return read_shift(request, given->value);
    case UI_QUALIFIER:
        return read_qualifier(request, given->value);
    case UI_BLOCK_KIND:
        request->style.blocks = given->value;
        return choices_pick(block_kind_names, BLOCK_KINDS, "kind of block", given->value, &chosen);
    case UI_ACROSS:
        TRY(choices_pick(members, COUNT_OF(members), "value of --across", given->value, &chosen));
        request->across = chosen ? SPLIT_RANK : SPLIT_THREAD;
        return NULL;
    case UI_FLOPPER:
        *VECTOR_ADD(&request->flopper_files) = given->value;
        return NULL;
    default:
        if (reasons[given->place])
            console_say("-%c is no longer needed: %s", ui_options[given->place].letter,
                        reasons[given->place]);
        return NULL;
    }
}

struct error *ui_options_read(const struct invocation *call, struct ui_request *request)
{
    const char *const *values = call->values;
    request->column = UI_NO_COLUMN;
    VECTOR_EACH(given, &call->given)
        TRY(read_given(request, given));
    struct op_style *style = &request->style;
    style->with_blocks = values[UI_BLOCKS] || values[UI_BLOCK_KIND];
    style->with_instructions = values[UI_INSTRUCTIONS] != NULL;
    style->with_percentages = values[UI_PERCENT] != NULL;
    style->shifts = request->shifts.items;
    style->shift_count = request->shifts.count;
    request->captures = values[UI_CAPTURE] != NULL;
    request->prints_totals = values[UI_TOTALS] != NULL;
    request->prints_statistics = values[UI_STATS] || values[UI_ACROSS];
    bool sums_up = request->prints_totals || request->prints_statistics;
    request->prints_routines = values[UI_PRINT] || style->with_blocks || style->with_instructions ||
                               style->shift_count || (style->with_percentages && !sums_up);
    bool prints = request->prints_routines || sums_up;
    request->opens_viewer = !prints && !request->captures && !request->flopper_files.count;
    if (!request->opens_viewer && (values[UI_PORT] || values[UI_NO_OPEN]))
        return error_usage(
            "%s is for the viewer, which the other options do not open; leave it out",
            ui_options[values[UI_PORT] ? UI_PORT : UI_NO_OPEN].name);
    if (!prints && (style->without_ranks || request->has_no_colour))
        console_say("-Q %s changes only printed columns; see -p",
                    style->without_ranks ? "norank" : "nocolor");
    return NULL;
}

void ui_request_drop(struct ui_request *request)
{
    arena_deinit(&request->arena);
    VECTOR_FREE(&request->shifts);
    VECTOR_FREE(&request->flopper_files);
}
