#include "serve/traced.h"

#include <sys/param.h>

#include "output/timeline.h"
#include "serve/lanes.h"

enum {
    MOST_STRETCHES = 1 << 23,
    MOST_KEPT_ARROWS = 1 << 21,
    MOST_SHOWN_ARROWS = 500,
    SAMPLED_ARROWS = 60 // of more than those, which would only hide the lanes
};

struct open_calls {
    VECTOR(uint32_t) rows;
    uint64_t since;
};

struct listening {
    struct traced *traced;
    struct open_calls *open; // by thread
    size_t stretches;
    struct map rows;
    struct map in_flight; // gives an arrow's place, by its serial
    VECTOR(uint64_t) serials;
};

static uint32_t find_row(struct listening *listening, const struct happening *happening)
{
    const struct construct_site *site = happening->site;
    struct table *calls = &listening->traced->calls;
    uint32_t fresh = (uint32_t)listening->rows.count,
             row = map_intern(&listening->rows, happening->name_number, (uintptr_t)site, fresh);
    if (row != fresh)
        return row;
    table_add(calls, value_text(arena_string(&calls->arena, happening->name)));
    table_add(calls, value_text(site->label));
    view_add_source_cells(calls, site->source);
    bool is_work = string_ends_with(happening->name, " body");
    table_add(calls, value_text(thread_state_names[site->construct == CONSTRUCT_MPI ? STATE_MPI
                                                   : is_work ? STATE_COMPUTING
                                                             : STATE_OPENMP]));
    return row;
}

static void thin_bands(struct listening *listening, uint64_t span)
{
    struct traced *traced = listening->traced;
    size_t threads = traced->profile->threads.count;
    traced->step = MAX(2 * traced->step, span / (MOST_STRETCHES / threads + 1) + 1);
    listening->stretches = 0;
    for (size_t i = 0; i < threads; i++) {
        SCOPED(band) old = traced->bands[i];
        traced->bands[i] = band_thin(&old, traced->step);
        listening->stretches += traced->bands[i].stretches.count;
    }
}

static void take_call(struct listening *listening, const struct happening *happening)
{
    struct open_calls *open = &listening->open[happening->thread];
    struct band *band = &listening->traced->bands[happening->thread];
    size_t before = band->stretches.count;
    if (open->rows.count)
        band_add(band, (struct range){open->since, happening->time},
                 open->rows.items[open->rows.count - 1]);
    open->since = happening->time;
    if (happening->kind == HAPPENING_BEGIN)
        *VECTOR_ADD(&open->rows) = find_row(listening, happening);
    else if (open->rows.count)
        open->rows.count--;
    listening->stretches += band->stretches.count - before;
    if (listening->stretches > MOST_STRETCHES)
        thin_bands(listening, band->end - band->stretches.items[0].start);
}

// By a hash, since programs send in patterns.
static bool is_kept(uint64_t serial, uint64_t stride)
{
    return hash_pair(0, serial) % stride == 0;
}

static void thin_arrows(struct listening *listening)
{
    struct traced *traced = listening->traced;
    traced->stride *= 2;
    map_drop(&listening->in_flight);
    uint32_t kept = 0;
    for (size_t i = 0; i < traced->arrows.count; i++) {
        uint64_t serial = listening->serials.items[i];
        if (!is_kept(serial, traced->stride))
            continue;
        if (traced->arrows.items[i].to == NONE)
            map_intern(&listening->in_flight, 0, serial, kept);
        listening->serials.items[kept] = serial;
        traced->arrows.items[kept++] = traced->arrows.items[i];
    }
    traced->arrows.count = listening->serials.count = kept;
}

static void take_message(struct listening *listening, const struct happening *happening)
{
    struct traced *traced = listening->traced;
    if (!is_kept(happening->serial, traced->stride))
        return;
    if (happening->kind == HAPPENING_SEND) {
        map_intern(&listening->in_flight, 0, happening->serial, (uint32_t)traced->arrows.count);
        *VECTOR_ADD(&listening->serials) = happening->serial;
        *VECTOR_ADD(&traced->arrows) =
            (struct arrow){happening->thread, NONE, happening->time, .bytes = happening->bytes};
        if (traced->arrows.count > MOST_KEPT_ARROWS)
            thin_arrows(listening);
        return;
    }
    uint32_t place = map_find(&listening->in_flight, 0, happening->serial);
    if (place == NONE)
        return;
    map_remove(&listening->in_flight, 0, happening->serial);
    traced->arrows.items[place].to = happening->thread;
    traced->arrows.items[place].received = happening->time;
}

static void take(void *context, const struct happening *happening)
{
    if (happening->kind == HAPPENING_SEND || happening->kind == HAPPENING_RECEIVE)
        take_message(context, happening);
    else if (happening->site)
        take_call(context, happening);
}

struct traced *traced_create(struct profile *profile)
{
    instants_drop(&profile->mpi.instants);
    size_t threads = profile->threads.count;
    struct traced *traced = NEW(struct traced);
    *traced = (struct traced){profile, NEW_ARRAY(struct band, threads), table_create("calls"),
                              .stride = 1};
    table_add_column(&traced->calls, "call", COLUMN_PLAIN);
    table_add_column(&traced->calls, "function", COLUMN_FUNCTION);
    view_add_source_columns(&traced->calls, false);
    table_add_column(&traced->calls, "state", COLUMN_PLAIN);
    error_destroy(view_finish(&(struct query){0}, &traced->calls));
    struct listening listening = {traced, NEW_ARRAY(struct open_calls, threads)};
    timeline_play(profile, &(struct timeline_reader){&listening, take});
    for (size_t i = 0; i < threads; i++)
        VECTOR_FREE(&listening.open[i].rows);
    free(listening.open);
    map_drop(&listening.rows);
    map_drop(&listening.in_flight);
    VECTOR_FREE(&listening.serials);
    return traced;
}

static void paint(const struct traced *traced, const struct traced_request *request,
                  const struct band *band, struct map *codes, struct traced_tables *tables)
{
    SCOPED_FREE uint32_t *cells = NEW_ARRAY(uint32_t, request->width);
    band_read(band, request->window, request->width, cells);
    char *row = arena_alloc(&tables->lanes.arena, 2 * request->width + 1);
    for (size_t cell = 0; cell < request->width; cell++) {
        uint32_t code = CODE_NOTHING;
        if (cells[cell] != NONE && band_find_code(codes, cells[cell], &code))
            for (size_t i = 0; i < traced->calls.columns.count; i++)
                table_add(&tables->palette, *table_cell(&traced->calls, cells[cell], i));
        band_write_code(row, cell, code);
    }
    table_add(&tables->lanes, value_text(row));
}

static bool is_in_view(const struct arrow *arrow, const uint32_t *rows, struct range window)
{
    return arrow->received >= window.start && arrow->sent < window.end && arrow->to != NONE &&
           rows[arrow->from] && rows[arrow->to];
}

// `rows` has one more than each thread's row, or 0.
static void add_arrows(const struct traced *traced, struct range window, const uint32_t *rows,
                       struct table *table)
{
    size_t count = 0;
    VECTOR_EACH(arrow, &traced->arrows)
        count += is_in_view(arrow, rows, window);
    uint64_t stride = count > MOST_SHOWN_ARROWS ? count / SAMPLED_ARROWS : 1;
    for (size_t i = 0; count && i < traced->arrows.count; i++) {
        const struct arrow *arrow = &traced->arrows.items[i];
        if (!is_in_view(arrow, rows, window) || !is_kept(i, stride))
            continue;
        table_add(table, value_integer(rows[arrow->from] - 1));
        table_add(table, value_integer(rows[arrow->to] - 1));
        table_add(table, value_number(VALUE_TIME, arrow->sent));
        table_add(table, value_number(VALUE_TIME, arrow->received));
        table_add(table, value_integer(arrow->bytes));
    }
    table->rows_left_out = count * traced->stride - table_rows(table);
}

struct error *traced_find(const struct traced *traced, const struct traced_request *request,
                          struct traced_tables *tables)
{
    static const char *const arrow_columns[] = {"from", "to", "sent", "received", "bytes"};
    *tables = (struct traced_tables){table_create("lanes"), table_create_like(&traced->calls),
                                     table_create("arrows")};
    table_add_column(&tables->lanes, "cells", COLUMN_PLAIN);
    for (size_t i = 0; i < COUNT_OF(arrow_columns); i++)
        table_add_column(&tables->arrows, arrow_columns[i], COLUMN_PLAIN);
    const struct profile *profile = traced->profile;
    SCOPED(map) threads = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++)
        map_intern(&threads, profile->threads.items[i].process, profile->threads.items[i].number,
                   i);
    SCOPED(map) codes = {0};
    SCOPED_FREE uint32_t *rows = NEW_ARRAY(uint32_t, profile->threads.count);
    SCOPED_FREE char *list = string_copy(request->lanes);
    for (char *rest = list, *lane; (lane = strsep(&rest, ","));) {
        uint32_t process = (uint32_t)strtoul(lane, &lane, 10),
                 thread =
                     *lane == '.' ? map_find(&threads, process, strtoul(lane + 1, NULL, 10)) : NONE;
        paint(traced, request, thread == NONE ? &(struct band){0} : &traced->bands[thread], &codes,
              tables);
        if (thread != NONE)
            rows[thread] = (uint32_t)table_rows(&tables->lanes);
    }
    add_arrows(traced, request->window, rows, &tables->arrows);
    TRY(view_finish(&(struct query){0}, &tables->lanes));
    TRY(view_finish(&(struct query){0}, &tables->palette));
    return view_finish(&(struct query){0}, &tables->arrows);
}

void traced_destroy(struct traced *traced)
{
    if (!traced)
        return;
    for (size_t i = 0; i < traced->profile->threads.count; i++)
        band_drop(&traced->bands[i]);
    free(traced->bands);
    table_drop(&traced->calls);
    VECTOR_FREE(&traced->arrows);
    free(traced);
}

void traced_tables_drop(struct traced_tables *tables)
{
    table_drop(&tables->lanes);
    table_drop(&tables->palette);
    table_drop(&tables->arrows);
}
