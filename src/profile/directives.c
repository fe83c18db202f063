#include "profile/directives.h"

#include <ctype.h>
#include <strings.h>

#include "profile/constructs.h"
#include "profile/source_file.h"

enum {
    MAX_DISTANCE = 200 // in lines
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

// What follows `word` and its blanks; NULL if `text` does not start with it.
static const char *after(const char *text, const char *word)
{
    size_t length = strlen(word);
    return text && strncasecmp(text, word, length) == 0 ? skip_blanks(text + length) : NULL;
}

static bool starts_with_word(const char *text, const char *word)
{
    return after(text, word) && !isalnum((unsigned char)text[strlen(word)]) &&
           text[strlen(word)] != '_';
}

static bool starts_loop(const char *text)
{
    return starts_with_word(text, "for") || starts_with_word(text, "do");
}

static bool is_directive(const char *line, enum construct construct)
{
    const char *rest = after(after(after(line, "#"), "pragma"), "omp");
    if (!rest && *line && strchr("!cC*", *line))
        rest = after(line + 1, "$omp");
    rest = after(rest, "parallel") ? after(rest, "parallel") : rest;
    return construct == CONSTRUCT_LOOP ? starts_loop(rest)
                                       : starts_with_word(rest, construct_names[construct]);
}

static bool may_lack_line(const struct construct_site *site)
{
    return !site->closes && site->source.file && site->source.line && site->body == NONE &&
           (site->construct == CONSTRUCT_SINGLE || site->construct == CONSTRUCT_SECTIONS ||
            site->construct == CONSTRUCT_ORDERED || site->construct == CONSTRUCT_TASKGROUP ||
            (site->construct == CONSTRUCT_TASKWAIT && *site->call) ||
            (site->construct == CONSTRUCT_LOOP && *site->call));
}

// Searches forwards or backwards, by a `step` of 1 or -1. False if it finds none.
static bool move_to_directive(struct construct_site *site, const struct source_file *file, int step)
{
    for (size_t line = site->source.line, distance = 0;
         file->lines.items && line - 1 < file->lines.count && distance < MAX_DISTANCE;
         line += (size_t)step, distance++) {
        const char *text = file->lines.items[line - 1];
        if (is_directive(skip_blanks(text), site->construct)) {
            site->source.line = (uint32_t)line;
            return true;
        }
        if (site->construct == CONSTRUCT_LOOP && !distance && starts_loop(skip_blanks(text)))
            return true;
        if (*text == '}') // which ends a function
            break;
    }
    return false;
}

void directives_find(struct profile *profile)
{
    struct arena arena = {0};
    SCOPED(map) numbers = {0};
    VECTOR(struct source_file) files = {0};
    VECTOR_EACH(site, &profile->sync.sites) {
        if (!may_lack_line(site))
            continue;
        uint32_t number = map_intern_string(&numbers, site->source.file, (uint32_t)files.count);
        if (number >= files.count) {
            const struct module *module =
                &profile->modules.items[profile->sites.items[site->site].module];
            struct source_place place =
                source_file_locate(profile, module, site->source.file, &arena);
            *VECTOR_ADD(&files) = place.path && !place.is_newer ? source_file_read(place, &arena)
                                                                : (struct source_file){0};
        }
        if (!move_to_directive(site, &files.items[number], 1))
            move_to_directive(site, &files.items[number], -1);
    }
    VECTOR_EACH(file, &files)
        source_file_drop(file);
    VECTOR_FREE(&files);
    arena_deinit(&arena);
}
