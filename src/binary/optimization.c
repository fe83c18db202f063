#include "binary/optimization.h"

#include <dwarf.h>

#include "base/text.h"

// GCC lists its options, of which the last level counts.
static bool lacks_level(const char *producer)
{
    const char *level = NULL;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        level = at + strlen(" -O");
    return level ? *level == '0' : strstr(producer, " -") != NULL;
}

// Clang does not, but from version 11 on it describes the calls of all that it optimizes.
static int stop_if_optimized(Dwarf_Die *function, void *has_code)
{
    *(bool *)has_code |= dwarf_hasattr(function, DW_AT_frame_base);
    return dwarf_hasattr(function, DW_AT_call_all_calls) ||
                   dwarf_hasattr(function, DW_AT_GNU_all_call_sites)
               ? DWARF_CB_ABORT
               : DWARF_CB_OK;
}

static bool lacks_calls(Dwarf_Die *unit)
{
    bool has_code = false;
    return dwarf_getfuncs(unit, stop_if_optimized, &has_code, 0) == 0 && has_code;
}

bool optimization_is_off(const struct units *units, uint64_t address)
{
    Dwarf_Die *unit = units ? units_find(units, address) : NULL;
    Dwarf_Attribute attribute;
    const char *producer =
        unit ? dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_producer, &attribute)) : NULL;
    if (!producer || string_starts_with(producer, "GNU AS") ||
        string_starts_with(producer, "GNU GIMPLE"))
        return false;
    if (string_starts_with(producer, "GNU "))
        return lacks_level(producer);
    const char *version = strstr(producer, "clang version ");
    return version && strtol(version + strlen("clang version "), NULL, 10) >= 11 &&
           lacks_calls(unit);
}
