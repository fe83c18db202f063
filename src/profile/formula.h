// Arithmetic on metrics.
#pragma once

#include "profile/profile.h"

enum side {
    SIDE_SELF,
    SIDE_TOTAL,
    SIDE_EITHER // that of the column being computed
};

struct step {
    char operation; // one of + - * /, '~' to negate, '#' for a number or 'm' for a metric
    enum side side;
    uint32_t metric;
    double number;
};

struct formula {
    const char *name;
    VECTOR(struct step) steps; // in postfix order, with earlier formulas written out
    bool is_share, is_automatic;
};

// Zero is empty.
struct formulas {
    VECTOR(struct formula) each;
    struct arena names;
};

// Adds the formula NAME=EXPRESSION, which may use the profile's metrics and the earlier formulas.
struct error *formulas_define(struct formulas *formulas, const struct profile *profile,
                              const char *definition);
// `values` has [2 * metric + side], in seconds or events. NAN stands for what is not known, there
// and in the result.
double formula_evaluate(const struct formula *formula, const double *values, enum side side);
void formulas_drop(struct formulas *formulas);
