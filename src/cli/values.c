#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <strings.h>

#include "base/sys.h"
#include "base/text.h"

struct error *values_parse_number(const char *option, const char *text, uint64_t least,
                                  uint64_t *number)
{
    if (!text)
        return NULL;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *number < least)
        return error_usage("%s cannot be '%s'; give a whole number of at least %" PRIu64, option,
                           text, least);
    return NULL;
}

struct error *values_parse_seconds(const char *option, const char *text, bool may_be_zero,
                                   uint64_t *nanoseconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"h", 3600}};
    static const double longest = 1e9; // thirty years, which can still be added to the date
    if (!text)
        return NULL;
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; unit != text && i < COUNT_OF(units); i++) {
        double seconds = number * units[i].seconds;
        if (strcmp(unit, units[i].name) == 0 && seconds >= (may_be_zero ? 0 : 1e-9) &&
            seconds <= longest) {
            *nanoseconds = (uint64_t)(seconds * NS_PER_SECOND + 0.5);
            return NULL;
        }
    }
    return error_usage("%s cannot be '%s'; give a %s of seconds, such as 2.5, or a time such as "
                       "500ms, 10m or 1h",
                       option, text, may_be_zero ? "number" : "positive number");
}

struct error *values_parse_bytes(const char *option, const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    if (!text)
        return NULL;
    char *unit;
    double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    if (!isdigit((unsigned char)*text) || (*unit && strcasecmp(unit, "B") != 0) ||
        number >= (double)INT64_MAX)
        return error_usage(
            "%s cannot be '%s'; give a number of bytes, or a size such as 500M or 2G", option,
            text);
    *bytes = (uint64_t)number;
    return NULL;
}

// "BASE" or "BASE+N" or "BASE-N"; 0 if it is none of those.
static long offset_from(const char *name, const char *base_name, int base)
{
    size_t length = strlen(base_name);
    if (strncasecmp(name, base_name, length) != 0)
        return 0;
    char *end;
    long offset = strtol(name + length, &end, 10);
    return *end || labs(offset) > NSIG ? 0 : base + offset;
}

struct error *values_parse_signal(const char *option, const char *text, int *number)
{
    static const char *const names[] = {
        "",     "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
        "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
        "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
    if (!text)
        return NULL;
    const char *name = text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);
    long found = offset_from(name, "", 0) + offset_from(name, "RTMIN", SIGRTMIN) +
                 offset_from(name, "RTMAX", SIGRTMAX);
    for (size_t i = 1; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            found = (long)i;
    *number = (int)found;
    if ((found > 0 && found < (long)COUNT_OF(names)) || (found >= SIGRTMIN && found <= SIGRTMAX))
        return NULL;
    return error_usage("%s cannot be '%s'; give a signal that 'kill -l' lists, such as USR1",
                       option, text);
}
