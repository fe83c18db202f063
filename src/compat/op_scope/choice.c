#include "compat/op_scope/choice.h"

#include <ctype.h>
#include <strings.h>

#include "agent/settings.h"
#include "base/text.h"
#include "events/watchpoints.h"
#include "record/event_trial.h"

static bool is_clock(const char *name)
{
    static const char *const names[] = {OP_CLOCK, "UNHALTED_CORE_CYCLES", "PAPI_REF_CYC"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

// A comma between a unit's slashes is a part of the name.
static size_t item_length(const char *item)
{
    bool may_have_terms = !string_starts_with(item, WATCHPOINT_PREFIX), in_terms = false;
    size_t length = 0;
    for (; item[length] && (in_terms || item[length] != ','); length++)
        in_terms ^= may_have_terms && item[length] == '/';
    return length;
}

static struct error *find_event(struct op_choice *choice, const char *name, const char *bucket,
                                struct event_definition *event)
{
    const char *known_as = is_clock(name) ? "cycles" : name;
    SCOPED(event_list) plain = {0};
    TRY(event_list_add(&plain, known_as));
    *event = plain.events.items[0];
    event->name = name;
    if (!bucket)
        return NULL;
    SCOPED(event_list) with_bucket = {0};
    struct error *error = event_list_add(
        &with_bucket, arena_format(&choice->legend.arena, "%s@%s", known_as, bucket));
    if (!error) {
        event->period = with_bucket.events.items[0].period;
        return NULL;
    }
    error_destroy(error);
    return error_usage("'%s' in OP_SCOPE_EVENTS is no bucket size; write a whole number from 1 on, "
                       "such as %s@5000",
                       bucket, name);
}

static const char *find_key(struct arena *arena, const struct event_definition *event)
{
    if (is_clock(event->name))
        return OP_CLOCK;
    bool has_modes = strpbrk(event->name, ":/") != NULL; // which its meaning leaves out
    char *key = arena_string(arena, *event->meaning && !has_modes ? event->meaning : event->name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

static const char *find_fallback(struct arena *arena, struct event_definition clock, uint64_t rate)
{
    SCOPED(event_means) means = event_means_find(SAMPLER_AUTO, rate);
    struct error *reason = event_try(&clock, &means);
    const char *sentence =
        reason ? arena_format(arena, "%s falls back to CPU time, one count for each 100 us%s: %s",
                              clock.name, clock.period ? " whatever its bucket size" : "",
                              reason->message)
               : NULL;
    error_destroy(reason);
    return sentence;
}

static struct error *add_item(struct op_choice *choice, char *item, uint64_t rate)
{
    struct op_legend *legend = &choice->legend;
    for (size_t length = strlen(item); length && isspace((unsigned char)item[length - 1]);)
        item[--length] = '\0';
    const char *name = strsep(&item, "@");
    if (!*name)
        return error_usage("an event's name is missing in OP_SCOPE_EVENTS; write a list such as "
                           "" OP_CLOCK ",page-faults@100");
    struct event_definition event;
    TRY(find_event(choice, name, item, &event));
    struct op_event entry = {name, find_key(&legend->arena, &event), name, event.period};
    VECTOR_EACH(other, &legend->events)
        if (strcmp(other->key, entry.key) == 0)
            return error_usage("'%s' and '%s' in OP_SCOPE_EVENTS are one event; name it once",
                               other->name, name);
    if (is_clock(name) && (choice->fallback = find_fallback(&legend->arena, event, rate))) {
        entry.metric = "cpu";
        entry.bucket = 0;
    } else if (choice->recorded.events.count == EVENTS_MAX) {
        return error_usage("'%s' is one event more than the %d that a run can have; set "
                           "OP_SCOPE_CTRLOC, and measure the rest in another run",
                           name, EVENTS_MAX);
    } else {
        *VECTOR_ADD(&choice->recorded.events) = event;
    }
    *VECTOR_ADD(&legend->events) = entry;
    return NULL;
}

struct error *op_choice_read(struct op_choice *choice, const char *text, uint64_t rate)
{
    for (const char *at = text ? text : OP_CLOCK;; at++) {
        at += strspn(at, " \t\r\n");
        size_t length = item_length(at);
        TRY(add_item(choice, arena_copy(&choice->legend.arena, at, length), rate));
        at += length;
        if (!*at)
            return NULL;
    }
}

void op_choice_drop(struct op_choice *choice)
{
    op_legend_drop(&choice->legend);
    event_list_drop(&choice->recorded);
}

static void add_literally(struct text *pattern, const char *name)
{
    for (; *name; name++) {
        if (strchr("\\.[()*+?{|^$", *name))
            text_add_char(pattern, '\\');
        text_add_char(pattern, *name);
    }
}

struct error *op_choice_read_executable(const char *path, char **pattern)
{
    const char *name = string_base_name(path);
    SCOPED_FREE char *file = realpath(path, NULL);
    SCOPED(text) text = {0};
    text_add(&text, "^(");
    add_literally(&text, name);
    if (file && strcmp(string_base_name(file), name) != 0) {
        text_add_char(&text, '|');
        add_literally(&text, string_base_name(file));
    }
    text_add(&text, ")$");
    if (!*name || text.length >= SETTINGS_MAX_PATTERN)
        return error_usage("OP_SCOPE_EXE cannot be '%s'; name the executable to measure", path);
    *pattern = text_take(&text);
    return NULL;
}
