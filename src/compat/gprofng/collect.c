#include "compat/gprofng/collect.h"

#include <ctype.h>
#include <math.h>
#include <sys/stat.h>

#include "base/choices.h"
#include "base/text.h"
#include "compat/gprofng/counters.h"

enum {
    RATE_OFF = 1, // CPU time is always accounted for, and this is the least
    RATE_LOW = 10,
    RATE_USUAL = 100,
    RATE_HIGH = 1000,
    MAX_COMMENTS = 10
};

struct translation {
    struct collection *result;
    unsigned rate;
    size_t comments;
    VECTOR(const char *) counters, java_options;
    const char *archiving, *java;
};

static void translation_drop(struct translation *translation)
{
    VECTOR_FREE(&translation->counters);
    VECTOR_FREE(&translation->java_options);
}

static void add(struct translation *translation, const char *word)
{
    *VECTOR_ADD(&translation->result->arguments) = (char *)word;
}

static struct error *give(struct translation *translation, const char *option, const char *value)
{
    add(translation, option);
    if (value)
        add(translation, value);
    return NULL;
}

static unsigned rate_of_word(const char *word)
{
    return !strcmp(word, "on")                            ? RATE_USUAL
           : !strcmp(word, "lo") || !strcmp(word, "low")  ? RATE_LOW
           : !strcmp(word, "hi") || !strcmp(word, "high") ? RATE_HIGH
                                                          : 0;
}

static struct error *read_clock(struct translation *translation, const char *value)
{
    translation->rate = strcmp(value, "off") == 0 ? RATE_OFF : rate_of_word(value);
    if (translation->rate)
        return NULL;
    char *unit;
    double interval = strtod(value, &unit);
    double rate = (*unit == 'u' ? 1e6 : 1e3) / interval;
    if (unit == value ||
        (*unit && (!strchr("um", *unit) || (unit[1] && strcmp(unit + 1, "s") != 0))) ||
        !(rate >= 1 && rate <= 1e6))
        return error_usage("-p cannot be '%s'; give off, on, lo, hi, or milliseconds up to 1000, "
                           "such as 5 or 500u",
                           value);
    translation->rate = (unsigned)lround(rate);
    return NULL;
}

// Both ends are minutes if the text ends in m.
static struct error *read_time(struct translation *translation, const char *value)
{
    char *end;
    double first = 0, last = strtod(value, &end);
    bool is_read = isdigit((unsigned char)*value);
    if (is_read && end[strspn(end, "ms")] == '-') {
        first = last * (*end == 'm' || (*end == '-' && string_ends_with(value, "m")) ? 60 : 1);
        const char *second = end + strspn(end, "ms") + 1;
        last = strtod(second, &end);
        is_read = isdigit((unsigned char)*second);
    }
    last *= *end == 'm' ? 60 : 1;
    if (!is_read || (*end && (!strchr("ms", *end) || end[1])) || (last != 0 && last <= first))
        return error_usage("-t cannot be '%s'; give seconds or minutes, such as 30 or 2m, or a "
                           "period such as 10-30",
                           value);
    struct arena *arena = &translation->result->arena;
    if (first > 0)
        give(translation, "--delay", arena_format(arena, "%.9g", first));
    return last > 0 ? give(translation, "--duration", arena_format(arena, "%.9g", last - first))
                    : NULL;
}

static struct error *read_signal(struct translation *translation, const char *value)
{
    size_t length = strcspn(value, ",");
    if (value[length] && strcmp(value + length, ",r") != 0)
        return error_usage("-y cannot be '%s'; give a signal such as USR1, or USR1,r to start "
                           "resumed",
                           value);
    give(translation, "--toggle", arena_copy(&translation->result->arena, value, length));
    return value[length] ? NULL : give(translation, "--paused", NULL);
}

static struct error *read_following(struct translation *translation, const char *value)
{
    if (*value == '=' && value[1])
        return give(translation, "--descendants", value + 1);
    if (strcmp(value, "off") == 0)
        return give(translation, "--no-descendants", NULL);
    return !strcmp(value, "on") || !strcmp(value, "all")
               ? NULL
               : error_usage("-F cannot be '%s'; give on, off or =REGEX", value);
}

struct error *collect_read_switch(const char *option, const char *word, bool *is_on)
{
    *is_on = strcmp(word, "on") == 0;
    return *is_on || !strcmp(word, "off")
               ? NULL
               : error_usage("%s cannot be '%s'; give on or off", option, word);
}

const char *const collect_archivings[] = {"off",           "on",  "ldobjects",
                                          "usedldobjects", "src", "usedsrc"};

struct error *collect_read_archiving(const char *word, bool *binaries, bool *sources)
{
    size_t index;
    TRY(choices_pick(collect_archivings, COUNT_OF(collect_archivings), "value of -a", word,
                     &index));
    *binaries = index == 1 || string_ends_with(word, "ldobjects");
    *sources = index == 1 || string_ends_with(word, "src");
    return NULL;
}

static struct error *read_java(struct translation *translation, const char *value)
{
    if (!strcmp(value, "off"))
        return give(translation, "--no-java", NULL);
    if (!strcmp(value, "on"))
        return NULL;
    struct stat status;
    if (stat(value, &status))
        return error_usage("-j cannot be '%s', which does not exist; give on, off, or the path of "
                           "a JVM",
                           value);
    translation->java = S_ISDIR(status.st_mode)
                            ? arena_format(&translation->result->arena, "%s/bin/java", value)
                            : value;
    return NULL;
}

static struct error *refuse_unless_off(const char *option, const char *value, const char *remedy)
{
    return strcmp(value, "off") == 0
               ? NULL
               : error_usage("gprofng's option %s is not supported; %s", option, remedy);
}

static struct error *read_option(struct translation *translation, const char *option,
                                 const char *value)
{
    switch (option[1]) {
    case 'o':
    case 'O':
        return give(translation, option[1] == 'o' ? "-o" : "-O", value);
    case 'p':
        return read_clock(translation, value);
    case 'h':
        *VECTOR_ADD(&translation->counters) = value;
        return NULL;
    case 'F':
        return read_following(translation, value);
    case 't':
        return read_time(translation, value);
    case 'y':
        return read_signal(translation, value);
    case 'a':
        translation->archiving = value;
        return NULL;
    case 'j':
        return read_java(translation, value);
    case 'J':
        *VECTOR_ADD(&translation->java_options) = value;
        return NULL;
    case 'C':
        return ++translation->comments > MAX_COMMENTS
                   ? error_usage("-C is given more than %d times; join some comments", MAX_COMMENTS)
                   : give(translation, "--comment", value);
    case 's':
        return refuse_unless_off("-s", value,
                                 "use 'sonde record --locks' to measure waits for locks");
    case 'i':
        return refuse_unless_off(
            "-i", value, "use 'sonde record --blocked' to see the time in reads and writes");
    case 'H':
        return refuse_unless_off("-H", value, "Sonde does not trace the heap, so leave it out");
    default:
        return refuse_unless_off(
            option[1] == 'S' ? "-S" : "-l", value,
            "leave it out, and use 'display text -seconds' to see the run over time");
    }
}

// Adds ":u", or what libpfm4 calls the attribute.
static struct error *add_attribute(struct text *event, bool is_alias, const char *attribute)
{
    static const char *const modes[][2] = {
        {"system=0", ":u"}, {"user=0", ":k"}, {"system=1", ""}, {"user=1", ""}};
    static const char *const renamed[][2] = {
        {"cmask=", "c="}, {"edge=", "e="}, {"inv=", "i="}, {"", ""}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strcmp(attribute, modes[i][0]) == 0) {
            text_add(event, modes[i][1]);
            return NULL;
        }
    }
    if (is_alias)
        return error_usage("the attribute ~%s is not supported on this counter; use ~user=0 or "
                           "~system=0, or a native name from 'sonde events native'",
                           attribute);
    size_t i = 0;
    while (!string_starts_with(attribute, renamed[i][0]))
        i++;
    text_format(event, ":%s%s", renamed[i][1], attribute + strlen(renamed[i][0]));
    return NULL;
}

static struct error *add_counter(struct translation *translation, char *counter, const char *rate)
{
    const char *name = strsep(&counter, "~");
    const struct counter_alias *alias = counter_aliases;
    while (alias->alias && strcmp(alias->alias, name) != 0)
        alias++;
    SCOPED(text) event = {0};
    text_add(&event, alias->alias ? alias->event : name);
    for (const char *attribute; (attribute = strsep(&counter, "~"));)
        TRY(add_attribute(&event, alias->alias != NULL, attribute));
    bool is_automatic = !*rate || !strcmp(rate, "auto");
    if (is_automatic && translation->rate == RATE_OFF)
        text_format(&event, "@%dHz", RATE_USUAL);
    else if (rate_of_word(rate))
        text_format(&event, "@%uHz", rate_of_word(rate));
    else if (!is_automatic && !rate[strspn(rate, "0123456789")])
        text_format(&event, "@%s", rate);
    else if (!is_automatic)
        return error_usage("-h has '%s' as the rate of %s; give auto, lo, on, hi or a number of "
                           "events, or leave it empty, as in cycles,,insts",
                           rate, name);
    return give(translation, "-e", arena_string(&translation->result->arena, text_string(&event)));
}

static struct error *add_counters(struct translation *translation, const char *value)
{
    struct arena *arena = &translation->result->arena;
    if (strcmp(value, "off") == 0)
        return NULL;
    char *rest = rate_of_word(value) || !strcmp(value, "auto")
                     ? arena_format(arena, "cycles,%s,insts,%s,llm,%s", value, value, value)
                     : arena_string(arena, value);
    for (char *counter; (counter = strsep(&rest, ",")) && (*counter || rest);) {
        const char *rate = strsep(&rest, ",");
        TRY(add_counter(translation, counter, rate ? rate : ""));
    }
    return NULL;
}

static struct error *add_target(struct translation *translation, char *const *words)
{
    struct arena *arena = &translation->result->arena;
    bool is_archive = string_ends_with(*words, ".jar"),
         is_class = string_ends_with(*words, ".class");
    bool is_java = strcmp(string_base_name(*words), "java") == 0;
    if (!is_archive && !is_class && !is_java &&
        (translation->java || translation->java_options.count))
        return error_usage(
            "%s is for Java, and %s is not java, a .jar or a .class file; leave it out",
            translation->java ? "the path of -j" : "-J", *words);
    if (is_archive || is_class || is_java)
        add(translation, translation->java ? translation->java : is_java ? *words : "java");
    VECTOR_EACH(options, &translation->java_options)
        for (char *rest = arena_string(arena, *options), *word; (word = strsep(&rest, " \t"));)
            if (*word)
                add(translation, word);
    const char *base = string_base_name(*words);
    if (is_class) {
        give(translation, "-cp",
             base == *words ? "." : arena_copy(arena, *words, (size_t)(base - *words)));
        add(translation, arena_copy(arena, base, strlen(base) - strlen(".class")));
    } else if (is_archive) {
        add(translation, "-jar");
    }
    for (words += is_class || is_java; *words; words++)
        add(translation, *words);
    return NULL;
}

// Moves past one option. Leaves `wish` alone unless that changes it.
static struct error *read_word(struct translation *translation, char *const **at)
{
    struct collection *result = translation->result;
    const char *word = *(*at)++;
    if (!strcmp(word, "--help") || !strcmp(word, "--version") || (!strcmp(word, "-h") && !**at)) {
        result->wish = word[1] == 'h'   ? COLLECT_COUNTERS
                       : word[2] == 'h' ? COLLECT_HELP
                                        : COLLECT_VERSION;
        return NULL;
    }
    if (strcmp(word, "-n") == 0) {
        result->wish = COLLECT_DRY_RUN;
        return NULL;
    }
    bool is_verbose = strcmp(word, "--verbose") == 0;
    if (!is_verbose && !strchr("oOphFtyajJCsiHSl", word[1]))
        return error_usage("gprofng's 'collect app' has no option '%s' that Sonde supports; "
                           "'sonde help collect' lists them",
                           word);
    const char *value = !is_verbose && word[2] ? word + 2 : *(*at)++;
    if (!value)
        return error_usage("%s needs a value; 'sonde help collect' tells which", word);
    return is_verbose ? collect_read_switch(word, value, &result->is_verbose)
                      : read_option(translation, word, value);
}

struct error *collect_translate(struct collection *collection, char *const *words)
{
    SCOPED(translation) translation = {collection, RATE_USUAL, .archiving = "ldobjects"};
    while (*words && **words == '-' && (*words)[1] && strcmp(*words, "--") != 0) {
        TRY(read_word(&translation, &words));
        if (collection->wish > COLLECT_DRY_RUN)
            return NULL;
    }
    words += *words && strcmp(*words, "--") == 0;
    if (!*words)
        return error_usage("no program to record; write 'sonde collect app PROGRAM [ARGS]'");
    give(&translation, "-F", arena_format(&collection->arena, "%u", translation.rate));
    VECTOR_EACH(value, &translation.counters)
        TRY(add_counters(&translation, *value));
    bool binaries;
    TRY(collect_read_archiving(translation.archiving, &binaries, &collection->archives_sources));
    give(&translation, "--keep", binaries ? "all" : "none");
    add(&translation, "--");
    TRY(add_target(&translation, words));
    add(&translation, NULL);
    return NULL;
}

void collection_drop(struct collection *collection)
{
    VECTOR_FREE(&collection->arguments);
    arena_deinit(&collection->arena);
}
