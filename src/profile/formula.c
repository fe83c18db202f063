#include "profile/formula.h"

#include <ctype.h>
#include <math.h>

#include "base/choices.h"

enum {
    MAX_STEPS = 1000, // formulas that use each other can double at every level
    MAX_WAITING = 100
};

struct parser {
    const char *definition, *at;
    struct choices names; // the metrics', then the formulas'
    size_t metric_count;
    const struct formulas *formulas;
    struct formula formula;
    char waiting[MAX_WAITING]; // operators and open parentheses
    size_t depth;
};

static void parser_drop(struct parser *parser)
{
    choices_drop(&parser->names);
    VECTOR_FREE(&parser->formula.steps);
}

static struct error *point_at(const struct parser *parser, const char *fault, const char *remedy)
{
    if (!*parser->at)
        return error_usage("--derive '%s': %s at the end; %s", parser->definition, fault, remedy);
    return error_usage("--derive '%s': %s at character %td, '%s'; %s", parser->definition, fault,
                       parser->at - parser->definition + 1, parser->at, remedy);
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

// The longest wins, since a name may hold what is otherwise an operator, as page-faults does.
static size_t find_name(const struct parser *parser, size_t *length)
{
    size_t found = NONE;
    *length = 0;
    for (size_t i = 0; i < parser->names.names.count; i++) {
        const char *name = parser->names.names.items[i];
        size_t size = strlen(name);
        if (size && size >= *length && string_starts_with(parser->at, name) &&
            !is_in_word(parser->at[size])) {
            found = i;
            *length = size;
        }
    }
    return found;
}

static enum side read_side(struct parser *parser)
{
    static const char *const suffixes[] = {".self", ".total"};
    for (enum side side = SIDE_SELF; side <= SIDE_TOTAL; side++) {
        if (string_starts_with(parser->at, suffixes[side])) {
            parser->at += strlen(suffixes[side]);
            return side;
        }
    }
    return SIDE_EITHER;
}

static struct error *explain_unknown_name(const struct parser *parser)
{
    size_t length = strcspn(parser->at, " +*/()");
    if (!length)
        return point_at(parser, "a value is missing", "give a metric, a number or '('");
    SCOPED_FREE char *word = string_format("%.*s", (int)length, parser->at);
    struct error *unknown = choices_error(&parser->names, "metric", word);
    struct error *error = error_usage("--derive '%s', at character %td: %s", parser->definition,
                                      parser->at - parser->definition + 1, unknown->message);
    error_destroy(unknown);
    return error;
}

static struct error *read_value(struct parser *parser)
{
    struct formula *formula = &parser->formula;
    size_t length, name = find_name(parser, &length);
    if (name == NONE) {
        if (!isdigit((unsigned char)parser->at[*parser->at == '.']))
            return explain_unknown_name(parser);
        char *end;
        double number = strtod(parser->at, &end);
        if (!isfinite(number))
            return point_at(parser, "the number is too large", "give a smaller one");
        *VECTOR_ADD(&formula->steps) = (struct step){'#', .number = number};
        parser->at = end;
        return NULL;
    }
    parser->at += length;
    enum side side = read_side(parser);
    if (name < parser->metric_count) {
        *VECTOR_ADD(&formula->steps) = (struct step){'m', side, (uint32_t)name};
        return NULL;
    }
    VECTOR_EACH(step, &parser->formulas->each.items[name - parser->metric_count].steps) {
        struct step *copy = VECTOR_ADD(&formula->steps);
        *copy = *step;
        copy->side = step->side == SIDE_EITHER ? side : step->side;
    }
    return NULL;
}

static int rank_of(char operation)
{
    return operation == '(' ? 0 : strchr("+-", operation) ? 1 : operation == '~' ? 3 : 2;
}

// Emits the waiting operators that bind at least as tightly as `operation`.
static void settle(struct parser *parser, char operation)
{
    while (parser->depth && rank_of(parser->waiting[parser->depth - 1]) >= rank_of(operation))
        VECTOR_ADD(&parser->formula.steps)->operation = parser->waiting[--parser->depth];
}

// Reads one token, and tells whether a value must come next.
static struct error *read_token(struct parser *parser, bool *wants_value)
{
    char c = *parser->at;
    if (*wants_value && c != '(' && c != '-') {
        *wants_value = false;
        return read_value(parser);
    }
    if (*wants_value) {
        parser->waiting[parser->depth++] = c == '-' ? '~' : '(';
    } else if (c == ')') {
        settle(parser, '+');
        if (!parser->depth)
            return point_at(parser, "nothing is open", "remove that ')'");
        parser->depth--;
    } else if (strchr("+-*/", c)) {
        settle(parser, c);
        parser->waiting[parser->depth++] = c;
        *wants_value = true;
    } else {
        return point_at(parser, "an operator is missing", "give one of + - * /");
    }
    parser->at++;
    return NULL;
}

static struct error *read_expression(struct parser *parser)
{
    for (bool wants_value = true; *(parser->at += strspn(parser->at, " \t")) || wants_value;) {
        TRY(read_token(parser, &wants_value));
        if (parser->depth == MAX_WAITING || parser->formula.steps.count > MAX_STEPS)
            return point_at(parser, "it grows too large", "write a simpler expression");
    }
    settle(parser, '+');
    return parser->depth ? point_at(parser, "a ')' is missing", "close each '('") : NULL;
}

// Leaves the parser after the '='.
static struct error *read_name(struct parser *parser, struct arena *arena)
{
    const char *start = parser->at += strspn(parser->at, " ");
    if (!strchr(start, '='))
        return error_usage("--derive cannot be '%s'; write NAME=EXPRESSION, such as "
                           "user=cpu-kernel",
                           parser->definition);
    if (is_in_word(*start) && !isdigit((unsigned char)*start))
        while (is_in_word(*parser->at) || *parser->at == '-')
            parser->at++;
    parser->formula.name = arena_copy(arena, start, (size_t)(parser->at - start));
    parser->at += strspn(parser->at, " ");
    if (*parser->at != '=' || parser->at == start)
        return point_at(parser, "the name is bad",
                        "start it with a letter, and use only letters, digits, _ and -");
    parser->at++;
    for (size_t i = 0; i < parser->names.names.count; i++)
        if (strcmp(parser->names.names.items[i], parser->formula.name) == 0 &&
            (i < parser->metric_count ||
             !parser->formulas->each.items[i - parser->metric_count].is_automatic))
            return error_usage("--derive '%s': there is a metric '%s' already; choose another name",
                               parser->definition, parser->formula.name);
    return NULL;
}

struct error *formulas_define(struct formulas *formulas, const struct profile *profile,
                              const char *definition)
{
    SCOPED(parser)
    parser = {definition, definition, .metric_count = profile->metrics.count, .formulas = formulas};
    VECTOR_EACH(metric, &profile->metrics)
        choices_add(&parser.names, metric->name);
    VECTOR_EACH(formula, &formulas->each)
        choices_add(&parser.names, formula->name);
    TRY(read_name(&parser, &formulas->names));
    TRY(read_expression(&parser));
    struct formula *place = NULL; // the user's takes that of an automatic one
    VECTOR_EACH(formula, &formulas->each)
        place = strcmp(formula->name, parser.formula.name) == 0 ? formula : place;
    place = place ? place : VECTOR_ADD(&formulas->each);
    VECTOR_FREE(&place->steps);
    *place = parser.formula;
    parser.formula = (struct formula){0};
    return NULL;
}

static double apply(char operation, double a, double b)
{
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        return b == 0 ? NAN : a / b;
    }
}

double formula_evaluate(const struct formula *formula, const double *values, enum side side)
{
    double stack[MAX_STEPS + 1], top = NAN;
    size_t depth = 0;
    VECTOR_EACH(step, &formula->steps) {
        if (step->operation == '#' || step->operation == 'm') {
            stack[depth++] = top;
            top = step->operation == '#' ? step->number
                                         : values[2 * (size_t)step->metric +
                                                  (step->side == SIDE_EITHER ? side : step->side)];
        } else if (step->operation == '~') {
            top = -top;
        } else if (depth) {
            top = apply(step->operation, stack[--depth], top);
        }
    }
    return isfinite(top) ? top + 0.0 : NAN; // the sum turns -0 into 0
}

void formulas_drop(struct formulas *formulas)
{
    VECTOR_EACH(formula, &formulas->each)
        VECTOR_FREE(&formula->steps);
    VECTOR_FREE(&formulas->each);
    arena_deinit(&formulas->names);
}
