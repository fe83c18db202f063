/* Time in a PLT stub and in the vDSO. Build with -fno-builtin. */
#include <stdlib.h>

#include "timed.h"

static volatile long sink;

NOINLINE void through_plt(void)
{
    for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;)
        for (long n = 0; n < 4000000; n++)
            sink = labs(labs(labs(labs(n))));
}

NOINLINE void through_vdso(void)
{
    struct timespec now;
    for (double end = cpu_seconds() + 0.08; cpu_seconds() < end;)
        for (int n = 0; n < 500000; n++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void)
{
    TIMED("through_plt", through_plt());
    TIMED("through_vdso", through_vdso());
    return 0;
}
