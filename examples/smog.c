// Smog over a city. MPI's ranks each take a slab from west to east, and OpenMP's threads share a
// slab's levels. It has four faults, which docs/tutorial.md finds and repairs one by one.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum {
    LEVELS = 32,
    ROWS = 256,
    COLUMNS = 32,
    BANDS = 4,
    STEPS = 100,
    MIXINGS = 300
};

// Column 0 is the last one of the neighbour to the west.
static double air[LEVELS][ROWS][1 + COLUMNS];
static int rank, ranks, width;

// The light that reaches a level, over all wavelengths.
static double sunlight(int level, int step)
{
    double height = 0.6 + 0.3 * sin(step * 0.01), sum = 0;
    for (int band = 1; band <= BANDS; band++)
        sum += exp(-0.02 * (LEVELS - level) * pow(band, -0.8) / height);
    return height * sum / BANDS;
}

static void bleach(int step)
{
#pragma omp parallel for
    for (int level = 0; level < LEVELS; level++)
        for (int row = 0; row < ROWS; row++)
            for (int x = 1; x <= width; x++)
                air[level][row][x] *= 1 - 0.01 * sunlight(level, step);
}

// Chemistry is fast near the ground, and needs many short steps there.
static void react(void)
{
#pragma omp parallel for
    for (int level = 0; level < LEVELS; level++) {
        int count = level < LEVELS / 4 ? 100 : 2;
        for (int row = 0; row < ROWS; row++)
            for (int x = 1; x <= width; x++) {
                double smog = air[level][row][x];
                for (int i = 0; i < count; i++)
                    smog += 1e-4 * smog * (1 - smog);
                air[level][row][x] = smog;
            }
    }
}

static void mix(void)
{
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < MIXINGS; i++)
            for (int level = 1 + i % 2; level < LEVELS - 1; level += 2)
                for (int x = 1; x <= width; x++)
                    air[level][row][x] = 0.998 * air[level][row][x] +
                                         0.001 * (air[level - 1][row][x] + air[level + 1][row][x]);
}

// What leaves the city in the east comes back in the west.
static void pass_east(double *values, int count)
{
    int east = (rank + 1) % ranks, west = (rank + ranks - 1) % ranks;
    if (ranks > 1)
        MPI_Sendrecv_replace(values, count, MPI_DOUBLE, east, 0, west, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
}

static void blow(void)
{
    static double edge[LEVELS][ROWS];
    for (int level = 0; level < LEVELS; level++)
        for (int row = 0; row < ROWS; row++) {
            edge[level][row] = air[level][row][width];
            pass_east(&edge[level][row], 1);
        }
#pragma omp parallel for
    for (int level = 0; level < LEVELS; level++)
        for (int row = 0; row < ROWS; row++) {
            air[level][row][0] = edge[level][row];
            for (int x = width; x > 0; x--)
                air[level][row][x] += 0.1 * (air[level][row][x - 1] - air[level][row][x]);
        }
}

// Whole numbers add up to the same in any order.
static long long count_smog(void)
{
    long long own = 0, all;
    for (int level = 0; level < LEVELS; level++)
        for (int row = 0; row < ROWS; row++)
            for (int x = 1; x <= width; x++)
                own += llround(1e6 * air[level][row][x]);
    MPI_Allreduce(&own, &all, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (COLUMNS % ranks) {
        fprintf(stderr, "smog: the number of ranks must divide %d\n", COLUMNS);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    width = COLUMNS / ranks;
    for (int row = 0; row < ROWS; row++)
        for (int x = 1; x <= width; x++)
            air[0][row][x] = (row + rank * width + x) % 7 * 0.1;

    double began = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) {
        bleach(step);
        react();
        mix();
        blow();
    }
    long long smog = count_smog();
    if (rank == 0)
        printf("smog %lld, in %.2f s\n", smog, MPI_Wtime() - began);
    return MPI_Finalize();
}
