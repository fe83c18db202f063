/* The first version of a program, which test_comparing.py edits where the comments in capitals
 * are. It is linked with names_twin.c. */
#include "timed.h"

/* ABOVE ALL */

void call_twin(long steps);

/* All its code is on the line that uses it, and the clock is read rarely. */
#define SPIN(seconds, step)                                                   \
    for (double x = 1, end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
        for (long i = 0; i < 500000; i++) {                                   \
            x = (step);                                                       \
            __asm__ volatile("" : "+x"(x));                                   \
        }

WHOLE static void steady(void)
{
    SPIN(0.06, x + 1);
}

WHOLE static void phases(void)
{
    SPIN(0.04, x * 1.0000001); /* the first phase */
    /* BETWEEN PHASES */
    SPIN(0.05, x / 1.0000001 + 1); /* the second phase */
}

WHOLE static void dropped(void)
{
    SPIN(0.05, x - 1);
}

WHOLE static void twin(void)
{
    SPIN(0.03, x + 2);
}

WHOLE static void regions(void)
{
#pragma omp parallel num_threads(1)
    SPIN(0.02, x + 3);
    /* BETWEEN REGIONS */
#pragma omp parallel num_threads(1)
    SPIN(0.06, x + 4);
}

int main(void)
{
    TIMED("steady", steady());
    TIMED("phases", phases());
    TIMED("dropped", dropped());
    TIMED("twin", twin());
    TIMED("other_twin", call_twin(40000000));
    regions();
    return 0;
}
