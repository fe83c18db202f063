/* Multiplies matrices in the BLAS that it is linked with. Usage: dgemm [ROUNDS] */
#include <stdlib.h>

enum {
    N = 1000
};

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc);

static double a[N * N], b[N * N], c[N * N];

int main(int argc, char **argv)
{
    int n = N;
    double one = 1;
    for (int i = 0; i < N * N; i++)
        a[i] = b[i] = 1.0 / (i + 1);
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 20; round > 0; round--)
        dgemm_("N", "T", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n);
    return c[0] > 0 ? 0 : 1;
}
