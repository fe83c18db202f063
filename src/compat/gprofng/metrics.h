// The metrics under gprofng's names, and its lists of them, such as "e.%totalcpu:i.totalcpu:name".
#pragma once

#include "profile/profile.h"

enum quantity_kind {
    QUANTITY_TIME,
    QUANTITY_COUNT,
    QUANTITY_CYCLES, // a count that is shown as a time too
    QUANTITY_RATIO,
    QUANTITY_SIZE, // from here on they describe a row, and have no flavour
    QUANTITY_ADDRESS,
    QUANTITY_NAME,
};

// Something that a column can show.
struct quantity {
    const char *keyword, *title;
    const char *abbreviation;
    enum quantity_kind kind;
    bool is_counter;
    const char *metric;    // Sonde's name for what is measured, or NULL
    size_t above, below;   // the quantities that a ratio is of
    double count, seconds; // of cycles, and the CPU time in which they were counted
};

enum flavour {
    FLAVOUR_NONE,
    FLAVOUR_EXCLUSIVE,
    FLAVOUR_INCLUSIVE,
    FLAVOUR_ATTRIBUTED,
    FLAVOURS
};

enum form {
    FORM_TIME = 1,
    FORM_VALUE = 2,
    FORM_PERCENT = 4
};

struct field {
    size_t quantity;
    enum flavour flavour;
    unsigned forms; // none if it serves only to sort by
};

// Zero is empty.
struct metric_list {
    struct arena arena;
    VECTOR(struct quantity) quantities; // the measured ones come first
    size_t measured;                    // how many those are
    bool has_clock;                     // not after "-p off"
    VECTOR(struct field) fields;
    struct field sort;
    bool is_reversed;
};

// Adds the quantities that the profile has.
void metrics_offer(struct metric_list *list, const struct profile *profile);
// Call it once, after those. Either text may be NULL for the default.
struct error *metrics_choose(struct metric_list *list, const char *fields, const char *sort);
// Gives all fields one flavour, and drops those that repeat or that cannot have it.
void metrics_restrict(struct metric_list *list, enum flavour flavour);
// The index of a profile's metric among the quantities, or NONE.
uint32_t metrics_find(const struct metric_list *list, const struct metric *metric);
// Whether it is shown by default, or now.
bool metrics_is_usual(const struct metric_list *list, size_t quantity);
// All that a quantity can be shown in.
unsigned metrics_forms(const struct quantity *quantity);
// As in a list, and as in "Exclusive Total CPU Time".
const char *metrics_spell(struct metric_list *list, const struct field *field);
const char *metrics_title(struct metric_list *list, const struct field *field);
// That of the longest title among the usual ones.
int metrics_title_width(struct metric_list *list);
// "Exclusive" and the like; empty for none.
const char *metrics_flavour_name(enum flavour flavour);
void metric_list_drop(struct metric_list *list);
