// Time in code that only DWARF tells apart: templates, a lambda and an OpenMP body.
#include "burn.h"

#define INLINED inline __attribute__((always_inline))

namespace grid
{
template <typename Action> INLINED void each(int count, Action action)
{
    for (int i = 0; i < count; i++)
        action(i);
}

struct Cell {
    INLINED void relax(long steps) const
    {
        burn(steps); // CALLS burn
    }
};
} // namespace grid

NOINLINE void solve(int count)
{
    grid::Cell cell;
    grid::each(
        count, [&](int i) __attribute__((always_inline)) { cell.relax(1000000 + i); });
}

NOINLINE void in_parallel()
{
#pragma omp parallel num_threads(1) // REGION
    burn(50000000);
}

int main(int argc, char **)
{
    double start = cpu_seconds();
    solve(100 * argc);
    printf("truth solve %.4f\n", cpu_seconds() - start);
    in_parallel();
    return 0;
}
