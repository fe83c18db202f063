#include "views/arrows.h"

struct arrow {
    size_t from, to; // operations
};

static size_t low_end(const struct arrow *arrow)
{
    return arrow->from < arrow->to ? arrow->from : arrow->to;
}

static size_t span(const struct arrow *arrow)
{
    return arrow->from + arrow->to - 2 * low_end(arrow);
}

static int shortest_first(const void *left, const void *right)
{
    const struct arrow *a = left, *b = right;
    return span(a) != span(b) ? COMPARE(span(a), span(b)) : COMPARE(a->from, b->from);
}

static void draw_end(char *row, int lane)
{
    row[lane] = '+';
    for (int i = lane + 1; i <= ARROW_LANES; i++)
        if (row[i] == ' ')
            row[i] = '-';
}

static void draw(struct arrow_row *rows, const struct arrow *arrow)
{
    size_t low = low_end(arrow), high = low + span(arrow), row = low;
    int lane = ARROW_LANES - 1;
    while (lane >= 0 && row <= high) {
        bool is_free = rows[row].beside[lane] != '|' && rows[row].beside[lane] != '+';
        lane -= !is_free;
        row = is_free ? row + 1 : low;
    }
    if (lane >= 0) {
        for (row = low + 1; row <= high; row++)
            rows[row].above[lane] = rows[row].beside[lane] = '|';
        draw_end(rows[low].beside, lane);
        draw_end(rows[high].beside, lane);
    }
    rows[arrow->to].beside[ARROW_LANES] = '>';
}

struct arrow_row *arrows_draw(const struct flow *flow)
{
    size_t count = flow->operations.count;
    struct arrow_row *rows = NEW_ARRAY(struct arrow_row, count);
    VECTOR(struct arrow) arrows = {0};
    for (size_t i = 0; i < count; i++) {
        const struct operation *jump = &flow->operations.items[i];
        memset(rows[i].above, ' ', ARROW_LANES + 1);
        memset(rows[i].beside, ' ', ARROW_LANES + 1);
        if (operation_is_direct(jump) && flow_block_at(flow, jump->target) != NONE)
            *VECTOR_ADD(&arrows) =
                (struct arrow){i - (i && jump->is_delay_slot),
                               VECTOR_RANK(&flow->operations, address, jump->target) - 1};
    }
    VECTOR_SORT(&arrows, shortest_first);
    VECTOR_EACH(arrow, &arrows)
        draw(rows, arrow);
    VECTOR_FREE(&arrows);
    return rows;
}
