#include "profile/line_alignment.h"

#include <stddef.h>
#include <sys/param.h>

#include "base/map.h"

enum {
    MAX_CELLS = 1 << 22, // beyond it, all lines move with the first
    // What speaks for a pair, and against a change in the distance that lines have moved.
    ANY_PAIR = 3,
    SAME_CODE = 20,
    SAME_TEXT = 40,
    BOTH_START = 30,
    NEW_DISTANCE = 10,
};

// A pair of lines, as the last of the best chain that ends in it.
struct cell {
    int32_t score;
    uint32_t previous; // or NONE
    uint32_t best;     // the cell with the highest score, of those that have no later line
};

static int by_line(const void *a, const void *b)
{
    return COMPARE(((const struct line_print *)a)->line, ((const struct line_print *)b)->line);
}

void line_prints_settle(struct line_prints *prints)
{
    VECTOR_SORT(&prints->each, by_line);
    struct line_print *all = prints->each.items;
    size_t kept = 0;
    VECTOR_EACH(print, &prints->each) {
        if (!kept || all[kept - 1].line != print->line)
            all[kept++] = *print;
        all[kept - 1].code |= print->code;
        all[kept - 1].starts_function |= print->starts_function;
    }
    prints->each.count = kept;
}

void line_prints_drop(struct line_prints *prints)
{
    VECTOR_FREE(&prints->each);
}

static int32_t likeness(const struct line_print *a, const struct line_print *b)
{
    int shared = __builtin_popcountll(a->code & b->code),
        all = MAX(__builtin_popcountll(a->code | b->code), 1);
    return ANY_PAIR + SAME_CODE * shared * shared / (all * all) +
           (a->text && a->text == b->text ? SAME_TEXT : 0) +
           (a->starts_function && b->starts_function ? BOTH_START : 0);
}

static uint32_t better(const struct cell *cells, uint32_t a, uint32_t b)
{
    return cells[b].score > cells[a].score ? b : a;
}

static void fill(struct cell *cells, const struct line_prints *before,
                 const struct line_prints *after)
{
    uint32_t width = (uint32_t)after->each.count, at = 0;
    SCOPED(map) distances = {0};
    // The latest cell at each distance, which is also the best, since every pair adds.
    SCOPED_FREE uint32_t *latest = NEW_ARRAY(uint32_t, before->each.count * width);
    VECTOR_EACH(a, &before->each) {
        VECTOR_EACH(b, &after->each) {
            struct cell cell = {0, NONE, at};
            uint32_t first = map_intern(&distances, 0, (uint64_t)b->line - a->line, at);
            if (first != at)
                cell = (struct cell){cells[latest[first]].score, latest[first], at};
            uint32_t other = at >= width && at % width ? cells[at - width - 1].best : NONE;
            if (other != NONE && cells[other].score - NEW_DISTANCE > cell.score)
                cell = (struct cell){cells[other].score - NEW_DISTANCE, other, at};
            cell.score += likeness(a, b);
            cells[at] = cell;
            if (at % width)
                cells[at].best = better(cells, cells[at - 1].best, cells[at].best);
            if (at >= width)
                cells[at].best = better(cells, cells[at - width].best, cells[at].best);
            latest[first] = at++;
        }
    }
}

static int by_before(const void *a, const void *b)
{
    return COMPARE(((const struct line_pair *)a)->before, ((const struct line_pair *)b)->before);
}

struct line_alignment line_alignment_find(const struct line_prints *before,
                                          const struct line_prints *after)
{
    struct line_alignment alignment = {0};
    const struct line_print *old = before->each.items, *new = after->each.items;
    size_t width = after->each.count, count = before->each.count * width;
    if (count > MAX_CELLS)
        *VECTOR_ADD(&alignment.pairs) = (struct line_pair){old[0].line, new[0].line};
    if (!count || count > MAX_CELLS)
        return alignment;
    SCOPED_FREE struct cell *cells = NEW_ARRAY(struct cell, count);
    fill(cells, before, after);
    for (uint32_t at = cells[count - 1].best; at != NONE; at = cells[at].previous)
        *VECTOR_ADD(&alignment.pairs) =
            (struct line_pair){old[at / width].line, new[at % width].line};
    VECTOR_SORT(&alignment.pairs, by_before);
    return alignment;
}

bool line_alignment_has(const struct line_alignment *alignment, uint32_t line)
{
    size_t rank = VECTOR_RANK(&alignment->pairs, before, line);
    return rank && alignment->pairs.items[rank - 1].before == line;
}

uint32_t line_alignment_map(const struct line_alignment *alignment, uint32_t line)
{
    if (!alignment->pairs.count)
        return line;
    size_t rank = VECTOR_RANK(&alignment->pairs, before, line);
    const struct line_pair *pair = &alignment->pairs.items[rank ? rank - 1 : 0];
    int64_t moved = (int64_t)(line + pair->after - pair->before);
    bool has_room = !rank || rank == alignment->pairs.count || moved < (int64_t)pair[1].after;
    return moved > 0 && moved <= UINT32_MAX && has_room ? (uint32_t)moved : 0;
}

void line_alignment_drop(struct line_alignment *alignment)
{
    VECTOR_FREE(&alignment->pairs);
}
