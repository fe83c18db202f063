#include "cli/view/choice.h"

#include <inttypes.h>

#include "cli/filters.h"
#include "cli/values.h"
#include "cli/view/pattern.h"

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
        if ((kinds[i] == FILTER_FOCUS || kinds[i] == FILTER_IGNORE) && !pattern_is_tame(value))
            return error_usage(
                "the pattern of '%s' is too intricate, or refers back; write a simpler one", name);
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
