#include "cli/view/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_LENGTH = 4096,
    MOST_DEPTH = 32,
    MOST_SIZE = 2 * MOST_LENGTH,
    MOST_HOLLOW = 200,
    MOST_AMBIGUITY = 256
};

// Of a part of a pattern, with its repeats written out.
struct bulk {
    double size;
    double hollow;    // its parts that can match nothing
    double ways;      // in which it matches nothing itself
    double ambiguity; // the product of those of all its parts
};

static const struct bulk nothing = {.ways = 1, .ambiguity = 1};

static bool is_small(struct bulk bulk)
{
    return bulk.size <= MOST_SIZE && bulk.hollow <= MOST_HOLLOW && bulk.ambiguity <= MOST_AMBIGUITY;
}

static struct bulk follow(struct bulk first, struct bulk second)
{
    return (struct bulk){first.size + second.size, first.hollow + second.hollow,
                         first.ways * second.ways, first.ambiguity * second.ambiguity};
}

static struct bulk either(struct bulk first, struct bulk second)
{
    struct bulk both = follow(first, second);
    both.ways = first.ways + second.ways;
    both.hollow += both.ways > 0;
    both.ambiguity *= first.ways > 0 && second.ways > 0 ? 2 : 1;
    return both;
}

static struct bulk starred(struct bulk part)
{
    part.ambiguity *= MAX(part.ways, 1) * (part.ways > 0 ? part.ambiguity : 1);
    return either(part, nothing);
}

// `*at` is after the brace.
static struct bulk counted(struct bulk part, const char **at)
{
    char *end;
    unsigned long least = strtoul(*at, &end, 10), most = least;
    bool is_open = *end == ',' && !isdigit((unsigned char)end[1]);
    if (*end == ',')
        most = strtoul(end + 1, &end, 10);
    *at = end + (*end == '}');
    struct bulk all = is_open || !most ? starred(part) : nothing;
    for (unsigned long i = 0; i < MAX(least, most) && is_small(all); i++)
        all = follow(all, i < least ? part : either(part, nothing));
    return all;
}

// `at` is after the opening bracket.
static const char *skip_set(const char *at)
{
    at += *at == '^';
    at += *at == ']';
    while (*at && *at != ']') {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (const char[]){at[1], ']', '\0'})
                              : NULL;
        at = end ? end + 2 : at + 1;
    }
    return at + (*at != '\0');
}

// NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it
static struct bulk read_choice(const char **at, unsigned depth);

static struct bulk read_atom(const char **at, unsigned depth)
{
    const struct bulk letter = {1, 0, 0, 1}, anchor = {1, 1, 1, 1}, refused = {MOST_SIZE + 1};
    char first = *(*at)++;
    if (first == '(') {
        struct bulk group = depth < MOST_DEPTH ? read_choice(at, depth + 1) : refused;
        *at += **at == ')';
        group.size += 2;
        group.hollow += group.ways > 0;
        return group;
    }
    if (first == '[')
        *at = skip_set(*at);
    if (first != '\\' || !**at)
        return first == '^' || first == '$' ? anchor : letter;
    char escaped = *(*at)++;
    return isdigit((unsigned char)escaped) ? refused
           : strchr("bB<>`'", escaped)     ? either(anchor, anchor)
                                           : letter;
}

static struct bulk read_repeated(const char **at, unsigned depth)
{
    struct bulk part = read_atom(at, depth);
    while (**at && strchr("*+?{", **at) && is_small(part)) {
        char sign = *(*at)++;
        part = sign == '*'   ? starred(part)
               : sign == '+' ? follow(part, starred(part))
               : sign == '?' ? either(part, nothing)
                             : counted(part, at);
    }
    return part;
}

static struct bulk read_choice(const char **at, unsigned depth)
{
    struct bulk all = {.ambiguity = 1};
    for (bool goes_on = true; goes_on && is_small(all); *at += goes_on) {
        struct bulk branch = nothing;
        while (**at && **at != '|' && !(depth && **at == ')') && is_small(branch))
            branch = follow(branch, read_repeated(at, depth));
        all = either(all, branch);
        goes_on = **at == '|';
    }
    return all;
}
// NOLINTEND(misc-no-recursion)

bool pattern_is_tame(const char *pattern)
{
    return strlen(pattern) <= MOST_LENGTH && is_small(read_choice(&pattern, 0));
}
