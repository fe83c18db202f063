// What the analyses of all processors but x86-64 share.
#include "unwind/analysis.h"

#include "unwind/context.h"

// They need no library, so this only tells that analysis is on.
const struct decoder {
    char nothing;
} analysis_own_decoder;

bool analysis_is_signal_return(const struct code_module *module, uint64_t link_address)
{
    struct cursor code = code_module_code(module, code_address_of(link_address));
    return context_find_return(cursor_unsigned(&code, 8)) != NULL;
}
