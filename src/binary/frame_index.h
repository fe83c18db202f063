// Makes the search table of .eh_frame_hdr for a file that lacks it, as static programs do.
#pragma once

#include "unwind/code_module.h"

// Indexes the .eh_frame at a link-time address. The caller frees the table's entries.
struct search_table frame_index_build(const struct code_module *module, uint64_t start,
                                      uint64_t size);
