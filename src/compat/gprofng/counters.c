#include "compat/gprofng/counters.h"

const struct counter_alias counter_aliases[] = {{"cycles", "cycles", "CPU Cycles"},
                                                {"insts", "instructions", "Instructions Executed"},
                                                {"llm", "cache-misses", "Last-Level Cache Misses"},
                                                {"br_msp", "branch-misses", "Branch Mispredict"},
                                                {"br_ins", "branches", "Branch Instructions"},
                                                {0}};
