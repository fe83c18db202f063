#include "format/system_calls.h"

#include <inttypes.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/records.h"

#ifdef __x86_64__
#define NUMBERS_SUFFICE true
#else
#define NUMBERS_SUFFICE false
#endif

enum {
    NUMBER_BITS = 16
};

static const struct call {
    long number;
    const char *name;
} calls[] = {
#define X(name) {__NR_##name, #name},
#include "system_calls.inc"
#undef X
};

// A 32-bit processor has a second form of each call that takes a time.
static int plain_length(const char *name)
{
    return (int)(strlen(name) - (string_ends_with(name, "_time64") ? strlen("_time64") : 0));
}

static uint64_t address_of(const struct call *call)
{
    uint32_t hash = (uint32_t)XXH3_64bits(call->name, (size_t)plain_length(call->name));
    return (uint64_t)hash << NUMBER_BITS | (uint16_t)(call->number + 1);
}

uint64_t system_call_address(long number)
{
    for (size_t i = 0; !NUMBERS_SUFFICE && i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return address_of(&calls[i]);
    return number < 0 ? NO_SYSTEM_CALL : (uint16_t)(number + 1);
}

const char *system_call_label(uint64_t address, struct arena *arena)
{
    if (address == NO_SYSTEM_CALL)
        return "<page fault or stop>";
    uint64_t hash = address >> NUMBER_BITS;
    long number = (uint16_t)address - 1;
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
        if (hash ? address_of(call) >> NUMBER_BITS == hash
                 : NUMBERS_SUFFICE && call->number == number)
            return arena_format(arena, "<syscall %.*s>", plain_length(call->name), call->name);
    return arena_format(arena, "<syscall %ld>", number);
}
