#include "cli/gprofng/display.h"

#include "base/choices.h"
#include "compat/gprofng/collect.h"
#include "compat/gprofng/commands.h"

static const struct option options[] = {
    {0, "-script", "FILE", "text: run the commands in this file"},
    {0, "-func", NULL, "src: list the functions"},
    {0, "-source", "ITEM TAG", "src: the source of a function or a file, or of 'all -1'"},
    {0, "-disasm", "ITEM TAG", "src: the same with its instructions"},
    {0, "-outfile", "FILE", "text and src: write what follows there"},
    {'o', "--output", "DIR", "html: write there instead of display.N.html; never overwrites"},
    {'O', "--overwrite", "DIR", "html: the same, but replace an earlier page"},
    {'q', "--quiet", "on|off", "html: print no messages"},
    {'w', "--warnings", "on|off", "html: the opposite"},
    {0, "--verbose", "on|off", "accepted; there is no more to tell"},
    {0, "--version", NULL, "print the version"},
    {0},
};

static void list_orders(void)
{
    printf("\nCommands of 'display text', which start with a dash on the command line:\n");
    for (const struct order *order = orders; order->name; order++) {
        SCOPED_FREE char *call = string_format("%s %s", order->name, order->usage);
        help_print_item(call, order->help);
    }
}

// Takes out the options that all forms have. Sets `*is_done` if one was all that is asked for.
static struct error *take_common_options(char **words, bool *is_done)
{
    char **kept = words;
    for (; *words && !*is_done; words++) {
        bool is_verbose;
        if (strcmp(*words, "--help") == 0)
            help_print(&command_display);
        else if (strcmp(*words, "--version") == 0)
            help_print_version();
        *is_done = !strcmp(*words, "--help") || !strcmp(*words, "--version");
        if (strcmp(*words, "--verbose") != 0)
            *kept++ = *words;
        else
            TRY(collect_read_switch("--verbose", words[1] ? *++words : "", &is_verbose));
    }
    *kept = NULL;
    return NULL;
}

static struct error *run(const struct invocation *call, int *status)
{
    static const char *const keywords[] = {"text", "src", "html"};
    static struct error *(*const forms[])(char **words) = {display_text, display_source,
                                                           display_html};
    (void)status;
    bool is_done = false;
    TRY(take_common_options(call->operands, &is_done));
    if (is_done)
        return NULL;
    if (!call->operands[0])
        return error_usage("display needs text, src or html; write 'sonde display text -functions "
                           "EXPERIMENT'");
    size_t form;
    TRY(choices_pick(keywords, COUNT_OF(keywords), "form of display", call->operands[0], &form));
    return forms[form](call->operands + 1);
}

const struct command command_display = {
    .name = "display",
    .operands = "text [COMMANDS] [EXPERIMENT...] | src [OPTIONS] BINARY | html [OPTIONS] "
                "[EXPERIMENT...]",
    .summary = "report, in gprofng's language",
    .description = "Shows Sonde's experiments as 'gprofng display' would. 'text' runs its commands "
                   "from left to right, or without any reads them from the terminal. 'src' lists a "
                   "binary that has not run, and 'html' writes the viewer as a page.",
    .options = options,
    .examples =
        (const struct example[]){
            {"sonde display text -limit 5 -functions test.1.er", "The four hottest functions."},
            {"sonde display text -compare delta -functions old.er new.er", "What changed."},
            {"sonde display text -thread_select 2 -source solve test.1.er", "One thread's lines."},
            {0}},
    .add_help = list_orders,
    .parses_itself = true,
    .run = run,
};
