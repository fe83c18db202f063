/* Prints the nanoseconds that a word of memory takes from one processor to another and back. A
   virtual machine's host may move them apart at any time, which changes that severalfold. */
#include <omp.h>
#include <stdio.h>

enum {
    TURNS = 20000
};

int main(void)
{
    static _Atomic int word;
    double start = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp master
        start = omp_get_wtime();
        for (int turn = 0, self = omp_get_thread_num(); turn < TURNS; turn++) {
            while (word % 2 != self)
                ;
            word++;
        }
    }
    printf("truth distance %.1f\n", (omp_get_wtime() - start) / TURNS * 1e9);
    return 0;
}
