// The timeline of the one-file form.
#include <sys/param.h>

#include "base/sys.h"
#include "serve/stored.h"

enum {
    MOST_LANES = 256,
    MOST_STRETCHES = 150000,
    MOST_CALLS = 100000,
    MOST_ARROWS = 20000,
    MARK_CELLS = 100000
};

// Those of the chosen threads.
struct bands {
    size_t count;
    struct band each[MOST_LANES];
    uint64_t step;
};

static void bands_drop(struct bands *bands)
{
    while (bands->count)
        band_drop(&bands->each[--bands->count]);
}

struct picked {
    uint32_t threads[MOST_LANES];
    size_t count;
    uint64_t end;
};

// Each call leaves fewer. The first leaves all, if they are few enough.
static void thin_further(struct bands *bands, const struct band *all, const struct picked *choice)
{
    for (size_t count = MOST_STRETCHES + 1; count > MOST_STRETCHES;) {
        if (bands->count)
            bands->step = stored_round_step(
                MAX(bands->step + 1, choice->end / MOST_STRETCHES * choice->count / 4));
        bands_drop(bands);
        for (count = 0; bands->count < choice->count; bands->count++) {
            struct band *band = &bands->each[bands->count];
            *band = band_thin(&all[choice->threads[bands->count]], bands->step);
            count += band->stretches.count;
        }
    }
}

// Numbers the calls that the bands need, and tells how many those are.
static size_t choose_calls(const struct bands *bands, const struct calltree *tree,
                           uint32_t *numbers)
{
    memset(numbers, 0, tree->calls.count * sizeof *numbers);
    for (size_t i = 0; i < bands->count; i++)
        VECTOR_EACH(stretch, &bands->each[i].stretches)
            for (uint32_t call = stretch->what >> 1; call && !numbers[call];
                 call = tree->calls.items[call].parent)
                numbers[call] = 1;
    uint32_t count = 0;
    for (size_t i = 1; i < tree->calls.count; i++)
        numbers[i] = numbers[i] ? ++count : 0;
    return count;
}

// For each lane, each stretch's distance from the last one's start, its length and what it shows.
static void add_bands(struct reply *reply, const struct bands *bands, const uint32_t *numbers)
{
    SCOPED(text) list = {0};
    for (size_t i = 0; i < bands->count; i++) {
        text_add(&list, i ? ",\n[" : "[");
        uint64_t last = 0;
        VECTOR_EACH(each, &bands->each[i].stretches) {
            reply_list_number(&list, each->start - last);
            reply_list_number(&list, (uint64_t)each->length);
            reply_list_number(&list, numbers ? numbers[each->what >> 1] << 1 | (each->what & 1)
                                             : each->what);
            last = each->start;
        }
        text_add_char(&list, ']');
    }
    reply_add_array(reply, "bands", &list);
}

static void add_arrows(struct reply *reply, const struct traced *traced,
                       const struct picked *choice, struct text *notes)
{
    SCOPED_FREE uint32_t *rows = NEW_ARRAY(uint32_t, traced->profile->threads.count); // plus 1
    for (uint32_t i = 0; i < choice->count; i++)
        rows[choice->threads[i]] = i + 1;
    uint64_t stride = traced->arrows.count / MOST_ARROWS + 1;
    SCOPED(text) list = {0};
    for (size_t i = 0; i < traced->arrows.count; i++) {
        const struct arrow *arrow = &traced->arrows.items[i];
        if (arrow->to == NONE || !rows[arrow->from] || !rows[arrow->to] || hash_pair(1, i) % stride)
            continue;
        const uint64_t numbers[] = {rows[arrow->from] - 1, rows[arrow->to] - 1, arrow->sent,
                                    arrow->received, arrow->bytes};
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            reply_list_number(&list, numbers[j]);
    }
    reply_add_array(reply, "arrows", &list);
    reply_add_count(reply, "stride", stride *= traced->stride);
    if (stride > 1)
        stored_add_note(notes, "One message in %zu has an arrow.", (size_t)stride);
}

static void write_trace(FILE *stream, const struct traced *traced, const struct picked *choice,
                        struct text *notes)
{
    SCOPED(bands) bands = {0};
    thin_further(&bands, traced->bands, choice);
    if (bands.step || traced->step)
        stored_add_note(notes, "The timeline has one traced call for each %g ms.",
                        (double)MAX(bands.step, traced->step) / NS_PER_MS);
    struct reply reply = {stream};
    reply_add_table(&reply, "calls", &traced->calls);
    add_bands(&reply, &bands, NULL);
    add_arrows(&reply, traced, choice, notes);
    reply_end(&reply);
}

static void add_tables(struct reply *reply, const struct profile *profile,
                       const struct picked *choice)
{
    SCOPED(table) names = table_create("lanes");
    lane_add_columns(&names);
    for (size_t i = 0; i < choice->count; i++)
        lane_add_cells(&names, profile, choice->threads[i]);
    error_destroy(view_finish(&(struct query){0}, &names));
    reply_add_table(reply, "lanes", &names);
    SCOPED(table) marks = {0};
    error_destroy(lanes_find_marks(profile, &(struct filter){0},
                                   (struct range){0, MAX(choice->end, profile->facts.wall) + 1},
                                   MARK_CELLS, &marks));
    reply_add_table(reply, "marks", &marks);
}

void stored_write_lanes(FILE *stream, const struct lanes *lanes, const struct traced *traced,
                        struct text *notes)
{
    struct picked choice = {.end = lanes->end};
    size_t all =
        lanes_choose(lanes, &(struct filter){0}, MOST_LANES, choice.threads, &choice.count);
    if (all > choice.count || lanes->profile->filter.kinds)
        stored_add_note(notes, "The timeline has only %zu of the lanes.", choice.count);
    const struct calltree *tree = &lanes->forest->tree;
    SCOPED_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, tree->calls.count);
    SCOPED(bands) bands = {0};
    do
        thin_further(&bands, lanes->bands, &choice);
    while (choose_calls(&bands, tree, numbers) > MOST_CALLS);
    if (bands.step)
        stored_add_note(notes, "The timeline has one sample for each %g ms.",
                        (double)bands.step / NS_PER_MS);
    struct reply reply = {stream};
    stored_add_calls(&reply, lanes->forest, numbers);
    add_tables(&reply, lanes->profile, &choice);
    add_bands(&reply, &bands, numbers);
    // A running program may have got threads between the two loads.
    if (traced && traced->profile->threads.count == lanes->profile->threads.count)
        write_trace(reply_begin_member(&reply, "trace"), traced, &choice, notes);
    reply_end(&reply);
}
