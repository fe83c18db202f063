// For every processor but x86-64. Their frame pointers mostly lie at the stack pointer or near it.
#include "blocked/frame_pointer.h"

uint64_t frame_pointer_least_height(const struct decoder *decoder, const struct code_module *module,
                                    uint64_t link_address)
{
    (void)decoder, (void)module, (void)link_address;
    return 0;
}
