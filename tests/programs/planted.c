/* Each mode has one fault, or with "repaired" does the same without it. Prints the wall time.
 * Build it with -O2 -fopenmp -lm. Usage: planted MODE [repaired] */
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "queued.h"
#include "timed.h"

enum {
    LENGTH = 2048,
    PAGE = 4096
};

static int repaired;
double input[LENGTH], output[LENGTH];
static volatile double divisor = 1.0001;

WHOLE void share(double seconds)
{
    burn_for(seconds);
}

WHOLE void other_work(double seconds)
{
    burn_for(seconds);
}

static void imbalance(void)
{
#pragma omp parallel
    share(repaired ? 0.25 : omp_get_thread_num() ? 0.05 : 0.45);
}

static void serial(void)
{
#pragma omp parallel
    other_work(repaired ? 0.3 : 0.1);
    if (!repaired)
        share(0.4);
}

static void contention(void)
{
#pragma omp parallel
    for (int i = 0; i < 20; i++) {
        share(repaired ? 0.012 : 0);
#pragma omp critical
        share(repaired ? 0 : 0.012);
    }
}

static void small_regions(void)
{
    for (int i = 0; i < (repaired ? 1 : 200000); i++) {
#pragma omp parallel
        burn(repaired ? 200000 * 100 : 100);
    }
}

static void small_tasks(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < (repaired ? 100 : 1000000); i++) {
#pragma omp task
        burn(repaired ? 400000 : 40);
    }
}

WHOLE void scale_one_by_one(void)
{
    for (int i = 0; i < LENGTH; i++) {
        output[i] = input[i] * 3 + output[i];
        KEEP_FRAME();
    }
}

WHOLE void scale_by(double factor)
{
#pragma omp simd
    for (int i = 0; i < LENGTH; i++)
        output[i] = input[i] * factor + output[i];
}

WHOLE void divide_by(double number)
{
#pragma omp simd
    for (int i = 0; i < LENGTH; i++)
        output[i] = input[i] / number + output[i];
}

WHOLE void scale_by_exponential(void)
{
    for (int i = 0; i < LENGTH; i++)
        output[i] = input[i] * exp(divisor) + output[i];
}

static void scalar_loop(void)
{
    for (int i = 0; i < 300000; i++)
        repaired ? scale_by(3) : scale_one_by_one();
}

static void division(void)
{
    for (int i = 0; i < 250000; i++)
        repaired ? scale_by(1 / divisor) : divide_by(divisor);
}

static void libm(void)
{
    for (int i = 0; i < 30000; i++)
        repaired ? scale_by(exp(divisor)) : scale_by_exponential();
    other_work(0.12);
}

/* The build decides. */
static void unoptimized(void)
{
    share(0.25);
}

WHOLE void touch(volatile char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
}

static void page_faults(void)
{
    const size_t size = (size_t)1 << 20;
    char *memory = NULL;
    for (int i = 0; i < 1500; i++) {
        if (!memory)
            memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        touch(memory, size);
        if (!repaired && munmap(memory, size) == 0)
            memory = NULL;
    }
    other_work(0.12);
}

WHOLE void allocator(void)
{
    static void *volatile blocks[64];
    for (int round = 0; round < (repaired ? 1 : 400000); round++) {
        for (int i = 0; i < 64; i++)
            blocks[i] = malloc(200);
        for (int i = 0; i < 64; i++)
            free(blocks[i]);
    }
    other_work(0.12);
}

WHOLE void tiny_io(void)
{
    static char buffer[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    // The repaired one reads far more, to take as long.
    for (long i = 0; i < (repaired ? 10000 : 3000000); i++)
        if (read(zero, buffer, repaired ? sizeof buffer : 1) < 0)
            exit(1);
}

WHOLE void blocking(void)
{
    other_work(0.12);
    if (!repaired)
        usleep(400000);
    KEEP_FRAME();
}

/* Its launcher decides how many threads there are, and where. */
static void placement(void)
{
#pragma omp parallel
    share(0.5 / omp_get_num_threads());
}

int main(int argc, char **argv)
{
#define MODE(name) {#name, name},
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {MODE(imbalance) MODE(serial) MODE(contention) MODE(small_regions) MODE(small_tasks)
                     MODE(scalar_loop) MODE(division) MODE(libm) MODE(unoptimized) MODE(page_faults)
                         MODE(allocator) MODE(tiny_io) MODE(blocking) MODE(placement)};
    repaired = argc > 2;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            double began = wall_seconds();
            modes[i].run();
            printf("truth wall %.4f\n", wall_seconds() - began);
            printf("truth queued %.4f\n", queued_seconds());
            return 0;
        }
    }
    return 2;
}
