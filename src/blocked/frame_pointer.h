// The kernel tells a sleeping thread's stack pointer, but not its frame pointer.
#pragma once

#include "unwind/analysis.h"

// How far the frame pointer lies above the stack pointer, at least, in the body of the function
// that holds `link_address`. It is exact unless the frame is realigned or grows.
uint64_t frame_pointer_least_height(const struct decoder *decoder, const struct code_module *module,
                                    uint64_t link_address);
