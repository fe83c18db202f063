/* Functions whose names are easy to get wrong. Link it with names_twin.c. */
#include <stdlib.h>

#include "burn.h"

enum {
    STEPS = 40000000
};

void call_twin(long steps);

static volatile long sink;

NOINLINE void f(void)
{
    burn(STEPS);
}
NOINLINE void i(void)
{
    burn(STEPS);
}

NOINLINE static void twin(long steps)
{
    burn(steps);
}

__attribute__((cold, noinline)) void rarely(void)
{
    KEEP_FRAME();
}

NOINLINE void has_cold_part(int often)
{
    burn(STEPS);
    if (!often) {
        rarely();
        burn(STEPS);
    }
}

#define COUNT_TO(steps)                \
    for (long n = 0; n < (steps); n++) \
    __asm__ volatile("imul %0,%0" : "+r"(product))

NOINLINE void on_two_lines(void)
{
    long product = 3;
    COUNT_TO(STEPS);      /* the first line */
    COUNT_TO(3L * STEPS); /* the second line */
}

NOINLINE static long unchanged(long number)
{
    return number;
}

/* A processor hardly ever stops in a stub, except after a call whose target it guessed wrongly. */
NOINLINE void through_plt(void)
{
    long (*targets[2])(long) = {unchanged};
    __asm__("lea labs@PLT(%%rip), %0" : "=r"(targets[1]));
    unsigned long random = 1;
    for (long n = 0; n < STEPS / 2; n++) {
        random = random * 6364136223846793005UL + 1;
        sink = targets[random >> 63](n);
    }
}

NOINLINE void through_vdso(void)
{
    for (int n = 0; n < STEPS / 20; n++)
        wall_seconds();
}

__attribute__((noreturn, noinline)) void never_returns(void)
{
    burn(STEPS);
    exit(0);
}

NOINLINE void ends_in_call(void)
{
    never_returns();
}

int main(int argc, char **argv)
{
    (void)argv;
    f();
    i();
    twin(STEPS * (long)argc);
    call_twin(STEPS);
    has_cold_part(argc - 1);
    on_two_lines();
    through_plt();
    through_vdso();
    ends_in_call();
}
