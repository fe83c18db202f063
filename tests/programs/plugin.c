/* A library whose function is named by -DNAME, so that builds differ in nothing else. With
 * -DAT_LOAD it does its work in a constructor, and -DFIRST is a command to run there. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

#ifndef NAME
#define NAME plugin
#endif
#define TEXT(name) #name
#define TEXT_OF(name) TEXT(name)

#ifdef AFTER_A_NEIGHBOUR
void neighbour(void)
{
    KEEP_FRAME();
}
#endif

NOINLINE static void NAME(long steps)
{
    double start = cpu_seconds();
    burn(steps);
    printf("truth " TEXT_OF(NAME) " %.4f\n", cpu_seconds() - start);
}

void run(long steps)
{
    NAME(steps);
    KEEP_FRAME();
}

#ifdef FIRST
__attribute__((constructor)) static void first(void)
{
    if (system(FIRST))
        abort();
}
#endif

#ifdef AT_LOAD
__attribute__((constructor)) static void at_load(void)
{
    run(100000000);
}
#endif
