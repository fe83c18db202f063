#include "cli/filters.h"

#include <ctype.h>

#include "cli/values.h"
#include "clock/file.h"

static bool read_number(const char **at, uint64_t *number)
{
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *number = strtoull(*at, &end, 10);
    *at = end + strspn(end, " ");
    return true;
}

// NULL if the item is good, else what is wrong with it.
static const char *read_item(const char *at, struct range *range)
{
    bool is_read = read_number(&at, &range->start);
    uint64_t last = range->start;
    if (is_read && *at == '-') {
        at++;
        is_read = read_number(&at, &last);
    }
    if (!is_read || *at)
        return "is no number or range";
    if (last >= NONE)
        return "is too large";
    range->end = last + 1;
    return last < range->start ? "runs backwards" : NULL;
}

struct error *filters_read_list(const char *option, const char *text, struct ranges *ranges)
{
    SCOPED_FREE char *copy = string_copy(text);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        const char *fault = read_item(item, VECTOR_ADD(&ranges->each));
        if (fault)
            return error_usage("%s cannot be '%s': '%s' at character %td %s; write a list such as "
                               "0,2-5",
                               option, text, item, item - copy + 1, fault);
    }
    return NULL;
}

static struct error *read_period(struct condition *condition, struct ranges *ranges)
{
    const char *text = condition->text;
    SCOPED_FREE char *start = string_copy(text);
    char *end = strchr(start, ':');
    if (!end || strcmp(text, ":") == 0)
        return error_usage("--time cannot be '%s'; write A:B in seconds from the start, such as "
                           "0.5:2, or leave out one side, as in 3:",
                           text);
    *end++ = '\0';
    struct range range = {0, UINT64_MAX};
    TRY(values_parse_seconds("the start of --time", *start ? start : NULL, true, &range.start));
    TRY(values_parse_seconds("the end of --time", *end ? end : NULL, true, &range.end));
    if (range.end <= range.start)
        return error_usage("--time cannot be '%s': it ends at '%s', which is not after its start; "
                           "write the earlier time first",
                           text, end);
    *VECTOR_ADD(&ranges->each) = range;
    condition->start = range.start;
    return NULL;
}

struct error *filters_read_pattern(const char *option, const char *text, regex_t **result)
{
    if (!*text)
        return error_usage("%s cannot be empty; give a regular expression, such as '^solve$'",
                           option);
    regex_t *pattern = NEW(regex_t);
    int fault = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (!fault) {
        *result = pattern;
        return NULL;
    }
    char reason[128];
    regerror(fault, pattern, reason, sizeof reason);
    free(pattern);
    return error_usage("%s cannot be '%s': %s; write an extended regular expression, with a \\ "
                       "before each ( [ { * + ? that stands for itself",
                       option, text, reason);
}

struct error *filters_add(struct filter *filter, enum filter_kind kind, const char *text)
{
    struct condition *condition = VECTOR_ADD(&filter->conditions);
    *condition = (struct condition){kind, text};
    filter->kinds |= 1U << kind;
    if (kind == FILTER_MARK)
        return NULL;
    if (kind == FILTER_FOCUS || kind == FILTER_IGNORE)
        return filters_read_pattern(filter_names[kind], text, &condition->pattern);
    struct ranges *ranges = &filter->ranges[kind];
    TRY(kind == FILTER_TIME ? read_period(condition, ranges)
                            : filters_read_list(filter_names[kind], text, ranges));
    ranges_join(ranges);
    return NULL;
}

static struct error *read_clock_file(struct mpi_data *data, const char *path)
{
    if (data->has_clock_file)
        return error_usage(
            "--clock-file is given twice; join the samples with 'sonde clock --input'");
    data->has_clock_file = true;
    return clock_file_read(path, &data->clock_file);
}

struct error *filters_read(const struct invocation *call, size_t first, struct profile *profile)
{
    VECTOR_EACH(given, &call->given) {
        size_t kind = given->place - first;
        if (kind < FILTER_KINDS)
            TRY(filters_add(&profile->filter, (enum filter_kind)kind, given->value));
        else if (kind == FILTER_KINDS)
            TRY(read_clock_file(&profile->mpi, given->value));
        else if (kind == FILTER_KINDS + 1)
            *VECTOR_ADD(&profile->definitions) = given->value;
    }
    return NULL;
}
