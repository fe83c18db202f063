// The least, the mean, the most and the standard deviation of some numbers, and their four columns.
#pragma once

#include "views/table.h"

// Zero is empty.
struct moments {
    uint32_t count;
    double least, most, mean;
    double squares; // of the distances from the mean
};

// Passes over NAN.
void moments_include(struct moments *moments, double number, uint32_t times);
// They follow the column `head`. Text shows them unasked if that `is_main`.
void moments_add_columns(struct table *table, size_t head, bool is_main);
// `type` is that of the numbers themselves.
void moments_add_cells(const struct moments *moments, struct table *table, enum value_type type);
