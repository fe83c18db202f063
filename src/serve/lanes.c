#include "serve/lanes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "profile/kernel.h"

enum {
    JITTER = 4, // a gap of less than this part of a sample's weight is none
    MOST_MARKS = 2000
};

const char *const thread_state_names[] = {"computing", "kernel", "mpi", "openmp"};

static enum thread_state state_of(const struct frame *frame, enum thread_state callers)
{
    uint32_t module = frame_function(frame)->module;
    if (callers == STATE_MPI || (module != NONE && module == frame->profile->mpi.module))
        return STATE_MPI;
    if (profile_module_is_folded(frame->profile, module))
        return STATE_OPENMP;
    if (!kernel_has_site(frame->profile, frame->site))
        return STATE_COMPUTING;
    return callers == STATE_OPENMP ? callers : STATE_KERNEL;
}

// By call, the one of its stack that is at the depth.
static uint32_t *find_shown(const struct lanes *lanes, uint64_t depth)
{
    const struct calltree *tree = &lanes->forest->tree;
    uint32_t *shown = NEW_ARRAY(uint32_t, tree->calls.count);
    for (uint32_t i = 1; i < tree->calls.count; i++) {
        const struct call *call = &tree->calls.items[i];
        const struct frame *frame = &lanes->forest->frames.items[call->key];
        bool is_below = depth ? lanes->levels[i] > depth
                              : call->parent && kernel_has_site(frame->profile, frame->site);
        shown[i] = is_below ? shown[call->parent] : i;
    }
    return shown;
}

static void describe_calls(struct lanes *lanes)
{
    const struct forest *forest = lanes->forest;
    lanes->levels = NEW_ARRAY(uint32_t, forest->tree.calls.count);
    lanes->states = NEW_ARRAY(uint8_t, forest->tree.calls.count);
    for (size_t i = 1; i < forest->tree.calls.count; i++) {
        const struct call *call = &forest->tree.calls.items[i];
        const struct frame *frame = &forest->frames.items[call->key];
        lanes->levels[i] = lanes->levels[call->parent] + !frame->is_loop;
        lanes->states[i] = (uint8_t)state_of(frame, lanes->states[call->parent]);
    }
    lanes->innermost = find_shown(lanes, 0);
}

// Samples come in the order of their ends, so a short one may precede the sleep that it is in.
static void fill_band(struct band *band, const struct instants *instants, uint32_t thread,
                      const uint32_t *call_of)
{
    for (uint64_t i = 0, count = instants_count(instants, thread); i < count; i++) {
        struct instant instant = instants_at(instants, thread, i);
        uint64_t end = (uint64_t)MAX(instant.time, 0), start = end - MIN(instant.weight, end);
        if (!instant.is_off_cpu && start < band->end + instant.weight / JITTER)
            start = MIN(start, band->end);
        if (instant.node != NONE && call_of[instant.node])
            (instant.is_off_cpu ? band_add_behind : band_add)(
                band, (struct range){start, end}, call_of[instant.node] << 1 | instant.is_off_cpu);
    }
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct thread *threads = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return threads[a].rank != threads[b].rank ? COMPARE(threads[a].rank, threads[b].rank)
                                              : COMPARE(a, b);
}

struct lanes *lanes_create(struct forest *forest, size_t run)
{
    struct profile *profile = forest->runs->runs.items[run];
    struct lanes *lanes = NEW(struct lanes);
    *lanes = (struct lanes){forest, profile, NEW_ARRAY(struct band, profile->threads.count)};
    describe_calls(lanes);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (thread->is_left_out)
            continue;
        fill_band(&lanes->bands[i], &profile->mpi.instants, i, forest->call_of[run]);
        lanes->end = MAX(lanes->end, lanes->bands[i].end);
        if (lanes->bands[i].end || (thread->rank != NONE && !thread->number))
            *VECTOR_ADD(&lanes->order) = i;
    }
    if (lanes->order.count)
        qsort_r(lanes->order.items, lanes->order.count, sizeof(uint32_t), by_rank,
                profile->threads.items);
    const char *loss = instants_loss(&profile->mpi.instants);
    if (loss)
        profile_warn(profile, "%s", loss);
    instants_drop(&profile->mpi.instants);
    return lanes;
}

size_t lanes_choose(const struct lanes *lanes, const struct filter *filter, size_t rows,
                    uint32_t *threads, size_t *count)
{
    SCOPED_FREE uint32_t *listed = NEW_ARRAY(uint32_t, lanes->order.count);
    size_t all = 0;
    VECTOR_EACH(thread, &lanes->order)
        if (thread_is_listed(&lanes->profile->threads.items[*thread], filter))
            listed[all++] = *thread;
    *count = MIN(rows, all);
    for (size_t i = 0; i < *count; i++)
        threads[i] = listed[i * all / *count];
    return all;
}

struct painting {
    const struct lanes *lanes;
    const struct lane_request *request;
    struct lane_tables *tables;
    const bool *is_in_focus; // by call; may be NULL
    uint32_t *cells;
    struct map codes;
};

// Of a cell that is in the call `what`, and shows its caller `shown`.
static uint32_t find_code(struct painting *painting, uint32_t what, uint32_t shown,
                          enum thread_state state)
{
    const struct forest *forest = painting->lanes->forest;
    const struct frame *frames = forest->frames.items;
    uint32_t function = frames[forest->tree.calls.items[shown].key].function, code;
    bool is_off_cpu = what & 1,
         is_in_focus = !painting->is_in_focus || painting->is_in_focus[what >> 1];
    if (band_find_code(&painting->codes,
                       (uint64_t)function << 32 | state << 2 | is_off_cpu << 1 | is_in_focus,
                       &code)) {
        struct table *palette = &painting->tables->palette;
        frame_add_function_cells(palette, &frames[function]);
        table_add(palette, value_text(thread_state_names[state]));
        table_add(palette, value_number(VALUE_BOOLEAN, is_off_cpu));
        table_add(palette, value_number(VALUE_BOOLEAN, is_in_focus));
    }
    return code;
}

static void paint_lanes(struct painting *painting, const uint32_t *threads, size_t count)
{
    const struct lanes *lanes = painting->lanes;
    const struct lane_request *request = painting->request;
    struct table *table = &painting->tables->lanes;
    SCOPED_FREE uint32_t *at_depth = request->depth ? find_shown(lanes, request->depth) : NULL;
    const uint32_t *shown = at_depth ? at_depth : lanes->innermost;
    SCOPED_FREE uint16_t *codes = NEW_ARRAY(uint16_t, 2 * lanes->forest->tree.calls.count);
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t busy = 0;
        band_read(&lanes->bands[threads[i]], request->window, request->width, painting->cells);
        char *row = arena_alloc(&table->arena, 2 * request->width + 1);
        for (size_t cell = 0; cell < request->width; cell++) {
            uint32_t what = painting->cells[cell];
            if (what != NONE && !codes[what])
                codes[what] =
                    (uint16_t)find_code(painting, what, shown[what >> 1], lanes->states[what >> 1]);
            band_write_code(row, cell, what == NONE ? CODE_NOTHING : codes[what]);
            busy += !(what & 1);
        }
        lane_add_cells(table, lanes->profile, threads[i]);
        if (request->subject && strcmp(table_cell(table, i, 0)->text, request->subject) == 0)
            busy = SIZE_MAX;
        if (busy / 2 > most) { // of lanes that are much alike, the first
            painting->tables->subject = i;
            most = busy;
        }
        table_add(table, value_text(row));
    }
}

static void paint_stacks(struct painting *painting, uint32_t thread)
{
    const struct lanes *lanes = painting->lanes;
    size_t width = painting->request->width;
    struct table *table = &painting->tables->stacks;
    band_read(&lanes->bands[thread], painting->request->window, width, painting->cells);
    for (size_t cell = 0; cell < width; cell++) {
        uint32_t what = painting->cells[cell];
        for (uint32_t call = what == NONE ? 0 : what >> 1; call;
             call = lanes->forest->tree.calls.items[call].parent) {
            size_t level = lanes->levels[call];
            if (!level || level > painting->request->levels)
                continue;
            while (table_rows(table) < level)
                table_add(table, value_text(memset(arena_alloc(&table->arena, 2 * width + 1), 'A',
                                                   2 * width)));
            band_write_code((char *)table_cell(table, level - 1, 0)->text, cell,
                            find_code(painting, what, call, lanes->states[call]));
        }
    }
}

struct error *lanes_find(const struct lanes *lanes, const struct lane_request *request,
                         struct lane_tables *tables)
{
    *tables = (struct lane_tables){table_create("lanes"), table_create("stacks"),
                                   table_create("palette")};
    lane_add_columns(&tables->lanes);
    table_add_column(&tables->lanes, "cells", COLUMN_PLAIN);
    table_add_column(&tables->stacks, "cells", COLUMN_PLAIN);
    frame_add_function_columns(&tables->palette);
    table_add_column(&tables->palette, "state", COLUMN_PLAIN);
    table_add_column(&tables->palette, "off_cpu", COLUMN_PLAIN);
    table_add_column(&tables->palette, "in_focus", COLUMN_PLAIN);

    SCOPED_FREE uint32_t *threads = NEW_ARRAY(uint32_t, request->rows);
    SCOPED_FREE uint32_t *cells = NEW_ARRAY(uint32_t, request->width);
    size_t count;
    tables->listed = lanes_choose(lanes, request->filter, request->rows, threads, &count);
    struct painting painting = {lanes, request, tables,
                                forest_focus(lanes->forest, request->filter), cells};
    paint_lanes(&painting, threads, count);
    if (count && request->levels)
        paint_stacks(&painting, threads[tables->subject]);
    map_drop(&painting.codes);
    TRY(view_finish(&(struct query){0}, &tables->lanes));
    TRY(view_finish(&(struct query){0}, &tables->stacks));
    return view_finish(&(struct query){0}, &tables->palette);
}

void lanes_destroy(struct lanes *lanes)
{
    if (!lanes)
        return;
    for (size_t i = 0; i < lanes->profile->threads.count; i++)
        band_drop(&lanes->bands[i]);
    free(lanes->bands);
    VECTOR_FREE(&lanes->order);
    free(lanes->levels);
    free(lanes->states);
    free(lanes->innermost);
    free(lanes);
}

void lane_tables_drop(struct lane_tables *tables)
{
    table_drop(&tables->lanes);
    table_drop(&tables->stacks);
    table_drop(&tables->palette);
}

void lane_add_columns(struct table *table)
{
    static const char *const names[] = {"lane", "process", "thread", "rank", "name"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        table_add_column(table, names[i], COLUMN_PLAIN);
}

void lane_add_cells(struct table *table, const struct profile *profile, uint32_t thread)
{
    const struct thread *own = &profile->threads.items[thread];
    table_add(table, value_text(arena_format(&table->arena, "%" PRIu32 ".%" PRIu32, own->process,
                                             own->number)));
    table_add(table, value_integer(own->process));
    table_add(table, value_integer(own->number));
    table_add(table, view_rank_value(own->rank));
    table_add(table, value_text(own->name));
}

struct error *lanes_find_marks(const struct profile *profile, const struct filter *filter,
                               struct range window, size_t width, struct table *table)
{
    *table = table_create("marks");
    table_add_column(table, "time", COLUMN_PLAIN);
    table_add_column(table, "mark", COLUMN_PLAIN);
    lane_add_columns(table);
    SCOPED(map) names = {0};
    SCOPED(map) seen = {0};
    uint64_t span = window.end - window.start;
    VECTOR_EACH(mark, &profile->marks) {
        if (mark->time - window.start >= span ||
            !thread_is_listed(&profile->threads.items[mark->thread], filter))
            continue;
        uint32_t name = map_intern_string(&names, mark->name, (uint32_t)names.count),
                 fresh = (uint32_t)seen.count;
        if (map_intern(&seen, name, (mark->time - window.start) / (span / width + 1), fresh) !=
            fresh)
            continue;
        if (fresh >= MOST_MARKS) {
            table->rows_left_out++;
            continue;
        }
        table_add(table, value_number(VALUE_TIME, mark->time));
        table_add(table, value_text(mark->name));
        lane_add_cells(table, profile, mark->thread);
    }
    return view_finish(&(struct query){0}, table);
}
