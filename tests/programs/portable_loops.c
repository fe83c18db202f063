/* Loops for any processor, with no need of its headers. Each is marked with "LOOP NAME DEPTH". */
#define NOINLINE __attribute__((noinline))

void abort(void);
int puts(const char *text);

enum {
    N = 256
};

float singles[N][N], addend[N];
double doubles[N];
volatile int sink;

static inline __attribute__((always_inline)) void scale_row(float *__restrict row,
                                                            const float *__restrict more)
{
    for (int j = 0; j < N; j++) /* LOOP scale_row 2 */
        row[j] = row[j] * 0.75F + more[j];
}

NOINLINE void nested(int rows)
{
    for (int i = 0; i < rows; i++) /* LOOP nested 1 */
        scale_row(singles[i], addend);
}

/* On Arm its constants lie amid the code. */
NOINLINE double literals(int count)
{
    double x = 1.25e100;
    for (int i = 0; i < count; i++) /* LOOP literals 1 */
        x = x * 1.000000001 + doubles[i] + 3.14159e-7;
    return x;
}

/* The case that leaves belongs to no loop, and one has a loop of its own. */
NOINLINE int switching(const unsigned char *steps)
{
    for (;; steps++) { /* LOOP switching 1 */
        switch (*steps) {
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
            while (sink > 11) /* LOOP switching 2 */
                sink -= 13;
            break;
        case 4:
            sink |= 9;
            break;
        case 5:
            sink >>= 1;
            break;
        case 6:
            return sink;
        case 7:
            sink &= 77;
            break;
        case 8:
            sink *= 4;
            break;
        case 9:
            sink = -sink;
            break;
        case 10:
            sink = ~sink;
            break;
        case 11:
            sink -= 100;
            break;
        case 12:
            sink = 12;
            break;
        default:
            abort();
        }
    }
}

NOINLINE void give_up(void)
{
    puts("failed");
    abort();
}

/* If the first two calls were thought to return, what follows them would close a loop. */
NOINLINE void checking(int first, int second)
{
    if (__builtin_expect(first, 0))
        give_up();
    sink = 1;
    if (__builtin_expect(second, 0))
        abort();
    if (__builtin_expect(sink == 2, 0))
        puts("two");
    sink = 3;
}

/* Arm and POWER can return on a condition. */
NOINLINE const int *searching(const int *at, int wanted)
{
    while (*at != wanted) /* LOOP searching 1 */
        at += *at & 3;
    return at;
}

int main(int count, char **words)
{
    nested(count);
    checking(count > 5, count > 6);
    sink = (int)literals(count) + switching((const unsigned char *)words[0]);
    return *searching(&count, count);
}
