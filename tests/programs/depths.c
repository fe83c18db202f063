/* The same number of steps at the bottom of a shallow and of a deep stack. */
#include "burn.h"

NOINLINE static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        burn(150000000);
    KEEP_FRAME();
}

NOINLINE void shallow(void)
{
    descend(2);
    KEEP_FRAME();
}
NOINLINE void deep(void)
{
    descend(30000);
    KEEP_FRAME();
}

int main(void)
{
    double start = cpu_seconds();
    shallow();
    double middle = cpu_seconds();
    deep();
    printf("truth shallow %f\ntruth deep %f\n", middle - start, cpu_seconds() - middle);
    return 0;
}
