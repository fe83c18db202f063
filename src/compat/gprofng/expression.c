#include "compat/gprofng/expression.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 64,
    MAX_PATTERN = 4096
};

static const char *const property_names[PROPERTIES] = {"THRID", "CPUID", "TSTAMP", "EXPID", "PID"};

enum term_kind {
    TERM_NUMBERS, // one, or a list
    TERM_PROPERTY,
    TERM_FUNCTIONS,
    TERM_STACK,
    TERM_TRUTH
};

// The value of a part of the expression. Zero is an empty list.
struct term {
    enum term_kind kind;
    VECTOR(uint64_t) numbers;
    enum property property;
    uint64_t divisor;         // of that
    struct selection meaning; // of a truth; functions are its tests of the stack
};

struct parser {
    const char *text, *at;
    unsigned depth;
};

static void term_drop(struct term *term)
{
    VECTOR_FREE(&term->numbers);
    selection_drop(&term->meaning);
}

static void become(struct term *term, struct term other)
{
    term_drop(term);
    *term = other;
}

static struct error *fault(const struct parser *parser, const char *what)
{
    return error_usage("cannot use the filter '%s': at character %td, %s", parser->text,
                       parser->at - parser->text + 1, what);
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool take(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \t");
    size_t length = strlen(token);
    bool is_here = strncasecmp(parser->at, token, length) == 0 &&
                   !(is_word_character(*token) && is_word_character(parser->at[length]));
    parser->at += is_here ? length : 0;
    return is_here;
}

static bool is_number(const struct term *term)
{
    return term->kind == TERM_NUMBERS && term->numbers.count == 1;
}

// What is false leaves out every experiment.
static void become_constant(struct term *term, bool truth)
{
    become(term, (struct term){TERM_TRUTH});
    if (!truth)
        ranges_invert(&term->meaning.excluded[PROPERTY_EXPERIMENT]);
}

static struct error *need_truth(const struct parser *parser, struct term *term)
{
    if (is_number(term))
        become_constant(term, term->numbers.items[0]);
    return term->kind == TERM_TRUTH
               ? NULL
               : fault(parser, "a condition is missing; write one such as THRID == 2");
}

static bool is_false(const struct selection *selection)
{
    for (size_t i = 0; i < PROPERTIES; i++) {
        const struct range *first = selection->excluded[i].each.items;
        if (selection->excluded[i].each.count && !first->start && first->end == UINT64_MAX)
            return true;
    }
    return false;
}

// Into one test, since none of those functions may be there.
static void join_absent_functions(struct selection *selection)
{
    struct stack_test *first = NULL;
    size_t kept = 0;
    VECTOR_EACH(test, &selection->stack) {
        if (!test->is_absent || !first) {
            first = test->is_absent ? &selection->stack.items[kept] : first;
            selection->stack.items[kept++] = *test;
            continue;
        }
        char *both = string_format("%s|%s", first->pattern, test->pattern);
        free(first->pattern);
        free(test->pattern);
        first->pattern = both;
    }
    selection->stack.count = kept;
}

static struct error *negate(const struct parser *parser, struct term *term)
{
    TRY(need_truth(parser, term));
    struct selection *selection = &term->meaning;
    size_t parts = selection->stack.count;
    struct ranges *only = NULL;
    for (size_t i = 0; i < PROPERTIES; i++) {
        if (selection->excluded[i].each.count) {
            only = &selection->excluded[i];
            parts++;
        }
    }
    if (!parts || is_false(selection))
        become_constant(term, parts != 0);
    else if (parts > 1)
        return fault(parser, "|| or ! joins conditions on different properties; join those only "
                             "with &&");
    else if (only)
        ranges_invert(only);
    else
        selection->stack.items[0].is_absent ^= true;
    return NULL;
}

static struct error *conjoin(const struct parser *parser, struct term *left, struct term *right)
{
    TRY(need_truth(parser, left));
    TRY(need_truth(parser, right));
    struct selection *selection = &left->meaning;
    for (size_t i = 0; i < PROPERTIES; i++) {
        VECTOR_EACH(range, &right->meaning.excluded[i].each)
            *VECTOR_ADD(&selection->excluded[i].each) = *range;
        ranges_join(&selection->excluded[i]);
    }
    VECTOR_EACH(test, &right->meaning.stack)
        *VECTOR_ADD(&selection->stack) = *test;
    right->meaning.stack.count = 0;
    join_absent_functions(selection);
    return selection->stack.count > FILTER_CLAUSES
               ? fault(parser, "there are too many conditions on the stack; use up to 7")
               : NULL;
}

static struct error *read_number(struct parser *parser, struct term *term)
{
    char *end;
    long double number = strtold(parser->at, &end);
    if (!(number < 0x1p63L) || number != floorl(number))
        return fault(parser, "a whole number is needed; times are in nanoseconds");
    parser->at = end;
    *VECTOR_ADD(&term->numbers) = (uint64_t)number;
    return NULL;
}

// The library multiplies out repeats, and follows back-references in exponential time.
static bool is_costly(const char *pattern)
{
    bool is_repeat = false;
    for (const char *at = pattern; *at; at++) {
        if (*at == '{' || (*at == '\\' && isdigit((unsigned char)at[1])) ||
            (is_repeat && strchr("*+", *at)))
            return true;
        is_repeat = strchr("*+?", *at) != NULL;
        at += *at == '\\' && at[1];
    }
    return strlen(pattern) > MAX_PATTERN;
}

static struct error *read_functions(struct parser *parser, struct term *term)
{
    if (!take(parser, "(") || !take(parser, "\"") || !strchr(parser->at, '"'))
        return fault(parser, "FNAME needs a pattern; write FNAME(\"solve.*\")");
    int length = (int)strcspn(parser->at, "\"");
    SCOPED_FREE char *typed = string_format("%.*s", length, parser->at);
    if (is_costly(typed))
        return fault(parser, "the pattern is too long, or has a back-reference, a count or a "
                             "doubled repeat; write it with . * + ? [ ] and |");
    // A C++ name matches without its arguments too.
    char *pattern = string_format("^(%s)(\\(.*)?$", typed);
    term->kind = TERM_FUNCTIONS;
    *VECTOR_ADD(&term->meaning.stack) = (struct stack_test){pattern};
    for (const char *each = typed; each; each = each == typed ? pattern : NULL) {
        regex_t compiled;
        if (regcomp(&compiled, each, REG_EXTENDED | REG_NOSUB))
            return fault(parser, "the pattern is no extended regular expression; put a \\ before "
                                 "each ( [ * + ? that stands for itself");
        regfree(&compiled);
    }
    parser->at += length + 1;
    return take(parser, ")") ? NULL : fault(parser, "a ) is missing");
}

static struct error *read_name(struct parser *parser, struct term *term)
{
    for (enum property property = 0; property < PROPERTIES; property++) {
        if (take(parser, property_names[property])) {
            *term = (struct term){TERM_PROPERTY, .property = property, .divisor = 1};
            return NULL;
        }
    }
    if (take(parser, "FNAME"))
        return read_functions(parser, term);
    term->kind = TERM_STACK;
    if (take(parser, "STACK") || take(parser, "USTACK") || take(parser, "XSTACK") ||
        take(parser, "MSTACK"))
        return NULL;
    int length = 0;
    while (is_word_character(parser->at[length]))
        length++;
    SCOPED_FREE char *what = string_format(
        "%s%.*s%s; write THRID, CPUID, TSTAMP, EXPID, PID, a number, or FNAME(\"NAME\") IN STACK",
        length ? "'" : "", length, parser->at,
        length ? "' is not supported" : "a value is missing");
    return fault(parser, what);
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
static struct error *read_alternatives(struct parser *parser, struct term *term);

static struct error *read_list(struct parser *parser, struct term *term)
{
    TRY(read_alternatives(parser, term));
    while (take(parser, ",")) {
        SCOPED(term) next = {0};
        TRY(read_alternatives(parser, &next));
        if (term->kind != TERM_NUMBERS || !is_number(&next))
            return fault(parser, "a list can hold only numbers");
        *VECTOR_ADD(&term->numbers) = next.numbers.items[0];
    }
    return take(parser, ")") ? NULL : fault(parser, "a ) is missing");
}

static struct error *read_operand(struct parser *parser, struct term *term)
{
    bool is_negated = take(parser, "!");
    if (!is_negated && !take(parser, "("))
        return isdigit((unsigned char)*parser->at) ? read_number(parser, term)
                                                   : read_name(parser, term);
    if (++parser->depth > MAX_DEPTH)
        return fault(parser, "it is nested too deeply");
    TRY(is_negated ? read_operand(parser, term) : read_list(parser, term));
    parser->depth--;
    return is_negated ? negate(parser, term) : NULL;
}

static struct error *calculate(const struct parser *parser, char sign, struct term *left,
                               const struct term *right)
{
    bool divides_property = left->kind == TERM_PROPERTY && sign == '/';
    if (!is_number(right) || !(is_number(left) || divides_property))
        return fault(parser, "arithmetic can only join numbers, or divide a property by one");
    uint64_t *result = divides_property ? &left->divisor : left->numbers.items;
    uint64_t number = right->numbers.items[0];
    bool fails = sign == '/' && !number;
    if (sign == '*' || divides_property)
        fails |= __builtin_mul_overflow(*result, number, result);
    else if (sign == '/')
        *result /= MAX(number, 1);
    else
        fails = sign == '+' ? __builtin_add_overflow(*result, number, result)
                            : __builtin_sub_overflow(*result, number, result);
    return fails ? fault(parser, "the result is negative, too large or divided by 0") : NULL;
}

// `signs` is "+-" for a sum, or "*/" for a product.
static struct error *read_arithmetic(struct parser *parser, const char *signs, struct term *term)
{
    for (char sign = 0;;) {
        SCOPED(term) right = {0};
        struct term *next = sign ? &right : term;
        TRY(*signs == '+' ? read_arithmetic(parser, "*/", next) : read_operand(parser, next));
        if (sign)
            TRY(calculate(parser, sign, term, &right));
        parser->at += strspn(parser->at, " \t");
        sign = *parser->at;
        if (!sign || !strchr(signs, sign))
            return NULL;
        parser->at++;
    }
}

enum relation {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4
};

static uint64_t product(uint64_t a, uint64_t b)
{
    return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

static struct term relate(const struct term *property, unsigned relations,
                          const struct term *values)
{
    struct term truth = {TERM_TRUTH};
    struct ranges *kept = &truth.meaning.excluded[property->property];
    VECTOR_EACH(number, &values->numbers) {
        uint64_t start = product(*number, property->divisor);
        uint64_t edges[] = {0, start, start + MIN(property->divisor, UINT64_MAX - start),
                            UINT64_MAX};
        for (size_t i = 0; i + 1 < COUNT_OF(edges); i++)
            if (relations >> i & 1 && edges[i] < edges[i + 1])
                *VECTOR_ADD(&kept->each) = (struct range){edges[i], edges[i + 1]};
    }
    ranges_join(kept);
    ranges_invert(kept);
    return truth;
}

static struct error *read_membership(struct parser *parser, struct term *term)
{
    SCOPED(term) right = {0};
    TRY(read_operand(parser, &right));
    if (term->kind == TERM_PROPERTY && right.kind == TERM_NUMBERS)
        become(term, relate(term, EQUAL, &right));
    else if (term->kind == TERM_FUNCTIONS && right.kind == TERM_STACK)
        term->kind = TERM_TRUTH;
    else
        return fault(parser, "IN has other sides than in THRID IN (1, 3) or in FNAME(\"NAME\") IN "
                             "STACK");
    return NULL;
}

static struct error *read_comparison(struct parser *parser, struct term *term)
{
    static const struct comparison_sign {
        const char *token;
        unsigned relations, mirrored;
    } signs[] = {{"==", EQUAL, EQUAL},
                 {"!=", BELOW | ABOVE, BELOW | ABOVE},
                 {"<=", BELOW | EQUAL, ABOVE | EQUAL},
                 {">=", ABOVE | EQUAL, BELOW | EQUAL},
                 {"<", BELOW, ABOVE},
                 {">", ABOVE, BELOW},
                 {0}};
    TRY(read_arithmetic(parser, "+-", term));
    if (take(parser, "ORDERED"))
        return fault(parser, "ORDERED IN is not supported; write SOME IN");
    bool is_some = take(parser, "SOME");
    if (take(parser, "IN"))
        return read_membership(parser, term);
    const struct comparison_sign *sign = signs;
    while (sign->token && !take(parser, sign->token))
        sign++;
    if (!sign->token || is_some)
        return is_some ? fault(parser, "IN must follow SOME") : NULL;
    SCOPED(term) right = {0};
    TRY(read_arithmetic(parser, "+-", &right));
    if (term->kind == TERM_PROPERTY && is_number(&right))
        become(term, relate(term, sign->relations, &right));
    else if (right.kind == TERM_PROPERTY && is_number(term))
        become(term, relate(&right, sign->mirrored, term));
    else
        return fault(parser, "a comparison needs a property and a number, as in THRID == 2");
    return NULL;
}

static struct error *read_conjunction(struct parser *parser, struct term *term)
{
    TRY(read_comparison(parser, term));
    while (take(parser, "&&") || take(parser, "AND")) {
        SCOPED(term) right = {0};
        TRY(read_comparison(parser, &right));
        TRY(conjoin(parser, term, &right));
    }
    return NULL;
}

// A || B is !(!A && !B).
static struct error *read_alternatives(struct parser *parser, struct term *term)
{
    TRY(read_conjunction(parser, term));
    while (take(parser, "||") || take(parser, "OR")) {
        SCOPED(term) right = {0};
        TRY(read_conjunction(parser, &right));
        TRY(negate(parser, term));
        TRY(negate(parser, &right));
        TRY(conjoin(parser, term, &right));
        TRY(negate(parser, term));
    }
    return NULL;
}
// NOLINTEND(misc-no-recursion)

struct error *expression_read(const char *text, struct selection *selection)
{
    struct parser parser = {text, text};
    SCOPED(term) term = {0};
    TRY(read_alternatives(&parser, &term));
    if (*parser.at)
        return fault(&parser, "an operator such as ==, && or IN is needed");
    TRY(need_truth(&parser, &term));
    *selection = term.meaning;
    term.meaning = (struct selection){0};
    return NULL;
}
