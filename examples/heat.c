// Heat spreads through a plate from a pulsing source. Where does the time go?
#include <math.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

enum {
    SIZE = 400,
    STEPS = 1000
};

static double plates[2][SIZE][SIZE];

NOINLINE static void diffuse(double from[SIZE][SIZE], double to[SIZE][SIZE])
{
    for (int y = 1; y < SIZE - 1; y++)
        for (int x = 1; x < SIZE - 1; x++)
            to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
}

// The source's shape never changes, so computing it in every step is a waste.
NOINLINE static void add_source(double plate[SIZE][SIZE], double strength)
{
    for (int y = 1; y < SIZE - 1; y++) {
        for (int x = 1; x < SIZE - 1; x++) {
            double dx = x - SIZE / 2.0, dy = y - SIZE / 2.0;
            plate[y][x] += strength * exp(-(dx * dx + dy * dy) / (SIZE * SIZE / 50.0));
        }
    }
}

NOINLINE static void simulate(void)
{
    for (int step = 0; step < STEPS; step++) {
        add_source(plates[step % 2], 1 + sin(step / 20.0));
        diffuse(plates[step % 2], plates[(step + 1) % 2]);
    }
}

int main(void)
{
    simulate();
    printf("the centre is at %.1f degrees\n", plates[0][SIZE / 2][SIZE / 2]);
    return 0;
}
