#include "profile/jit_names.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    SIZE_CLASSES = 40 // larger symbols are damage
};

struct jit_symbol {
    uint64_t key; // the number of bits in its size, then its start, as a frame has them
    uint64_t size, time;
    size_t order; // in the file
    const char *name;
};

// Something that holds for the samples from one time until before another.
struct span {
    uint64_t from, until;
};

struct jit_answer {
    struct span span;
    uint32_t site; // or NONE
};

struct jit_step {
    uint32_t above, parent, site; // as given
    uint64_t address;
    struct span span;
    uint32_t node;
};

static bool take_hex(const char **at, const char *end, uint64_t *number)
{
    const char *digit = *at;
    if (end - digit > 2 && digit[0] == '0' && tolower((unsigned char)digit[1]) == 'x')
        digit += 2;
    const char *first = digit;
    for (*number = 0; digit < end && isxdigit((unsigned char)*digit) && !(*number >> 60); digit++)
        *number = *number * 16 + (uint64_t)(*digit <= '9' ? *digit - '0' : (*digit & 7) + 9);
    for (*at = digit; *at < end && isblank((unsigned char)**at);)
        ++*at;
    return digit > first && *at > digit;
}

static void add_line(struct jit_names *names, const char *at, const char *end, uint64_t time)
{
    uint64_t start, size;
    while (at < end && isblank((unsigned char)*at))
        at++;
    while (end > at && isspace((unsigned char)end[-1]))
        end--;
    if (!take_hex(&at, end, &start) || !take_hex(&at, end, &size) || at == end || !*at || !size ||
        size >> SIZE_CLASSES || start != frame_address(start))
        return;
    struct jit_symbol symbol = {frame_make(64 - (uint64_t)__builtin_clzll(size), start), size, time,
                                names->symbols.count,
                                arena_copy(&names->names, at, (size_t)(end - at))};
    *VECTOR_ADD(&names->symbols) = symbol;
}

void jit_names_add(struct jit_names *names, const struct record_perf_map *record)
{
    uint64_t time = names->latest = MAX(names->latest, record->time);
    const char *at = record->lines.chars, *end = at + record->lines.size;
    for (const char *next; at < end; at = next + 1) {
        next = memchr(at, '\n', (size_t)(end - at));
        add_line(names, at, next ? next : end, time);
        if (!next)
            break;
    }
    names->is_sorted = false;
}

uint32_t jit_names_extend(struct jit_names *names, uint32_t step, uint32_t parent, uint32_t site,
                          uint64_t address)
{
    if (!names->symbols.count || (!step && !address))
        return 0;
    *VECTOR_ADD(&names->steps) = (struct jit_step){step, parent, site, address};
    return (uint32_t)names->steps.count;
}

static int by_key(const void *left, const void *right)
{
    const struct jit_symbol *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

static bool holds(struct span span, uint64_t time)
{
    return time >= span.from && time < span.until;
}

// The last symbol that was there by then; else the first after, as from a map written at exit.
static struct jit_answer search(const struct jit_names *names, struct profile *profile,
                                uint64_t address, uint64_t time)
{
    const struct jit_symbol *before = NULL, *after = NULL;
    for (uint64_t bits = 1; bits <= SIZE_CLASSES; bits++) {
        uint64_t least = frame_make(bits, address - MIN(address, UINT64_C(1) << bits));
        for (size_t i = VECTOR_RANK(&names->symbols, key, frame_make(bits, address));
             i-- && names->symbols.items[i].key >= least;) {
            const struct jit_symbol *symbol = &names->symbols.items[i];
            if (address - frame_address(symbol->key) >= symbol->size)
                continue;
            if (symbol->time <= time && (!before || symbol->order > before->order))
                before = symbol;
            else if (symbol->time > time && (!after || symbol->order < after->order))
                after = symbol;
        }
    }
    struct jit_answer answer = {{before ? before->time : 0, after ? after->time : UINT64_MAX},
                                NONE};
    if (before || after)
        answer.site = named_frames_site(
            profile,
            &(struct record_named_frame){.function = bytes_of((before ? before : after)->name),
                                         .module = bytes_of("[jit]"),
                                         .file = bytes_of("")});
    return answer;
}

static struct jit_answer look_up(struct jit_names *names, struct profile *profile, uint64_t address,
                                 uint64_t time)
{
    if (!names->is_sorted)
        VECTOR_SORT(&names->symbols, by_key);
    names->is_sorted = true;
    uint32_t index = map_intern(&names->answer_index, 0, address, (uint32_t)names->answers.count);
    struct jit_answer *answer =
        index == names->answers.count ? VECTOR_ADD(&names->answers) : &names->answers.items[index];
    if (!holds(answer->span, time))
        *answer = search(names, profile, address, time);
    return *answer;
}

uint32_t jit_names_node(struct jit_names *names, struct profile *profile, uint32_t step,
                        uint64_t time)
{
    struct jit_step *steps = names->steps.items;
    VECTOR(uint32_t) outdated = {0};
    for (uint32_t at = step; at && !holds(steps[at - 1].span, time); at = steps[at - 1].above)
        *VECTOR_ADD(&outdated) = at;
    for (size_t i = outdated.count; i--;) {
        struct jit_step *own = &steps[outdated.items[i] - 1];
        const struct jit_step *above = own->above ? &steps[own->above - 1] : NULL;
        struct jit_answer answer = own->address ? look_up(names, profile, own->address, time)
                                                : (struct jit_answer){{0, UINT64_MAX}, NONE};
        own->span = above ? (struct span){MAX(above->span.from, answer.span.from),
                                          MIN(above->span.until, answer.span.until)}
                          : answer.span;
        own->node = profile_node(profile, above ? above->node : own->parent,
                                 answer.site == NONE ? own->site : answer.site);
    }
    VECTOR_FREE(&outdated);
    return steps[step - 1].node;
}

void jit_names_drop(struct jit_names *names)
{
    VECTOR_FREE(&names->symbols);
    VECTOR_FREE(&names->steps);
    VECTOR_FREE(&names->answers);
    map_drop(&names->answer_index);
    arena_deinit(&names->names);
}
