// The call tree of the one-file form.
#include <sys/param.h>

#include "base/sys.h"
#include "serve/stored.h"

enum {
    MOST_CALLS = 60000,
    MOST_CELLS = 200000,
    MOST_THREADS = 4096,
};

// How finely the weights are kept, from the best on.
static const struct grain {
    bool has_threads;
    uint64_t periods;
} grains[] = {{true, 500},  {true, 100}, {true, 20}, {false, 500},
              {false, 100}, {false, 20}, {false, 1}};

struct cell {
    uint32_t period, thread, place, metric; // the place is twice a call's number, plus 1 if thinned
    uint64_t weight;
};

struct cells {
    VECTOR(struct cell) each;
    uint64_t step;
};

static void cells_drop(struct cells *cells)
{
    VECTOR_FREE(&cells->each);
}

static int largest_first(const void *left, const void *right)
{
    return COMPARE(*(const float *)right, *(const float *)left);
}

// Numbers the calls that have the most of any metric, which include their callers. Gives the share
// up to which calls are left out.
static float choose_calls(const struct calltree *tree, uint32_t *numbers)
{
    size_t count = tree->calls.count, width = tree->weights.metric_count;
    SCOPED_FREE float *shares = NEW_ARRAY(float, 2 * count);
    for (size_t i = 0; i < count * width; i++)
        if (tree->weights.total[i])
            shares[i / width] =
                MAX(shares[i / width], (float)((double)tree->weights.total[i] /
                                               (double)tree->weights.total[i % width]));
    float *sorted = memcpy(shares + count, shares, count * sizeof *shares);
    vector_sort(sorted, count, sizeof *sorted, largest_first);
    float least = count > MOST_CALLS ? sorted[MOST_CALLS] : 0;
    for (uint32_t i = 1, kept = 0; i < count; i++)
        numbers[i] = shares[i] > least ? ++kept : 0;
    return least;
}

// False if they are too many.
static bool fill_cells(struct cells *cells, const struct forest *forest, size_t run,
                       const uint32_t *places, struct grain grain)
{
    const struct profile *profile = forest->runs->runs.items[run];
    cells->each.count = 0;
    cells->step = stored_round_step(profile->facts.wall / grain.periods + 1);
    uint64_t last = profile->facts.wall / cells->step;
    // Each period gets what the earlier ones lack, so that rounding does not change the sums.
    SCOPED_FREE uint64_t *placed = NEW_ARRAY(uint64_t, profile->costs.count);
    for (uint32_t period = 0; period <= last; period++) {
        struct range so_far = {0, (period + 1) * cells->step};
        SCOPED_FREE uint64_t *kept =
            period < last && profile->tape ? tape_play(profile->tape, so_far) : NULL;
        SCOPED(map) index = {0};
        for (size_t i = 0; i < profile->costs.count; i++) {
            const struct cost *cost = &profile->costs.items[i];
            uint64_t weight =
                (kept ? tape_cut(profile->tape, kept, i, cost->weight) : cost->weight) - placed[i];
            if (!weight)
                continue;
            placed[i] += weight;
            struct cell cell = {period, grain.has_threads ? cost->thread : 0,
                                places[forest->call_of[run][cost->node]], cost->metric, weight};
            uint32_t at = map_intern(&index, cell.thread, (uint64_t)cell.metric << 32 | cell.place,
                                     (uint32_t)cells->each.count);
            if (at < cells->each.count)
                cells->each.items[at].weight += weight;
            else
                *VECTOR_ADD(&cells->each) = cell;
        }
        if (cells->each.count > MOST_CELLS && (last || grain.has_threads))
            return false;
    }
    return true;
}

static void write_run(FILE *stream, const struct forest *forest, size_t run, const uint32_t *places,
                      struct text *notes)
{
    const struct profile *profile = forest->runs->runs.items[run];
    SCOPED(cells) cells = {0};
    const struct grain *grain = profile->tape ? grains : &grains[COUNT_OF(grains) - 1];
    while ((grain->has_threads && profile->threads.count > MOST_THREADS) ||
           !fill_cells(&cells, forest, run, places, *grain))
        grain++;
    if (!grain->has_threads)
        stored_add_note(notes, "Trees and functions are summed over all ranks and threads.");
    if (grain->periods == 1)
        stored_add_note(notes, "Trees and functions are summed over the whole time.");
    else
        stored_add_note(notes, "For trees and functions a time range is rounded to %g ms.",
                        (double)cells.step / NS_PER_MS);

    SCOPED(table) threads = table_create("threads");
    lane_add_columns(&threads);
    for (uint32_t i = 0; grain->has_threads && i < profile->threads.count; i++)
        lane_add_cells(&threads, profile, i);
    error_destroy(view_finish(&(struct query){0}, &threads));
    SCOPED(text) list = {0};
    VECTOR_EACH(cell, &cells.each) {
        const uint64_t numbers[] = {cell->period, cell->thread, cell->place, cell->metric,
                                    cell->weight};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            reply_list_number(&list, numbers[i]);
    }
    struct reply reply = {stream};
    reply_add_table(&reply, "threads", &threads);
    reply_add_count(&reply, "step", grain->periods == 1 ? 0 : cells.step);
    reply_add_array(&reply, "cells", &list);
    reply_end(&reply);
}

bool stored_write_tree(FILE *stream, struct forest *forest, struct text *notes)
{
    forest_weigh(forest, &(struct filter){0});
    const struct calltree *tree = &forest->tree;
    SCOPED_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, tree->calls.count);
    float least = choose_calls(tree, numbers);
    if (least > 0)
        stored_add_note(notes, "Calls with %.2g%% of a metric or less are joined as <thinned>.",
                        100 * (double)least);
    SCOPED_FREE uint32_t *places = NEW_ARRAY(uint32_t, tree->calls.count);
    for (size_t i = 1; i < tree->calls.count; i++)
        places[i] = numbers[i] ? 2 * numbers[i] : places[tree->calls.items[i].parent] | 1;
    struct reply reply = {stream};
    stored_add_calls(&reply, forest, numbers);
    reply_begin_member(&reply, "runs");
    for (size_t run = 0; run < forest->runs->runs.count; run++) {
        fputc(run ? ',' : '[', stream);
        write_run(stream, forest, run, places, notes);
    }
    fputc(']', stream);
    reply_end(&reply);
    return least == 0;
}
