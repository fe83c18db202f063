// The options that choose a part of the experiments, the one that corrects their times, and the one
// that derives metrics.
#pragma once

#include "cli/command.h"
#include "profile/profile.h"

// FILTER_KINDS rows of a command's options, in the order of `enum filter_kind`.
#define FILTER_OPTIONS                                                                       \
    {0, "--thread", "LIST", "only these threads of each process, such as 0,2-5"},            \
        {0, "--process", "LIST", "only these processes, as 'processes' numbers them"},       \
        {0, "--rank", "LIST", "only these ranks"},                                           \
        {0, "--cpu", "LIST", "only what ran on these processors"},                           \
        {0, "--time", "A:B", "only from second A to second B; either may be left out"},      \
        {0, "--mark", "NAME", "only from each sonde_mark() of this name until the next"},    \
        {0, "--focus", "REGEX", "only the stacks that pass through a matching function"},    \
    {                                                                                        \
        0, "--ignore", "REGEX", "leave out the stacks that pass through a matching function" \
    }

#define OPTION_CLOCK_FILE                                                                       \
    {                                                                                           \
        0, "--clock-file", "FILE", "correct the ranks' times by these samples of 'sonde clock'" \
    }
#define OPTION_DERIVE                                                                   \
    {                                                                                   \
        0, "--derive", "NAME=EXPRESSION",                                               \
            "add a metric made of others with + - * / and parentheses; may be repeated" \
    }
#define FILTER_AND_CLOCK_OPTIONS FILTER_OPTIONS, OPTION_CLOCK_FILE
#define FILTER_CLOCK_AND_DERIVE_OPTIONS FILTER_AND_CLOCK_OPTIONS, OPTION_DERIVE

// Call it for each profile, before `experiments_load`. The rows of these macros start at the place
// `first`, and no other option follows them. `call` must outlive the profile.
struct error *filters_read(const struct invocation *call, size_t first, struct profile *profile);
// Adds one condition, which borrows `text`.
struct error *filters_add(struct filter *filter, enum filter_kind kind, const char *text);
// Compiles an extended regular expression, as a condition holds it.
struct error *filters_read_pattern(const char *option, const char *text, regex_t **result);
// Adds those of a list such as 0,2-5.
struct error *filters_read_list(const char *option, const char *text, struct ranges *ranges);
