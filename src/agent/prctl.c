#include "agent/interpose.h"
#include "agent/pauses.h"
#include <errno.h>
#include <sonde.h>
#include <stdarg.h>
EXPORT int prctl(int option, ...)
{
    va_list r;
    va_start(r, option);
    unsigned long a = va_arg(r, unsigned long), b = va_arg(r, unsigned long),
                  c = va_arg(r, unsigned long), d = va_arg(r, unsigned long);
    va_end(r);
    if (option == SONDE_OPTION_) {
        pauses_take_request(a, (const char *)b);
        return 0;
    }
    long x = SYS(SYS_prctl, option, a, b, c, d);
    if (x < 0 && x > -4096) {
        errno = (int)-x;
        return -1;
    }
    return (int)x;
}
