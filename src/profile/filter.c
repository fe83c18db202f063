#include "profile/filter.h"

const char *const filter_names[FILTER_KINDS] = {"--thread", "--process", "--rank",  "--cpu",
                                                "--time",   "--mark",    "--focus", "--ignore"};

bool filter_admits(const struct filter *filter, enum filter_kind kind, uint64_t number)
{
    return !filter_has(filter, kind) || ranges_hold(&filter->ranges[kind], number, &(uint64_t){0});
}

bool filter_names_mark(const struct filter *filter, const char *name, size_t size)
{
    VECTOR_EACH(condition, &filter->conditions)
        if (condition->kind == FILTER_MARK && strlen(condition->text) == size &&
            (!size || memcmp(condition->text, name, size) == 0))
            return true;
    return false;
}

void filter_describe(struct text *out, const struct filter *filter)
{
    VECTOR_EACH(condition, &filter->conditions) {
        text_format(out, "%s%s ", condition == filter->conditions.items ? "" : " ",
                    filter_names[condition->kind]);
        text_add_shell_word(out, condition->text);
    }
}

void filter_drop(struct filter *filter)
{
    VECTOR_EACH(condition, &filter->conditions) {
        if (condition->pattern)
            regfree(condition->pattern);
        free(condition->pattern);
    }
    VECTOR_FREE(&filter->conditions);
    for (size_t kind = 0; kind < COUNT_OF(filter->ranges); kind++)
        ranges_drop(&filter->ranges[kind]);
}
