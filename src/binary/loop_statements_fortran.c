// Finds Fortran's `do` constructs and statements on array sections, in free or fixed form.
#include <ctype.h>

#include "base/text.h"
#include "binary/loop_statements.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_" DIGITS

struct open_loop {
    uint32_t index;
    unsigned long label; // of its last statement, or 0
};

struct scanner {
    struct loop_statements *found;
    VECTOR(struct open_loop) open;
    bool balances;
    // The statement being read, in lower case and without blanks, comments or strings.
    VECTOR(char) text;
    uint32_t first, last;
    uint32_t directive; // the line of an OpenMP `do` before it, or 0
    char quote;         // of the string that is open, or 0
};

// Whether `wanted` stands inside parentheses, or outside them.
static bool has_character(const char *text, char wanted, bool is_inside)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (*text == wanted && (depth > 0) == is_inside)
            return true;
    }
    return false;
}

// As in "dok=1,3".
static bool is_short(const char *head)
{
    const char *from = strchr(head, '=');
    char *rest = NULL;
    long low = from ? strtol(from + 1, &rest, 10) : 0;
    if (!rest || *rest != ',' || labs(low) > LOOP_MAX_UNROLLED)
        return false;
    long high = strtol(rest + 1, &rest, 10);
    return !*rest && high < low + LOOP_MAX_UNROLLED;
}

static struct loop_statement *add_statement(struct scanner *scanner, bool is_array_one)
{
    struct loop_statement *statement = VECTOR_ADD(&scanner->found->list);
    *statement =
        (struct loop_statement){.first = scanner->directive ? scanner->directive : scanner->first,
                                .line = scanner->first,
                                .body = is_array_one ? scanner->first : scanner->last + 1,
                                .last = scanner->last,
                                .is_array_one = is_array_one};
    return statement;
}

static void close_loop(struct scanner *scanner)
{
    scanner->balances &= scanner->open.count > 0;
    if (!scanner->open.count)
        return;
    uint32_t index = scanner->open.items[--scanner->open.count].index;
    scanner->found->list.items[index].last = scanner->last;
}

static void take_statement(struct scanner *scanner, const char *text)
{
    unsigned long label = isdigit((unsigned char)*text) ? strtoul(text, NULL, 10) : 0;
    text += strspn(text, DIGITS);
    size_t name = strspn(text, NAME_CHARACTERS);
    if (text[name] == ':' && text[name + 1] != ':')
        text += name + 1;
    // Blanks mean nothing, so only a comma tells "do i = 1, n" from an assignment to "doi".
    bool has_equals = has_character(text, '=', false), has_comma = has_character(text, ',', false);
    bool assigns = has_equals && !has_comma, declares = strstr(text, "::") && text[name] != '(';
    bool ends_labelled = false;
    if (string_starts_with(text, "do") && !assigns && !declares &&
        !string_starts_with(text, "double")) {
        *VECTOR_ADD(&scanner->open) =
            (struct open_loop){(uint32_t)scanner->found->list.count, strtoul(text + 2, NULL, 10)};
        add_statement(scanner, false)->is_short = is_short(text);
    } else if (assigns && !declares && has_character(text, ':', true)) {
        add_statement(scanner, true);
    }
    while (label && scanner->open.count &&
           scanner->open.items[scanner->open.count - 1].label == label) {
        close_loop(scanner);
        ends_labelled = true;
    }
    if (string_starts_with(text, "enddo") && !has_equals && !ends_labelled)
        close_loop(scanner);
}

static void end_statement(struct scanner *scanner)
{
    if (!scanner->text.count)
        return;
    *VECTOR_ADD(&scanner->text) = '\0';
    take_statement(scanner, scanner->text.items);
    scanner->text.count = scanner->directive = 0;
    scanner->quote = 0;
}

// True if it ends in an ampersand.
static bool read_code(struct scanner *scanner, const char *at, const char *end, uint32_t line)
{
    bool goes_on = false;
    for (; at < end && (scanner->quote || *at != '!'); at++) {
        if (isspace((unsigned char)*at))
            continue;
        goes_on = *at == '&';
        if (scanner->quote) {
            scanner->quote = (char)(*at == scanner->quote ? 0 : scanner->quote);
        } else if (*at == '"' || *at == '\'') {
            scanner->quote = *at;
        } else if (*at == ';') {
            end_statement(scanner);
        } else if (!goes_on) {
            scanner->first = scanner->text.count ? scanner->first : line;
            scanner->last = line;
            *VECTOR_ADD(&scanner->text) = (char)tolower((unsigned char)*at);
        }
    }
    return goes_on;
}

static bool is_loop_directive(const char *at, const char *end)
{
    SCOPED_FREE char *comment = string_format("%.*s", (int)(end - at), at);
    return strcasestr(comment, "$omp") == comment + 1 && !strcasestr(comment, " end") &&
           (strcasestr(comment, " do") || strcasestr(comment, " simd"));
}

static void read_line(struct scanner *scanner, const char *start, const char *end, uint32_t line,
                      bool has_fixed_form)
{
    enum {
        MARK_COLUMN = 5 // from 0; anything there but a zero continues a line of fixed form
    };
    const char *at = start;
    while (at < end && isspace((unsigned char)*at))
        at++;
    if (at == end || *at == '#')
        return;
    bool continues = has_fixed_form && at - start == MARK_COLUMN && *start == ' ' && *at != '0';
    if (!continues && (*at == '!' || (has_fixed_form && strchr("cC*", *start)))) {
        if (memchr(at, '$', (size_t)(end - at)) && is_loop_directive(at, end)) {
            end_statement(scanner);
            scanner->directive = line;
        }
        return;
    }
    if (has_fixed_form && !continues)
        end_statement(scanner);
    if (!read_code(scanner, at + continues, end, line) && !has_fixed_form)
        end_statement(scanner);
}

bool loop_statements_scan_fortran(struct loop_statements *found, const char *text, size_t size,
                                  bool has_fixed_form)
{
    struct scanner scanner = {found, .balances = true};
    uint32_t line = 1;
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *end = memchr(text + at, '\n', size - at);
        length = end ? (size_t)(end - text) - at : size - at;
        read_line(&scanner, text + at, text + at + length, line++, has_fixed_form);
    }
    end_statement(&scanner);
    VECTOR_FREE(&scanner.open);
    VECTOR_FREE(&scanner.text);
    return scanner.balances && !scanner.open.count;
}
