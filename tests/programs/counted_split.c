/* Runs one loop for two callers, whose shares of the instructions are a quarter and the rest. */
#include <unistd.h>

#include "timed.h"

enum {
    ROUNDS = 5,
    STEPS = 5000000
};

WHOLE static void spin(long steps)
{
    for (long i = 0; i < steps; i++)
        KEEP_FRAME();
}

WHOLE void one_part(void)
{
    spin(STEPS);
    KEEP_FRAME();
}

WHOLE void three_parts(void)
{
    spin(3L * STEPS);
    KEEP_FRAME();
}

WHOLE void nap(void)
{
    usleep(200000);
    KEEP_FRAME();
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        one_part();
        three_parts();
    }
    nap();
    return 0;
}
