#include "cli/manual/pages.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/help.h"
#include "cli/manual/grammar.h"
#include "cli/output_file.h"
#include "views/view.h"

enum {
    LINE_WIDTH = 60 // of the source, after which the next blank breaks it
};

// Left alone, roff would obey some of these, and print the others in shapes that no shell takes.
static const char *const escapes[128] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};

static void put_char(FILE *page, unsigned char c)
{
    if (c < COUNT_OF(escapes) && escapes[c])
        fputs(escapes[c], page);
    else
        putc(c, page);
}

static void put(FILE *page, const char *font, const char *text)
{
    fprintf(page, "\\f%s", font);
    while (*text)
        put_char(page, (unsigned char)*text++);
    fputs("\\fR", page);
}

static void put_prose(FILE *page, const char *text)
{
    size_t column = 0;
    for (; *text; text++) {
        if (*text == ' ' && column && (column > LINE_WIDTH || text[-1] == '.')) {
            putc('\n', page);
            column = 0;
            continue;
        }
        if (!column++ && *text == '.')
            fputs("\\&", page);
        put_char(page, (unsigned char)*text);
    }
    putc('\n', page);
}

static void put_item(FILE *page, const char *term, const char *meaning)
{
    fputs(".TP\n", page);
    put(page, "B", term);
    putc('\n', page);
    put_prose(page, meaning);
}

static void put_head(FILE *page, const char *name, const char *summary)
{
    fputs(".TH ", page);
    for (const char *c = name; *c; c++)
        put_char(page, (unsigned char)toupper(*c));
    // Options and names must stay whole, so nothing is hyphenated.
    fputs(" 1 \"\" \"Sonde " SONDE_VERSION "\" \"Sonde Manual\"\n"
          ".nr HY 0\n.nh\n.ad l\n.SH NAME\n",
          page);
    SCOPED_FREE char *line = string_format("%s - %s", name, summary);
    put_prose(page, line);
}

// What is typed as it stands is bold, and what is to be replaced is italic.
static void put_synopsis(FILE *page, const char *command, const char *operands)
{
    SCOPED_FREE char *line = string_format("sonde %s%s%s", command, *operands ? " " : "", operands);
    for (const char *at = line; *at;) {
        int length = (int)strcspn(at, " [].");
        SCOPED_FREE char *word = string_format("%.*s", length, at);
        if (length)
            put(page, isupper((unsigned char)*at) ? "I" : "B", word);
        else
            put_char(page, (unsigned char)*at);
        at += length ? length : 1;
    }
    putc('\n', page);
}

static void put_option(FILE *page, const struct option *option)
{
    fputs(".TP\n", page);
    if (option->letter) {
        put(page, "B", (char[]){'-', option->letter, '\0'});
        fputs(", ", page);
    }
    put(page, "B", option->name);
    if (option->argument) {
        putc(' ', page);
        put(page, "I", option->argument);
    }
    putc('\n', page);
    put_prose(page, option->help);
}

static void put_examples(FILE *page, const struct example *examples)
{
    fputs(".SH EXAMPLES\n", page);
    for (const struct example *example = examples; example->command; example++)
        put_item(page, example->command, example->effect);
}

static void put_command(FILE *page, const char *name, const struct command *command)
{
    SCOPED(grammar) grammar = grammar_of(command);
    put_head(page, name, command->summary);
    VECTOR_EACH(form, &grammar.forms) {
        fputs(form == grammar.forms.items ? ".SH SYNOPSIS\n" : ".br\n", page);
        put_synopsis(page, command->name, form->synopsis);
    }
    fputs(".SH DESCRIPTION\n", page);
    put_prose(page, command->description);
    if (grammar.views == views) { // their descriptions speak of times, which an inspection lacks
        fputs(".SH VIEWS\n", page);
        for (const struct view *const *view = views; *view; view++)
            put_item(page, (*view)->name, (*view)->description);
    }
    if (grammar.orders.count)
        fputs(".SH COMMANDS\n", page);
    VECTOR_EACH(order, &grammar.orders)
        put_option(page, order);
    fputs(".SH OPTIONS\n", page);
    VECTOR_EACH(option, &grammar.options)
        put_option(page, option);
    put_examples(page, command->examples);
    fputs(".SH SEE ALSO\n.BR sonde (1)\n", page);
}

static void put_overview(FILE *page)
{
    put_head(page, "sonde", "show where a program's time went");
    fputs(".SH SYNOPSIS\n", page);
    put_synopsis(page, "COMMAND", "[OPTIONS]");
    fputs(".br\n", page);
    put_synopsis(page, "--version", "");
    fputs(".SH DESCRIPTION\n", page);
    put_prose(page, help_purpose);
    put_prose(page, "A run is kept in an experiment, a directory named PROGRAM.N.sonde. A command "
                    "that is given none takes the newest in the current directory.");
    fputs(".SH COMMANDS\n", page);
    for (const struct command *const *command = commands; *command; command++)
        put_item(page, (*command)->name, (*command)->summary);
    fputs(".SH EXIT STATUS\n", page);
    put_prose(page,
              "0 for success, 1 for a failure, 2 for a wrong call, and 3 when --fail-above "
              "trips. A command that runs a program ends as the program does, or with 125 "
              "if Sonde fails, 126 if the program cannot be run, and 127 if it is not found.");
    put_examples(page, help_examples);
    fputs(".SH SEE ALSO\n", page);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(page, ".BR sonde\\-%s (1)%s\n", (*command)->name, command[1] ? "," : "");
    fputs(".PP\n", page);
    put_prose(page, "The full manual is installed in share/doc/sonde, beside share/man.");
}

// The overview, if `command` is NULL.
static struct error *write_page(const char *directory, const struct command *command)
{
    SCOPED_FREE char *name =
        command ? string_format("sonde-%s", command->name) : string_copy("sonde");
    SCOPED_FREE char *path = string_format("%s/%s.1", directory, name);
    FILE *page;
    TRY(output_file_open(path, true, &page));
    if (command)
        put_command(page, name, command);
    else
        put_overview(page);
    return output_file_close(page, path);
}

struct error *pages_write(const char *directory)
{
    if (!*directory)
        return error_usage("--man needs a directory; write --man . for this one");
    mkdir(directory, 0777); // if that fails, so does the first page, which says why
    for (const struct command *const *command = commands; *command; command++)
        TRY(write_page(directory, *command));
    return write_page(directory, NULL);
}
