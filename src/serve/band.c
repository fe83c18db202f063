#include "serve/band.h"

#include <sys/param.h>

static uint64_t round_to(uint64_t time, uint64_t step)
{
    return step ? (time + step / 2) / step * step : time;
}

void band_add(struct band *band, struct range times, uint32_t what)
{
    uint64_t start = MAX(round_to(times.start, band->step), band->end),
             end = round_to(times.end, band->step);
    if (end <= start)
        return;
    struct stretch *last =
        band->stretches.count ? &band->stretches.items[band->stretches.count - 1] : NULL;
    if (last && last->what == what && start == band->end)
        last->length = (float)(end - last->start);
    else
        *VECTOR_ADD(&band->stretches) = (struct stretch){start, (float)(end - start), what};
    band->end = end;
}

static struct range times_of(const struct stretch *stretch)
{
    return (struct range){stretch->start, stretch->start + (uint64_t)stretch->length};
}

void band_add_behind(struct band *band, struct range times, uint32_t what)
{
    struct stretch lifted[64];
    size_t count = 0;
    while (count < COUNT_OF(lifted) && band->stretches.count &&
           band->stretches.items[band->stretches.count - 1].start > times.start) {
        lifted[count++] = band->stretches.items[--band->stretches.count];
        band->end = band->stretches.count
                        ? times_of(&band->stretches.items[band->stretches.count - 1]).end
                        : 0;
    }
    while (count--) {
        band_add(band, (struct range){times.start, MIN(lifted[count].start, times.end)}, what);
        band_add(band, times_of(&lifted[count]), lifted[count].what);
    }
    band_add(band, times, what);
}

struct band band_thin(const struct band *band, uint64_t step)
{
    struct band thin = {.step = step};
    VECTOR_EACH(each, &band->stretches)
        band_add(&thin, times_of(each), each->what);
    return thin;
}

void band_read(const struct band *band, struct range window, size_t width, uint32_t *cells)
{
    const struct stretch *stretches = band->stretches.items;
    size_t count = band->stretches.count, next = 0; // the first that starts after the cell's middle
    double span = (double)(window.end - window.start) / (double)width;
    for (size_t cell = 0; cell < width; cell++) {
        uint64_t time = window.start + (uint64_t)(((double)cell + 0.5) * span);
        size_t leap = 1;
        for (; next + leap <= count && stretches[next + leap - 1].start <= time; leap *= 2)
            next += leap;
        while (leap /= 2)
            next += next + leap <= count && stretches[next + leap - 1].start <= time ? leap : 0;
        const struct stretch *found = next ? &stretches[next - 1] : NULL;
        cells[cell] = found && (float)(time - found->start) < found->length ? found->what : NONE;
    }
}

void band_drop(struct band *band)
{
    VECTOR_FREE(&band->stretches);
}

bool band_find_code(struct map *codes, uint64_t key, uint32_t *code)
{
    uint32_t fresh = CODE_FIRST + (uint32_t)codes->count;
    *code = fresh < BAND_CODES ? map_intern(codes, 0, key, fresh) : map_find(codes, 0, key);
    bool is_new = *code == fresh;
    *code = *code == NONE ? CODE_OTHER : *code;
    return is_new;
}

void band_write_code(char *row, size_t cell, uint32_t code)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    row[2 * cell] = letters[code / BAND_LETTERS];
    row[2 * cell + 1] = letters[code % BAND_LETTERS];
}
