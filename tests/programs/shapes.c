/* Loops that compilers reshape, or leave no line of their own. Each has "LOOP NAME DEPTH". */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define EACH(i, n) for (int(i) = 0; (i) < (n); (i)++)

double grid[512][512], other[512][512];
volatile int sink;

NOINLINE void stencil(int steps)
{
    for (int t = 0; t < steps; t++) { /* LOOP steps 1 */
        for (int i = 1; i < 511; i++) /* LOOP rows 2 */
            /* Not a loop: for (;;) { */
            for (int j = 1; j < 511; j++) /* LOOP columns 3 */
                other[i][j] = grid[i - 1][j] + grid[i + 1][j];
        sink = '}' + "for (\" {"[t % 8];
    }
}

/* GCC threads the odd steps into a loop of their own. */
NOINLINE void threaded(long n)
{
    while (n > 1) { /* LOOP starts 1 */
        long x = n--;
        int steps = 0;
        while (x != 1) { /* LOOP orbit 2 */
            x = x & 1 ? 3 * x + 1 : x / 2;
            steps++;
        }
        sink = steps;
    }
}

NOINLINE void with_one_header(int n)
{
    do {     /* LOOP outer 1 */
        do { /* LOOP inner 2 */
            sink = (int)random();
        } while (sink > 3);
        srandom(1);
    } while (--n);
}

NOINLINE void with_two_latches(const char *text)
{
    while (*text) { /* LOOP characters 1 */
        if (*text == '#') {
            srandom(1);
            text += 2;
            continue;
        }
        sink += *text++;
    }
}

NOINLINE void hidden(int n)
{
    for (int t = 0; t < n; t++) { /* LOOP visible 1 */
        EACH(i, sink)             /* LOOP macro 2 */
        srandom(i);
        sink = t;
    }
}

NOINLINE void in_chunks(int n)
{
    for (int t = 0; t < n; t++) { /* LOOP regions 1 */
#pragma omp parallel for schedule(dynamic, 4)
        for (int i = 0; i < n; i++)     /* LOOP shared 1 */
            for (int j = 0; j < n; j++) /* LOOP private 2 */
                grid[i][j] = grid[i][j] * 3 + t;
    }
}
