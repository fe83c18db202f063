// `sonde display html`.
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/gprofng/display.h"
#include "compat/gprofng/collect.h"

struct wishes {
    const char *directory;
    bool may_replace, is_quiet;
    VECTOR(char *) experiments;
};

static void wishes_drop(struct wishes *wishes)
{
    VECTOR_FREE(&wishes->experiments);
}

static bool is_either(const char *word, const char *brief, const char *full)
{
    return !strcmp(word, brief) || !strcmp(word, full);
}

static struct error *read_option(struct wishes *wishes, const char *option, const char *value)
{
    bool is_on, replaces = is_either(option, "-O", "--overwrite");
    bool is_quiet = is_either(option, "-q", "--quiet"),
         is_debug = is_either(option, "-d", "--debug");
    if (is_either(option, "-hp", "--highlight-percentage"))
        return error_usage("gprofng's option %s is not supported: the page colours each line by "
                           "its share; leave it out",
                           option);
    if (!replaces && !is_quiet && !is_debug && !is_either(option, "-o", "--output") &&
        !is_either(option, "-w", "--warnings"))
        return error_usage("display html has no option '%s'; 'sonde help display' lists them",
                           option);
    if (!value)
        return error_usage("%s needs a value; 'sonde help display' tells which", option);
    if (is_debug)
        return strcmp(value, "off") == 0
                   ? NULL
                   : error_usage("gprofng's option %s is not supported; leave it out", option);
    if (replaces || is_either(option, "-o", "--output")) {
        if (wishes->directory)
            return error_usage("the directory is named twice; give -o or -O once");
        wishes->directory = value;
        wishes->may_replace = replaces;
        return NULL;
    }
    TRY(collect_read_switch(option, value, &is_on));
    wishes->is_quiet |= is_on == is_quiet;
    return NULL;
}

// Sets `*is_new` if it made the directory.
static struct error *make_directory(const struct wishes *wishes, char **name, bool *is_new)
{
    for (unsigned number = 1;; number++) {
        free(*name);
        *name = wishes->directory ? string_copy(wishes->directory)
                                  : string_format("display.%u.html", number);
        *is_new = mkdir(*name, 0777) == 0;
        if (*is_new || (errno == EEXIST && wishes->may_replace))
            return NULL;
        if (errno != EEXIST)
            return error_failure("cannot make %s: %s; choose another place with -o DIR", *name,
                                 strerror(errno));
        if (wishes->directory)
            return error_failure(
                "%s exists already; choose another name, or replace its page with -O", *name);
    }
}

struct error *display_html(char **words)
{
    SCOPED(wishes) wishes = {0};
    for (; *words; words++) {
        if (**words != '-') {
            *VECTOR_ADD(&wishes.experiments) = *words;
            continue;
        }
        TRY(read_option(&wishes, words[0], words[1]));
        words++;
    }
    *VECTOR_ADD(&wishes.experiments) = NULL;
    SCOPED_FREE char *directory = NULL;
    bool is_new;
    TRY(make_directory(&wishes, &directory, &is_new));
    SCOPED_FREE char *page = string_format("%s/index.html", directory);
    SCOPED(invocation) call = {.operands = wishes.experiments.items,
                               .operand_count = wishes.experiments.count - 1};
    command_give(&command_view, &call, "html", page);
    console_silence(wishes.is_quiet);
    struct error *error = command_view.run(&call, &(int){0});
    console_silence(false);
    if (error && is_new)
        rmdir(directory);
    return error;
}
