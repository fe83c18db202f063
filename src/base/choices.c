#include "base/choices.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    LONGEST_WORD = 48
};

void choices_add(struct choices *choices, const char *name)
{
    *VECTOR_ADD(&choices->names) = name;
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *choices_nearest(const struct choices *choices, const char *word)
{
    size_t letters = strlen(word + strspn(word, "-"));
    size_t best = letters < 2 ? 1 : (letters + 2) / 3 + 1;
    const char *nearest = NULL;
    VECTOR_EACH(name, &choices->names) {
        size_t distance = edit_distance(word, *name);
        if (letters >= 3 && distance > 1 && string_starts_with(*name, word))
            distance = 1;
        if (distance < best) {
            best = distance;
            nearest = *name;
        }
    }
    return nearest;
}

struct error *choices_error(const struct choices *choices, const char *what, const char *word)
{
    const char *nearest = choices_nearest(choices, word);
    if (nearest)
        return error_usage("unknown %s '%s'; did you mean '%s'?", what, word, nearest);
    SCOPED(text) all = {0};
    VECTOR_EACH(name, &choices->names)
        text_add_listed(&all, *name);
    return error_usage("unknown %s '%s'; choose from %s", what, word, text_string(&all));
}

struct error *choices_pick(const char *const *names, size_t count, const char *what,
                           const char *word, size_t *index)
{
    SCOPED(choices) choices = {0};
    for (*index = 0; *index < count; ++*index) {
        if (strcmp(names[*index], word) == 0)
            return NULL;
        choices_add(&choices, names[*index]);
    }
    return choices_error(&choices, what, word);
}

void choices_drop(struct choices *choices)
{
    VECTOR_FREE(&choices->names);
}
