#include "events/pmu.h"

#include <stdio.h>

#include "base/choices.h"
#include "base/text.h"
#include "events/directory.h"
#include "events/generic.h"

#define UNITS "/sys/bus/event_source/devices"

static bool read_type(const char *unit, uint64_t *type)
{
    SCOPED_FREE char *text = directory_read_line(UNITS "/%s/type", unit);
    return directory_parse_number(text, type);
}

// Only the unit of one kind of core lists the processors that it serves.
static bool is_of_some_cores(const char *unit)
{
    SCOPED_FREE char *processors = directory_read_line(UNITS "/%s/cpus", unit);
    return processors;
}

static size_t find_core_units(uint64_t *types)
{
    SCOPED(directory) units = directory_read(UNITS);
    size_t count = 0;
    VECTOR_EACH(unit, &units.names)
        count +=
            count < EVENT_MAX_UNITS && is_of_some_cores(*unit) && read_type(*unit, &types[count]);
    return count;
}

size_t pmu_find_kinds_of_core(uint64_t *types)
{
    size_t count = find_core_units(types);
    return count > 1 ? count : 0;
}

bool pmu_has_core(void)
{
    uint64_t types[EVENT_MAX_UNITS];
    return read_type("cpu", types) || find_core_units(types);
}

// Beside each event may lie files with its scale and so on.
static bool is_event(const char *file)
{
    return !string_ends_with(file, ".scale") && !string_ends_with(file, ".unit") &&
           !string_ends_with(file, ".per-pkg") && !string_ends_with(file, ".snapshot");
}

static char *read_event(const char *unit, const char *name)
{
    return is_event(name) ? directory_read_line(UNITS "/%s/events/%s", unit, name) : NULL;
}

static uint64_t *find_word(struct event_code *code, const char *name)
{
    return strcmp(name, "config") == 0    ? &code->config
           : strcmp(name, "config1") == 0 ? &code->config1
           : strcmp(name, "config2") == 0 ? &code->config2
                                          : NULL;
}

// A format such as "config:0-7,32-35" tells where the bits of a value go, the lowest first.
static struct error *deposit(struct event_code *code, char *format, const char *term,
                             uint64_t value)
{
    uint64_t *word = find_word(code, strsep(&format, ":"));
    if (!word || !format)
        return error_failure("Sonde cannot set the term '%s'; leave it out", term);
    unsigned width = 0;
    for (char *range; (range = strsep(&format, ","));) {
        uint64_t first = strtoull(range, &range, 10);
        uint64_t last = *range == '-' ? strtoull(range + 1, NULL, 10) : first;
        for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1, width++)
            *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value ? error_usage("'%s' has %u bit%s; give it a smaller value", term, width,
                               string_plural(width))
                 : NULL;
}

static struct error *unknown_term(const char *unit, const char *term)
{
    SCOPED(directory) formats = directory_read(UNITS "/%s/format", unit);
    SCOPED(directory) events = directory_read(UNITS "/%s/events", unit);
    SCOPED(choices) names = {0};
    VECTOR_EACH(name, &formats.names)
        choices_add(&names, *name);
    VECTOR_EACH(name, &events.names)
        if (is_event(*name))
            choices_add(&names, *name);
    choices_add(&names, "config");
    return choices_error(&names, "term", term);
}

static struct error *set_term(struct event_code *code, const char *unit, char *term)
{
    const char *name = strsep(&term, "=");
    uint64_t value = 1, *word = find_word(code, name);
    SCOPED_FREE char *format = directory_read_line(UNITS "/%s/format/%s", unit, name);
    if (!format && !word)
        return unknown_term(unit, name);
    if (term && !directory_parse_number(term, &value))
        return error_usage("'%s' cannot be '%s'; give it a number, as in %s=0x3c", name, term,
                           name);
    if (format)
        return deposit(code, format, name, value);
    *word = value;
    return NULL;
}

// `terms` is used up. One of them may name an event, which stands for other terms.
static struct error *add_unit(struct event_definition *event, const char *unit, char *terms)
{
    struct event_code code = {0};
    if (!read_type(unit, &code.type)) {
        SCOPED(directory) units = directory_read(UNITS);
        SCOPED(choices) names = {0};
        VECTOR_EACH(name, &units.names)
            choices_add(&names, *name);
        return choices_error(&names, "counter unit", unit);
    }
    struct event_definition generic = {0};
    if (generic_find(terms, &generic)) // the kernel uses the same names here
        memcpy(event->meaning, generic.meaning, sizeof event->meaning);
    for (char *term; (term = strsep(&terms, ","));) {
        SCOPED_FREE char *expansion = read_event(unit, term);
        for (char *rest = expansion ? expansion : term, *each; (each = strsep(&rest, ","));)
            if (!expansion || !string_ends_with(each, "=?")) // that one is the user's to give
                TRY(set_term(&code, unit, each));
    }
    event->family = FAMILY_PMU;
    definition_add_unit(event, code);
    return NULL;
}

static struct error *find_bare(const char *name, struct event_definition *event)
{
    SCOPED(directory) units = directory_read(UNITS);
    bool is_hybrid = false;
    VECTOR_EACH(unit, &units.names) {
        SCOPED_FREE char *expansion = read_event(*unit, name);
        if (!expansion || (event->spec.unit_count && !(is_hybrid && is_of_some_cores(*unit))))
            continue;
        is_hybrid = is_of_some_cores(*unit);
        SCOPED_FREE char *terms = string_copy(name);
        TRY(add_unit(event, *unit, terms));
    }
    return NULL;
}

struct error *pmu_find(const char *name, struct event_definition *event)
{
    if (!strchr(name, '/'))
        return find_bare(name, event);
    SCOPED_FREE char *copy = string_copy(name);
    char *rest = copy, *unit = strsep(&rest, "/"), *terms = strsep(&rest, "/");
    if (!rest || *rest || !*unit || !*terms)
        return error_usage("write a unit and its terms between two slashes, as in "
                           "cpu/event=0x3c,umask=0/");
    return add_unit(event, unit, terms);
}

void pmu_list(struct catalog *catalog)
{
    SCOPED(directory) units = directory_read(UNITS);
    VECTOR_EACH(unit, &units.names) {
        SCOPED(directory) events = directory_read(UNITS "/%s/events", *unit);
        VECTOR_EACH(name, &events.names) {
            SCOPED_FREE char *terms = read_event(*unit, *name);
            if (!terms)
                continue;
            const char *description = arena_string(&catalog->arena, terms);
            *VECTOR_ADD(&catalog->entries) = (struct catalog_entry){
                arena_format(&catalog->arena, "%s/%s/", *unit, *name), description, FAMILY_PMU};
            *VECTOR_ADD(&catalog->entries) = (struct catalog_entry){
                arena_string(&catalog->arena, *name), description, FAMILY_PMU, true};
        }
    }
}
