// Fills a sheet with the functions, the lines or the instructions of all experiments.
#pragma once

#include "compat/gprofng/commands.h"
#include "compat/gprofng/names.h"
#include "compat/gprofng/sheet.h"

enum {
    CODE_GROUP = NONE - 1 // of those rows; the numbers below it are free for others
};

// The weights of an experiment's instructions. Each is at the place of one of its sites.
struct instruction_sums {
    struct map keys;  // gives that place, by the module and the instruction's address
    uint64_t *starts; // those addresses, by site
    struct weights weights;
};

void code_rows_add_functions(struct sheet *sheet);
void code_rows_add_lines(struct sheet *sheet);
void code_rows_add_instructions(struct sheet *sheet);
struct instruction_sums code_rows_sum_instructions(struct opened *opened);
void instruction_sums_drop(struct instruction_sums *sums);
// Takes the first operand for a name, and the second for a choice among several such rows. Gives
// NONE if there is none.
struct error *code_rows_match(const struct sheet *sheet, struct operands operands,
                              enum name_fit fit, uint32_t *row);
// The same with the closest fit that any row has. Fails if there is none.
struct error *code_rows_find(const struct sheet *sheet, struct operands operands, uint32_t *row);
