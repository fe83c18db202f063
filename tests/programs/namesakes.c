/* Names that a demangler takes for types, and a static function that has a namesake in
 * names_twin.c. */
#include "timed.h"

void call_twin(long steps);

#define PLAIN(name)       \
    WHOLE void name(void) \
    {                     \
        burn_for(0.06);   \
    }
PLAIN(a)
PLAIN(f)
PLAIN(i)

NOINLINE static void twin(void)
{
    burn_for(0.08);
}

int main(void)
{
    TIMED("a", a());
    TIMED("f", f());
    TIMED("i", i());
    TIMED("twin@namesakes.c", twin());
    TIMED("twin@names_twin.c", call_twin(80000000));
    return 0;
}
