#include "events/watchpoints.h"

#include <inttypes.h>

#include "base/text.h"
#include "events/directory.h"

static struct error *parse_access(const char *text, uint64_t *access)
{
    *access = !text || strcmp(text, "w") == 0                      ? HW_BREAKPOINT_W
              : strcmp(text, "rw") == 0 || strcmp(text, "wr") == 0 ? HW_BREAKPOINT_RW
              : strcmp(text, "x") == 0                             ? HW_BREAKPOINT_X
                                                                   : 0;
    if (*access)
        return NULL;
    if (strcmp(text, "r") == 0)
        return error_failure("this processor cannot watch reads alone; write ':rw'");
    return error_usage("'%s' is no kind of access; write ':w', ':rw' or ':x'", text);
}

struct error *watchpoints_parse(const char *text, struct event_definition *event)
{
    SCOPED_FREE char *copy = string_copy(text);
    char *access = copy, *length = strsep(&access, ":"), *address = strsep(&length, "/");
    // One byte sees every access to a whole variable, and none to its neighbours.
    struct event_code code = {PERF_TYPE_BREAKPOINT, .config2 = 1};
    // nm prints sixteen digits and no "0x", which must not be taken for a decimal number.
    SCOPED_FREE char *digits = string_format(
        "%s%s", strlen(address) == 16 && *address == '0' && address[1] != 'x' ? "0x" : "", address);
    if (!directory_parse_number(digits, &code.config1))
        return error_usage("'%s' is no address; write one such as mem:0x404040, from 'nm PROGRAM'",
                           address);
    TRY(parse_access(access, &event->spec.access));
    if (length && (!directory_parse_number(length, &code.config2) || !code.config2 ||
                   code.config2 > sizeof(long) || code.config2 & (code.config2 - 1)))
        return error_usage("'%s' is no length that can be watched; write 1, 2, 4 or 8", length);
    if (event->spec.access == HW_BREAKPOINT_X)
        code.config2 = sizeof(long); // as the kernel demands
    else if (code.config1 % code.config2)
        return error_usage("the address is no multiple of the length %" PRIu64
                           "; leave the length out",
                           code.config2);
    event->family = FAMILY_WATCHPOINT;
    definition_add_unit(event, code);
    return NULL;
}
