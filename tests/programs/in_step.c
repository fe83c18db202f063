/* Work that repeats exactly once a millisecond: a quarter in one function, the rest in another. */
#include <stdio.h>

#include "burn.h"

static inline __attribute__((always_inline)) void spin_until(double end)
{
    while (cpu_seconds() < end)
        burn(2000);
}

NOINLINE void quarter(double start)
{
    spin_until(start + 0.00025);
}
NOINLINE void rest(double start)
{
    spin_until(start + 0.001);
}

int main(void)
{
    double start = cpu_seconds();
    for (int round = 0; round < 1500; round++) {
        quarter(start + round * 0.001);
        rest(start + round * 0.001);
    }
    printf("truth main %.4f\n", cpu_seconds() - start);
    return 0;
}
