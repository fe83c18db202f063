/* Its loop spends its time in code that GCC takes for rare, and moves to a cold part. */
#include "burn.h"

static volatile int sink, limit = 200;

__attribute__((cold)) NOINLINE void complain(int round)
{
    sink = round;
}

NOINLINE void detour(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        if (limit) {
            complain(round);
            for (int i = 0; i < limit; i++)
                sink += i;
        }
        sink++;
    }
}

int main(void)
{
    while (cpu_seconds() < 0.2)
        detour(limit);
    return 0;
}
