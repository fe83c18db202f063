#include "profile/tape.h"

#include <sys/param.h>

enum {
    MOST_PIECES = 1 << 10 // of one weight; more than those hold comes only from damage
};

void tape_add_moment(struct tape *tape, uint32_t portion, uint64_t time, uint64_t weight)
{
    for (size_t pieces = 0; weight && pieces < MOST_PIECES; pieces++) {
        uint32_t piece = (uint32_t)MIN(weight, UINT32_MAX);
        *VECTOR_ADD(&tape->moments) = (struct tape_moment){time, portion, piece};
        weight -= piece;
    }
}

uint64_t *tape_play(const struct tape *tape, struct range times)
{
    SCOPED_FREE uint64_t *parts = NEW_ARRAY(uint64_t, tape->part_count);
    const struct tape_moment *moments = tape->moments.items;
    for (size_t i = 0, count = tape->moments.count; i < count; i++)
        if (moments[i].time - times.start < times.end - times.start)
            parts[moments[i].portion] += moments[i].weight;
    VECTOR_EACH(period, &tape->periods) {
        uint64_t start = MAX(period->times.start, times.start),
                 end = MIN(period->times.end, times.end);
        parts[period->portion] += end > start ? end - start : 0;
    }
    uint64_t *kept = NEW_ARRAY(uint64_t, tape->sums.count);
    VECTOR_EACH(join, &tape->joins)
        kept[join->sum] += parts[join->part];
    return kept;
}

void tape_destroy(struct tape *tape)
{
    if (!tape)
        return;
    VECTOR_FREE(&tape->moments);
    VECTOR_FREE(&tape->periods);
    VECTOR_FREE(&tape->joins);
    VECTOR_FREE(&tape->sums);
    VECTOR_FREE(&tape->witnesses);
    free(tape);
}
