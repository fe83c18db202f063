// What the rules read, and what they find. Times here are seconds.
#pragma once

#include "findings/charges.h"
#include "profile/utilisation.h"
#include "views/view.h"

struct place {
    const char *function; // NULL if there is none
    struct source_line source;
};

struct finding {
    const char *kind;
    struct place place;
    double gain; // in wall time; NAN for a doubt about the data
    const char *evidence, *advice;
    const char *command; // the words after "sonde"
};

struct inquiry {
    const struct profile *profile;
    struct arena *arena; // outlives it
    double wall, cpu;
    double least_gain; // below which a finding is noise, or not worth telling
    double team_size;  // the mean of OpenMP's, and at least 1
    double ranks;      // at least 1
    double mpi_wall;   // from MPI_Init to MPI_Finalize; 0 without MPI
    struct utilisation use;
    struct charges charges;
    struct open_modules open;
    VECTOR(struct finding) findings;
};

// Each adds the findings of one family.
void rules_of_data(struct inquiry *inquiry);
void rules_of_openmp(struct inquiry *inquiry);
void rules_of_serial_code(struct inquiry *inquiry);
void rules_of_threads(struct inquiry *inquiry);
void rules_of_ranks(struct inquiry *inquiry);
void rules_of_loops(struct inquiry *inquiry);
void rules_of_system(struct inquiry *inquiry);
void rules_of_placement(struct inquiry *inquiry);

// Runs them all, and leaves the best first.
struct inquiry inquiry_make(const struct profile *profile, struct arena *arena);
void inquiry_drop(struct inquiry *inquiry);

// For the rules.

// Keeps it if it is worth telling. Of one kind in one place, the gains add up, and the first
// speaks.
void inquiry_add(struct inquiry *inquiry, struct finding finding);
// The same for another account of a cost that may have been told: of one kind in one function, the
// largest gain counts.
void inquiry_offer(struct inquiry *inquiry, struct finding finding);
// The largest so far of that kind, or 0.
double inquiry_gain_of(const struct inquiry *inquiry, const char *kind);
// Whether the CPU time is all that there was, so that threads did not run in the rest.
bool inquiry_has_whole_run(const struct inquiry *inquiry);
// How much of their time off the processors the threads may have spent waiting for one.
double inquiry_queued(const struct inquiry *inquiry);
#define SAY(inquiry, ...) arena_format((inquiry)->arena, __VA_ARGS__)
// The wall time that would go with that CPU time.
double inquiry_wall_of(const struct inquiry *inquiry, struct charge charge);
double inquiry_percent_of_cpu(const struct inquiry *inquiry, double seconds);
// The place of a site, which may be NONE.
struct place inquiry_place_of(const struct inquiry *inquiry, uint32_t site);
// The line of the program's own on which a node's path lies.
struct place inquiry_line_of(const struct inquiry *inquiry, uint32_t node);
// The name of the library's function that it calls there, or NULL.
const char *inquiry_callee_of(const struct inquiry *inquiry, uint32_t node);
// "report VIEW --function NAME", quoted for a shell.
const char *inquiry_command(const struct inquiry *inquiry, const char *view, struct place place);

// A view's rows, read by the names of their columns. It is empty if the view fails.
struct table inquiry_table(const struct inquiry *inquiry, const struct view *view);
// 0 where it is null.
double row_number(const struct table *table, size_t row, const char *column);
// "" where it is null.
const char *row_text(const struct table *table, size_t row, const char *column);
// Its strings are copies.
struct place row_place(const struct inquiry *inquiry, const struct table *table, size_t row);
