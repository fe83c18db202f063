/* Loops whose depth, line and width are known: each is marked with "LOOP NAME DEPTH". */
#include "burn.h"

enum {
    N = 256,
    ROUNDS = 4000
};

static float singles[N][N], addend[N];
static double doubles[N];
static volatile int limit = N, sink;

static inline void scale_row(float *__restrict row, const float *__restrict more)
{
    for (int j = 0; j < N; j++) /* LOOP packed 3 */
        row[j] = row[j] * 0.5F + more[j];
}

NOINLINE void vectorized(int rounds, int rows)
{
    for (int round = 0; round < rounds; round++) /* LOOP rounds 1 */
        for (int i = 0; i < rows; i++)           /* LOOP rows 2 */
            scale_row(singles[i], addend);
}

static inline double step(double x, double y)
{
    return x * 1.000000001 + y; /* a subnormal would be slow on some processors */
}

NOINLINE double dependent(int rounds, int count)
{
    double x = 1;
    for (int round = 0; round < rounds; round++) { /* LOOP outer 1 */
        int j = 0;
#pragma GCC unroll 1
        while (j < count) { /* LOOP scalar 2 */
            x = step(x, doubles[j]);
            j++;
        }
        sink = round;
    }
    return x;
}

NOINLINE void switching(long steps)
{
    for (long i = 0; i < steps; i++) { /* LOOP cases 1 */
        switch (i * limit / N % 6) {
        case 0:
            sink += 3;
            break;
        case 1:
            sink ^= 5;
            break;
        case 2:
            sink *= 7;
            break;
        case 3:
            sink -= (int)i;
            break;
        case 4:
            sink |= 9;
            break;
        case 5:
            sink >>= 1;
            break;
        default:
            abort();
        }
    }
}

/* Its loop has two ways in. Compilers would copy one of them away. */
NOINLINE void tangled(long steps)
{
    __asm__ volatile("test $1, %0; jnz 2f\n"
                     "1: dec %0\n"
                     "2: dec %0; jg 1b"
                     : "+r"(steps)
                     :
                     : "cc");
}

#define TIME(name, call)   \
    start = cpu_seconds(); \
    call;                  \
    printf("truth " name " %.4f\n", cpu_seconds() - start)

int main(void)
{
    double start;
#ifndef NO_NESTS /* they take many seconds at -O0 */
    TIME("packed", vectorized(ROUNDS * 6 * limit / N, limit));
    TIME("scalar", sink = (int)dependent(ROUNDS * 120 * limit / N, limit));
#endif
    TIME("cases", switching(20000000L * limit / N));
    TIME("tangled", tangled(200000000L * limit / N));
#ifdef ALSO_CALLED
    void (*volatile call)(float *, const float *) = scale_row;
    for (int i = 0; i < ROUNDS * N * 4; i++)
        call(singles[0], addend);
#endif
    return 0;
}
