#include "agent/settings.h"

#include <regex.h>

enum {
    CHANGEABLE = 3 // digits at the end
};

// Numbers end in a colon, and each string follows its length, so no character needs escaping.
static void add_number(struct fixed_text *text, uint64_t number)
{
    fixed_text_add_number(text, number);
    fixed_text_add(text, ":");
}

static void add_string(struct fixed_text *text, const char *string)
{
    add_number(text, strlen(string));
    fixed_text_add(text, string);
    fixed_text_add(text, ":");
}

static void add_events(struct fixed_text *text, const struct settings *settings)
{
    add_number(text, settings->event_count);
    const char *bytes = (const char *)settings->events;
    for (uint64_t at = 0, word; at < settings->event_count * sizeof *settings->events;
         at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        add_number(text, word);
    }
}

void settings_format(const struct settings *settings, char *buffer)
{
    struct fixed_text text = fixed_text_in(buffer, SETTINGS_MAX_TEXT);
    fixed_text_add(&text, SETTINGS_VARIABLE "=");
    add_number(&text, settings->rate);
    add_number(&text, settings->blocked);
    add_number(&text, settings->interception);
    add_number(&text, settings->keep);
    add_number(&text, settings->file_system_view);
    add_number(&text, settings->begin);
    add_number(&text, settings->end);
    add_number(&text, settings->toggle_signal);
    add_number(&text, settings->toggle_memory);
    add_number(&text, settings->buffer_size);
    add_number(&text, settings->max_size);
    add_number(&text, settings->founders_parent);
    add_string(&text, settings->job);
    add_string(&text, settings->only);
    add_string(&text, settings->experiment);
    add_string(&text, settings->only_ranks);
    add_string(&text, settings->mpi_adapter);
    add_string(&text, settings->stage);
    add_events(&text, settings);
    fixed_text_add(&text, "000");
    settings_update(settings, buffer);
}

static bool take_number(const char **at, uint64_t *number)
{
    *number = fixed_text_parse(at, 10);
    return *(*at)++ == ':';
}

static bool take_string(const char **at, char *buffer, size_t capacity)
{
    uint64_t length;
    if (!take_number(at, &length) || length >= capacity || strnlen(*at, length) < length)
        return false;
    memcpy(buffer, *at, length);
    buffer[length] = '\0';
    *at += length;
    return *(*at)++ == ':';
}

static bool take_events(const char **at, struct settings *settings)
{
    if (!take_number(at, &settings->event_count) || settings->event_count > EVENTS_MAX)
        return false;
    char *bytes = (char *)settings->events;
    for (uint64_t done = 0, word; done < settings->event_count * sizeof *settings->events;
         done += sizeof word) {
        if (!take_number(at, &word))
            return false;
        memcpy(bytes + done, &word, sizeof word);
    }
    for (uint64_t i = 0; i < settings->event_count; i++)
        if (settings->events[i].unit_count > EVENT_MAX_UNITS)
            return false;
    return true;
}

bool settings_parse(struct settings *settings, const char *value)
{
    if (!take_number(&value, &settings->rate) || !settings->rate ||
        !take_number(&value, &settings->blocked) || !take_number(&value, &settings->interception) ||
        !take_number(&value, &settings->keep) ||
        !take_number(&value, &settings->file_system_view) ||
        !take_number(&value, &settings->begin) || !take_number(&value, &settings->end) ||
        !take_number(&value, &settings->toggle_signal) ||
        !take_number(&value, &settings->toggle_memory) ||
        !take_number(&value, &settings->buffer_size) || !take_number(&value, &settings->max_size) ||
        !take_number(&value, &settings->founders_parent) ||
        !take_string(&value, settings->job, sizeof settings->job) ||
        !take_string(&value, settings->only, sizeof settings->only) ||
        !take_string(&value, settings->experiment, sizeof settings->experiment) ||
        !take_string(&value, settings->only_ranks, sizeof settings->only_ranks) ||
        !take_string(&value, settings->mpi_adapter, sizeof settings->mpi_adapter) ||
        !take_string(&value, settings->stage, sizeof settings->stage) ||
        !take_events(&value, settings) || strspn(value, "0123456789") != CHANGEABLE)
        return false;
    settings->sampler = (enum sampler_kind)(value[0] - '0');
    settings->perf_is_fatal = value[1] != '0';
    settings->paused = value[2] != '0';
    return settings->sampler < SAMPLER_KINDS;
}

void settings_update(const struct settings *settings, char *text)
{
    char *digits = text + strlen(text) - CHANGEABLE;
    digits[0] = (char)('0' + settings->sampler);
    digits[1] = (char)('0' + settings->perf_is_fatal);
    digits[2] = (char)('0' + settings->paused);
}

bool settings_same_recording(const char *a, const char *b)
{
    size_t length = strlen(a);
    return length >= CHANGEABLE && strlen(b) == length && memcmp(a, b, length - CHANGEABLE) == 0;
}

bool settings_select(const struct settings *settings, const char *name, const char *executable,
                     struct rank rank, uint64_t parent)
{
    regex_t pattern;
    if (*settings->only_ranks && rank.variable && !rank_is_launcher(executable) &&
        !rank_is_listed(settings->only_ranks, rank.number))
        return false;
    if (!*settings->only || (parent && parent == settings->founders_parent))
        return true;
    if (regcomp(&pattern, settings->only, REG_EXTENDED | REG_NOSUB))
        return false;
    bool matches =
        regexec(&pattern, name, 0, NULL, 0) == 0 || regexec(&pattern, executable, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}
