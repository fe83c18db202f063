#include "burn.h"

NOINLINE static void twin(long steps)
{
    burn(steps + 1);
}

void call_twin(long steps)
{
    twin(steps);
    KEEP_FRAME();
}
