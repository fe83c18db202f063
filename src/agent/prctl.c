// The wrapper of prctl, for the requests that concern the agent.
#include <linux/seccomp.h>
#include <sonde.h>
#include <stdarg.h>

#include "agent/interpose.h"
#include "agent/pauses.h"
#include "agent/seccomp.h"
#include "agent/sync/sync.h"

EXPORT int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list list;
    va_start(list, option);
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);

    if (option == SONDE_OPTION_) {
        pauses_take_request(arguments[0], (const char *)arguments[1]);
        return 0;
    }
    if (option == PR_SET_SECCOMP && arguments[0] == SECCOMP_MODE_STRICT)
        seccomp_expect_strict_mode();
    else if (option == PR_SET_SECCOMP && arguments[0] == SECCOMP_MODE_FILTER)
        seccomp_expect_filter((const struct sock_fprog *)arguments[1]);
    else if (option == PR_SET_TSC && arguments[0] == PR_TSC_SIGSEGV)
        sync_avoid_cycle_counter();
    return REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

#if __SIZEOF_POINTER__ == 4 // its name in a program with a 64-bit time_t
ALSO_NAMED(prctl, __prctl_time64);
#endif
