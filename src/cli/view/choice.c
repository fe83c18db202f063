#include "cli/view/choice.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "cli/filters.h"
#include "cli/values.h"

enum {
    MOST_PATTERN = 4096,
    MOST_GROWN = 1 << 16
};

static const enum filter_kind kinds[] = {FILTER_THREAD, FILTER_PROCESS, FILTER_RANK,
                                         FILTER_TIME,   FILTER_FOCUS,   FILTER_IGNORE};

static const char *parameter_of(enum filter_kind kind)
{
    return filter_names[kind] + strlen("--");
}

bool choice_takes(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(name, parameter_of(kinds[i])) == 0)
            return true;
    return strcmp(name, "run") == 0;
}

// The C library copies what is repeated, and recurses without end on some back-references. Either
// would end the server.
static struct error *check_pattern(const char *name, const char *pattern)
{
    double grown = 0;
    bool refers_back = false;
    for (const char *at = pattern; *at; at++) {
        grown++;
        if (*at == '\\' && at[1]) {
            refers_back |= isdigit((unsigned char)*++at) != 0;
        } else if (*at == '+') {
            grown *= 2;
        } else if (*at == '{') {
            char *end;
            double least = (double)strtoul(at + 1, &end, 10);
            grown *= 1 + (*end == ',' ? MAX(least + 1, (double)strtoul(end + 1, NULL, 10)) : least);
        }
    }
    return strlen(pattern) > MOST_PATTERN || grown > MOST_GROWN || refers_back
               ? error_usage(
                     "the pattern of '%s' is too large, or refers back; write a simpler one", name)
               : NULL;
}

struct error *choice_read_number(const struct parameters *parameters, const char *name,
                                 uint64_t least, uint64_t most, uint64_t *number)
{
    TRY(values_parse_number(name, parameters_find(parameters, name), least, number));
    return *number > most ? error_usage("%s cannot be %" PRIu64 "; give %" PRIu64 " or less", name,
                                        *number, most)
                          : NULL;
}

struct error *choice_read(const struct parameters *parameters, size_t run_count,
                          struct choice *choice)
{
    uint64_t run = 0;
    TRY(choice_read_number(parameters, "run", 0, run_count - 1, &run));
    choice->run = run;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = parameter_of(kinds[i]), *value = parameters_find(parameters, name);
        if (!value)
            continue;
        if (kinds[i] == FILTER_FOCUS || kinds[i] == FILTER_IGNORE)
            TRY(check_pattern(name, value));
        TRY(filters_add(&choice->filter, kinds[i], value));
        parameters_add(&choice->options, name, value);
    }
    return NULL;
}

void choice_drop(struct choice *choice)
{
    filter_drop(&choice->filter);
    parameters_drop(&choice->options);
}
