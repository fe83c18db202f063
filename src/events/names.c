#include "events/names.h"

#include <ctype.h>
#include <strings.h>

#include "base/choices.h"
#include "base/text.h"
#include "events/directory.h"
#include "events/generic.h"
#include "events/native.h"
#include "events/pmu.h"
#include "events/presets.h"
#include "events/tracepoints.h"
#include "events/watchpoints.h"

const char *const event_family_names[EVENT_FAMILIES] = {
    "hardware", "cache", "software", "preset", "pmu", "watchpoint", "native", "tracepoint", "raw"};

void names_list(struct catalog *catalog)
{
    generic_list(catalog);
    presets_list(catalog);
    pmu_list(catalog);
    native_list(catalog);
    tracepoints_list(catalog);
}

static bool find_raw(const char *name, struct event_definition *event)
{
    if (*name != 'r')
        return false;
    SCOPED_FREE char *digits =
        string_format("%s%s", string_starts_with(name, "r0x") ? "" : "0x", name + 1);
    uint64_t config;
    if (!directory_parse_number(digits, &config))
        return false;
    event->family = FAMILY_RAW;
    definition_add_unit(event, (struct event_code){PERF_TYPE_RAW, config});
    return true;
}

// Cuts off perf's letters for the modes, and gives those. Its 'p' asks for what is done anyway.
static uint64_t take_modes(char *name)
{
    char *letters = name + strlen(name);
    while (letters > name && strchr("ukpP", letters[-1]))
        letters--;
    if (letters == name || !*letters || !strchr(":/", letters[-1]))
        return 0;
    uint64_t modes =
        (strchr(letters, 'u') ? TRAIT_IN_USER : 0) | (strchr(letters, 'k') ? TRAIT_IN_KERNEL : 0);
    letters[letters[-1] == ':' ? -1 : 0] = '\0';
    return modes;
}

static struct error *find_plain(const char *name, struct event_definition *event)
{
    if (string_starts_with(name, WATCHPOINT_PREFIX))
        return watchpoints_parse(name + strlen(WATCHPOINT_PREFIX), event);
    if (generic_find(name, event) || find_raw(name, event) || tracepoints_find(name, event))
        return NULL;
    TRY(presets_find(name, event));
    if (!event->spec.unit_count)
        TRY(pmu_find(name, event));
    return event->spec.unit_count ? NULL : native_find(name, event);
}

static void add_nearest(struct text *text, const char *name)
{
    enum {
        MOST = 3
    };
    SCOPED(catalog) catalog = {0};
    names_list(&catalog);
    SCOPED(choices) left = {0};
    VECTOR_EACH(entry, &catalog.entries)
        choices_add(&left, entry->name);
    for (int count = 0; count < MOST; count++) {
        const char *nearest = choices_nearest(&left, name);
        for (size_t i = 0; !nearest && strlen(name) > 2 && i < left.names.count; i++)
            nearest = strcasestr(left.names.items[i], name) ? left.names.items[i] : NULL;
        if (!nearest)
            return;
        text_format(text, "%s'%s'", count ? " or " : "", nearest);
        VECTOR_EACH(each, &left.names) // two units may share a name
            *each = strcmp(*each, nearest) == 0 ? "" : *each;
    }
}

static struct error *explain_unknown(const char *name)
{
    SCOPED(text) nearest = {0};
    add_nearest(&nearest, name);
    bool is_preset = strncasecmp(name, "PAPI_", 5) == 0;
    bool seems_native = !is_preset && (isupper((unsigned char)*name) || strstr(name, "::"));
    const char *absence = seems_native        ? native_absence()
                          : strchr(name, ':') ? tracepoints_absence()
                                              : NULL;
    const char *cause = is_preset ? "it is no preset that needs only one counter" : "it is unknown";
    if (nearest.length)
        return error_usage("%s; did you mean %s?", cause, nearest.chars);
    if (absence)
        return error_create(seems_native ? ERROR_USAGE : ERROR_FAILURE, "%s, and %s", cause,
                            absence);
    return error_usage("%s; 'sonde events' lists those that work here", cause);
}

struct error *names_find(const char *name, struct event_definition *event)
{
    *event = (struct event_definition){.name = name};
    SCOPED_FREE char *plain = string_copy(name);
    uint64_t modes = take_modes(plain);
    TRY(find_plain(plain, event));
    if (!event->spec.unit_count)
        return explain_unknown(plain);
    event->spec.traits |= modes;
    if (event->spec.traits == TRAIT_IN_KERNEL) // only a part of what that name means
        *event->meaning = '\0';
    return NULL;
}

#define RATE_UNIT "Hz"

static bool parse_period(const char *text, uint64_t *period)
{
    static const char suffixes[] = "kMG";
    SCOPED_FREE char *digits = string_copy(text);
    char *last = digits + strlen(digits) - (*digits != '\0');
    const char *suffix = *last ? strchr(suffixes, *last == 'K' ? 'k' : *last) : NULL;
    if (suffix)
        *last = '\0';
    bool fits = directory_parse_number(digits, period);
    for (const char *each = suffixes; suffix && each <= suffix; each++)
        fits = fits && !__builtin_mul_overflow(*period, 1000, period);
    return fits && *period && *period <= INT64_MAX;
}

// The terms between a unit's slashes have commas of their own.
static size_t item_length(const char *item)
{
    size_t length = strcspn(item, ",/");
    const char *closing = item[length] == '/' && !string_starts_with(item, WATCHPOINT_PREFIX)
                              ? strchr(item + length + 1, '/')
                              : NULL;
    length = closing ? (size_t)(closing - item) : length;
    return length + strcspn(item + length, ",");
}

static struct error *add_item(struct event_list *list, const char *text, size_t start,
                              size_t length)
{
    while (length && text[start + length - 1] == ' ')
        length--;
    char *period = arena_copy(&list->arena, text + start, length), *name = strsep(&period, "@");
    if (!*name)
        return error_usage("-e cannot be '%s': an event is missing at character %zu; write a list "
                           "such as cycles,page-faults@100",
                           text, start + 1);
    struct event_definition event;
    struct error *reason = names_find(name, &event);
    if (reason) {
        struct error *error =
            error_create(reason->kind, "cannot count the event '%s': %s", name, reason->message);
        error_destroy(reason);
        return error;
    }
    bool is_rate = period && string_ends_with(period, RATE_UNIT);
    if (is_rate)
        period[strlen(period) - strlen(RATE_UNIT)] = '\0';
    if (period && !parse_period(period, is_rate ? &event.spec.rate : &event.period))
        return error_usage("-e cannot be '%s': '%s' at character %zu is no period; write a whole "
                           "number from 1 on, such as %s@5000 or %s@2M, or a rate such as %s@100Hz",
                           text, period, start + strlen(name) + 2, name, name, name);
    VECTOR_EACH(other, &list->events)
        if (strcmp(other->name, name) == 0)
            return error_usage("the event '%s' is named twice; name it once", name);
    if (list->events.count == EVENTS_MAX)
        return error_usage("'%s' is one event more than the %d that a run can have; record the "
                           "rest in another, and name both experiments in the report",
                           name, EVENTS_MAX);
    *VECTOR_ADD(&list->events) = event;
    return NULL;
}

struct error *event_list_add(struct event_list *list, const char *text)
{
    for (size_t start = 0, length;; start += length + 1) {
        start += strspn(text + start, " ");
        length = item_length(text + start);
        TRY(add_item(list, text, start, length));
        if (!text[start + length])
            return NULL;
    }
}

void event_list_drop(struct event_list *list)
{
    arena_deinit(&list->arena);
    VECTOR_FREE(&list->events);
}
