#include "agent/environment.h"

#include "agent/settings.h"

#define PRELOAD "LD_PRELOAD"
#define RUNTIME_END " : : " // all separators to the loader
// No settings for the agent, but a sign to sonde.h.
#define EXTERNAL_SETTINGS SETTINGS_VARIABLE "=external"

static size_t preload_size(char *const *environment, const struct injection *injection)
{
    const char *preload = environment_find(environment, PRELOAD);
    return sizeof PRELOAD "=:" RUNTIME_END + EXECUTABLE_MAX_RUNTIME +
           (preload ? strlen(preload) : 0) + strlen(injection->agent) +
           (injection->twin ? strlen(injection->twin) : 0);
}

enum {
    ADDED_ENTRIES = 3
}; // the preload, the settings and the final NULL

size_t environment_words(char *const *environment, const struct injection *injection)
{
    return environment_count(environment) + ADDED_ENTRIES +
           preload_size(environment, injection) / sizeof(char *) + 1;
}

// Copies a list of libraries less any copy of the agent. True if there was one.
static bool add_other_libraries(struct fixed_text *text, const char *list)
{
    const size_t name_length = strlen(AGENT_FILE), start = text->length;
    bool had_agent = false;
    while (*list) {
        size_t gap = strspn(list, ": "), length = strcspn(list + gap, ": ");
        const char *end = list + gap + length;
        if (length >= name_length && memcmp(end - name_length, AGENT_FILE, name_length) == 0)
            had_agent = true;
        else if (text->length == start)
            fixed_text_append(text, list + gap, length);
        else
            fixed_text_append(text, list, gap + length);
        list = end;
    }
    return had_agent;
}

static char *find_settings(char *const *environment)
{
    const char *value = environment_find(environment, SETTINGS_VARIABLE);
    return value ? (char *)value - sizeof SETTINGS_VARIABLE : NULL;
}

// The entry that the new program gets, or NULL.
static const char *choose_settings(char *const *environment, const struct injection *injection,
                                   enum approach approach)
{
    if (approach != APPROACH_AGENT)
        return approach == APPROACH_EXTERNAL ? EXTERNAL_SETTINGS : NULL;
    const char *entry = find_settings(environment);
    return entry && !settings_same_recording(entry, injection->settings) ? entry
                                                                         : injection->settings;
}

char **environment_prepare(char **words, char *const *environment,
                           const struct injection *injection, const struct plan *plan)
{
    size_t count = environment_count(environment), kept = 0;
    bool with_agent = plan->approach == APPROACH_AGENT,
         with_runtime = with_agent && *plan->needs.runtime;
    const char *preload = environment_find(environment, PRELOAD);
    struct fixed_text list = fixed_text_in((char *)(words + count + ADDED_ENTRIES),
                                           preload_size(environment, injection));
    fixed_text_add(&list, PRELOAD "=");
    if (with_runtime) {
        fixed_text_add(&list, plan->needs.runtime);
        fixed_text_add(&list, RUNTIME_END);
    }
    size_t empty_length = list.length;
    bool had_agent = add_other_libraries(&list, preload ? preload : "");
    bool has_twin = preload && injection->twin && strstr(preload, injection->twin);
    bool rewrite = had_agent != with_agent || with_runtime || plan->needs.twin_agent || has_twin;

    for (size_t i = 0; i < count; i++)
        if (!(rewrite && environment_value_of(environment[i], PRELOAD)) &&
            !environment_value_of(environment[i], SETTINGS_VARIABLE))
            words[kept++] = environment[i];
    if (rewrite && with_agent) { // last, so that the user's own preloads keep their precedence
        fixed_text_add(&list, list.length > empty_length ? ":" : "");
        fixed_text_add(&list, plan->needs.twin_agent ? injection->twin : injection->agent);
    }
    if (rewrite && list.length > empty_length)
        words[kept++] = list.chars;
    words[kept++] = (char *)choose_settings(environment, injection, plan->approach);
    words[kept] = NULL;
    return words;
}

void environment_forget_runtime(char **environment)
{
    char *preload = (char *)environment_find(environment, PRELOAD);
    const char *end = preload ? strstr(preload, RUNTIME_END) : NULL;
    if (!end)
        return;
    size_t length = strlen(preload), removed = (size_t)(end - preload) + strlen(RUNTIME_END);
    memmove(preload, preload + removed, length - removed);
    memset(preload + length - removed, 0, removed);
}

void environment_erase_agent(char *const *environment, const struct injection *injection)
{
    const char *preload = environment_find(environment, PRELOAD);
    char *agent = preload ? strstr(preload, injection->agent) : NULL;
    if (agent)
        memset(agent, ' ', strlen(injection->agent));
}

void environment_update_settings(char *const *environment, const struct settings *settings,
                                 const struct injection *injection)
{
    char *entry = find_settings(environment);
    if (entry && settings_same_recording(entry, injection->settings))
        settings_update(settings, entry);
}
