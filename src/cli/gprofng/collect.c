#include "compat/gprofng/collect.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/record_command.h"
#include "compat/gprofng/counters.h"

static const struct option options[] = {
    {0, "-o", "NAME.er", "write the experiment here instead of test.N.er; never overwrites"},
    {0, "-O", "NAME.er", "the same, but replace an earlier experiment"},
    {0, "-p", "RATE", "sample CPU time every 10 ms (on), 100 (lo), 1 (hi) or that many; or off"},
    {0, "-h", "COUNTERS",
     "also sample CTR[~ATTR=VALUE],[RATE],...; or cycles, insts and llm at the rate auto, lo, on "
     "or hi. Alone, list the counters"},
    {0, "-F", "WHICH", "record descendant processes: on, off, or =REGEX for those that match"},
    {0, "-t", "[A-]B[m]", "record only until second or minute B, and from A"},
    {0, "-y", "SIGNAL[,r]", "pause or resume at each such signal; start paused, unless with r"},
    {0, "-a", "WHAT",
     "copy in the binaries (ldobjects, the default), the sources (src), both (on) or nothing "
     "(off)",
     WORDS_OF(collect_archivings)},
    {0, "-j", "on|off|PATH", "run a .jar or .class file with that JVM; on and off change nothing"},
    {0, "-J", "OPTIONS", "give these to the JVM"},
    {0, "-C", "TEXT", "keep a comment for the header; up to ten"},
    {0, "-n", NULL, "only print the 'sonde record' command that it stands for"},
    {0, "--verbose", "on|off", "print that command, and run it"},
    {0, "--version", NULL, "print the version"},
    {0},
};

static struct error *list_counters(int *status)
{
    puts("Counters with a name of gprofng's, and the events that they stand for:");
    for (const struct counter_alias *each = counter_aliases; each->alias; each++)
        printf("  %-8s %-15s %s\n", each->alias, each->event, each->title);
    puts("\nThe events that work here, which -h takes too:");
    return command_run_words(&command_events, (char *[]){NULL}, status);
}

static void add_sources(char *experiment)
{
    struct error *error = command_run_words(
        &command_archive, (char *[]){"-q", "-a", "src", "--", experiment, NULL}, &(int){0});
    if (error)
        console_warn(error->message);
    error_destroy(error);
}

static void describe(struct text *out, const struct collection *collection)
{
    text_add(out, "sonde record");
    for (char **word = collection->arguments.items; *word; word++) {
        text_add_char(out, ' ');
        text_add_shell_word(out, *word);
    }
}

static struct error *run(const struct invocation *call, int *status)
{
    const char *first = call->operands[0];
    bool has_keyword = first && strcmp(first, "app") == 0;
    if (!has_keyword && !(first && string_starts_with(first, "--")))
        return error_usage("collect needs the word app; write 'sonde collect app PROGRAM [ARGS]'");
    SCOPED(collection) collection = {0};
    TRY(collect_translate(&collection, call->operands + has_keyword));
    if (collection.wish == COLLECT_COUNTERS)
        return list_counters(status);
    if (collection.wish == COLLECT_HELP)
        help_print(&command_collect);
    if (collection.wish == COLLECT_VERSION)
        help_print_version();
    if (collection.wish > COLLECT_DRY_RUN)
        return NULL;
    SCOPED(text) command = {0};
    describe(&command, &collection);
    SCOPED(invocation) record = {0};
    TRY(command_parse(&command_record, collection.arguments.items, &record));
    struct record_variant variant = {"test", ".er",
                                     collection.archives_sources ? add_sources : NULL,
                                     collection.wish == COLLECT_DRY_RUN};
    if (collection.is_verbose && !variant.only_checks)
        console_say("%s", command.chars);
    TRY(record_command_run(&record, &variant, status));
    if (variant.only_checks)
        printf("Collection parameters:\n\t%s\n", command.chars);
    return NULL;
}

const struct command command_collect = {
    .name = "collect",
    .operands = "app [OPTIONS] PROGRAM [ARGS]",
    .summary = "record, with gprofng's options",
    .description = "Does what 'sonde record' does, with the options and defaults of 'gprofng "
                   "collect app'. Every other command reads the experiment too.",
    .options = options,
    .examples =
        (const struct example[]){{"sonde collect app ./app input.dat", "Write test.1.er."},
                                 {"sonde collect app -O hot.er -p hi -h cycles,,insts ./app",
                                  "Sample every millisecond, and two counters too."},
                                 {0}},
    .runs_program = true,
    .parses_itself = true,
    .run = run,
};
