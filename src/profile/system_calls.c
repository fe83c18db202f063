#include "profile/system_calls.h"

#include <inttypes.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "format/records.h"

const char *system_call_label(uint64_t address, struct arena *arena)
{
    static const char *const names[] = {
#define X(name) [__NR_##name] = #name,
#include "system_calls.inc"
#undef X
    };
    if (address == NO_SYSTEM_CALL)
        return "<page fault or stop>";
    uint64_t number = address - 1;
    return number < COUNT_OF(names) && names[number]
               ? arena_format(arena, "<syscall %s>", names[number])
               : arena_format(arena, "<syscall %" PRIu64 ">", number);
}
