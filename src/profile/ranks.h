// Which process of an experiment is which rank, and of which world.
#pragma once

#include "profile/survey.h"

// Gives each image its process's rank. If there are any, takes the launcher's own images out of
// the survey, and warns of ranks that are missing.
void ranks_assign(struct survey *survey, struct profile *profile);
// The numbers of those that have a thread which the filter keeps, in order.
struct rank_list {
    VECTOR(uint32_t) numbers;
};

struct rank_list ranks_list(const struct profile *profile);
void rank_list_drop(struct rank_list *list);
size_t ranks_count(const struct profile *profile);
