// What one thread did over time, as stretches that do not overlap, and as a row of cells.
#pragma once

#include "base/map.h"
#include "profile/filter.h"

enum {
    BAND_LETTERS = 52, // a cell is two of A to Z and a to z, the higher digit first
    BAND_CODES = BAND_LETTERS * BAND_LETTERS,
    CODE_NOTHING = 0,
    CODE_OTHER, // once the codes have run out
    CODE_FIRST
};

struct stretch {
    uint64_t start;
    float length;
    uint32_t what;
};

// Zero is empty.
struct band {
    VECTOR(struct stretch) stretches;
    uint64_t end;
    uint64_t step; // unless it is 0, times are rounded to it, which thins without bias
};

// Leaves out what lies before the band's end.
void band_add(struct band *band, struct range times, uint32_t what);
// The same, but it also fills the gaps among the last few stretches.
void band_add_behind(struct band *band, struct range times, uint32_t what);
struct band band_thin(const struct band *band, uint64_t step);
// Gives what is in the middle of each of `width` parts of the window, or NONE.
void band_read(const struct band *band, struct range window, size_t width, uint32_t *cells);
void band_drop(struct band *band);

// Numbers what the cells of one answer show, from CODE_FIRST on. Tells whether it is new.
bool band_find_code(struct map *codes, uint64_t key, uint32_t *code);
void band_write_code(char *row, size_t cell, uint32_t code);
