#include "agent/settings.h"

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

void settings_format(const struct settings *settings, char *buffer)
{
    struct fixed_text text = fixed_text_in(buffer, SETTINGS_MAX_TEXT);
    fixed_text_add(&text, SETTINGS_VARIABLE "=");
    add_number(&text, settings->rate);
    add_number(&text, settings->sampler);
    add_number(&text, settings->perf_is_fatal);
    add_number(&text, settings->file_system_view);
    add_string(&text, settings->job);
    add_string(&text, settings->only);
    add_string(&text, settings->experiment);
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

bool settings_parse(struct settings *settings, const char *value)
{
    uint64_t sampler, perf_is_fatal;
    if (!take_number(&value, &settings->rate) || !take_number(&value, &sampler) ||
        !take_number(&value, &perf_is_fatal) || !settings->rate || sampler >= SAMPLER_KINDS)
        return false;
    settings->sampler = (enum sampler_kind)sampler;
    settings->perf_is_fatal = perf_is_fatal;
    return take_number(&value, &settings->file_system_view) &&
           take_string(&value, settings->job, sizeof settings->job) &&
           take_string(&value, settings->only, sizeof settings->only) &&
           take_string(&value, settings->experiment, sizeof settings->experiment);
}
