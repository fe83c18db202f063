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

void tape_trim(struct tape *tape)
{
    SCOPED_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, tape->sums.count); // plus 1
    SCOPED_FREE uint64_t *old = tape->sums.items;
    memset(&tape->sums, 0, sizeof tape->sums);
    VECTOR_EACH(witness, &tape->witnesses) {
        if (*witness == NONE)
            continue;
        if (!numbers[*witness]) {
            *VECTOR_ADD(&tape->sums) = old[*witness];
            numbers[*witness] = (uint32_t)tape->sums.count;
        }
        *witness = numbers[*witness] - 1;
    }
    size_t count = 0;
    VECTOR_EACH(join, &tape->joins)
        if (numbers[join->sum])
            tape->joins.items[count++] = (struct tape_join){join->part, numbers[join->sum] - 1};
    tape->joins.count = count;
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
        if (parts[join->part])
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
