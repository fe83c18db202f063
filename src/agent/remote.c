#include "agent/remote.h"

#include "base/fixed_text.h"

// The login shell may be csh, and may have set a preload of the user's.
#define PREFIX "sh -c 'exec env \"LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$0\" \"$@\"' "

static bool ends_in(const char *argument, const char *name)
{
    size_t length = strlen(argument), name_length = strlen(name);
    length -= length && argument[length - 1] == '"';
    return length >= name_length &&
           strncmp(argument + length - name_length, name, name_length) == 0 &&
           (length == name_length || strchr(" /\"", argument[length - name_length - 1]));
}

// Launchers quote some of the words where a shell reads them, and none where srun does.
static bool is_for_shell(char *const *arguments)
{
    while (*arguments && **arguments != '"')
        arguments++;
    return *arguments != NULL;
}

size_t remote_find_daemon(char *const *arguments)
{
    for (size_t i = 1; arguments[0] && arguments[i] && arguments[i + 1]; i++)
        if (arguments[i + 1][0] == '-' &&
            (ends_in(arguments[i], "orted") || ends_in(arguments[i], "prted") ||
             ends_in(arguments[i], "hydra_pmi_proxy")))
            return is_for_shell(arguments + i) ? i : 0;
    return 0;
}

static size_t quoted_size(const char *word)
{
    size_t size = sizeof "''";
    for (; *word; word++)
        size += strchr("'!", *word) ? sizeof "'\\!'" : 1;
    return size;
}

// For sh and csh alike.
static void add_quoted(struct fixed_text *text, const char *word)
{
    fixed_text_add(text, "'");
    for (; *word; word++)
        if (strchr("'!", *word))
            fixed_text_append(text, (char[]){'\'', '\\', *word, '\''}, 4);
        else
            fixed_text_append(text, word, 1);
    fixed_text_add(text, "' ");
}

size_t remote_size(const char *argument, const struct injection *injection)
{
    return strlen(argument) + sizeof PREFIX + quoted_size(injection->agent) +
           quoted_size(injection->settings);
}

void remote_prepare(char *buffer, const char *argument, const struct injection *injection)
{
    // Commands that set the search path may come first.
    const char *space = *argument == '"' ? NULL : strrchr(argument, ' ');
    size_t before = space ? (size_t)(space + 1 - argument) : 0;
    struct fixed_text text = fixed_text_in(buffer, remote_size(argument, injection));
    fixed_text_append(&text, argument, before);
    fixed_text_add(&text, PREFIX);
    add_quoted(&text, injection->agent);
    add_quoted(&text, injection->settings);
    fixed_text_add(&text, argument + before);
}
