/* A library with OpenMP. Sent to another runtime than its own, it would count some numbers twice.
 */
#include <omp.h>

#include "burn.h"

static long total, calls;

NOINLINE void plugin_work(void)
{
    burn(20000);
}

/* It ends in a jump to the runtime, and so does its body. */
void plugin_add(void)
{
#pragma omp parallel num_threads(2)
    {
        long own = 0;
#pragma omp for schedule(static)
        for (int i = 1; i <= 100; i++) {
            own += i;
            plugin_work();
        }
#pragma omp critical
        {
            total += own;
            KEEP_FRAME();
        }
    }
}

/* Its host calls it through a pointer, and it ends in a jump to the runtime. */
void plugin_count(void)
{
#pragma omp critical
    {
        calls++;
        KEEP_FRAME();
    }
}

long plugin_total(void)
{
    return total;
}

/* The loader holds its lock meanwhile. */
__attribute__((constructor)) static void start(void)
{
    if (getenv("ADD_WHILE_LOADING"))
        plugin_add();
    total = 0;
}
