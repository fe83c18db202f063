/* Usage: recursion direct|mutual|irregular DEPTH STOPS. It works at STOPS evenly spaced depths. */
#include <stdlib.h>
#include <string.h>

#include "timed.h"

typedef void step(long depth);
step ping, pong;

static const char *pattern;
static long spacing, stops;

WHOLE void work(void)
{
    burn_for(0.3 / (double)stops);
}

WHOLE static step *choose_next(step *current, long depth)
{
    if (strcmp(pattern, "irregular") == 0)
        return (unsigned long)(depth * depth) * 0x9e3779b97f4a7c15 >> 63 ? ping : pong;
    return strcmp(pattern, "mutual") == 0 && current == ping ? pong : ping;
}

#define STEP(name)                               \
    WHOLE void name(long depth)                  \
    {                                            \
        if (depth % spacing == 0)                \
            work();                              \
        if (depth < spacing * stops)             \
            choose_next(name, depth)(depth + 1); \
        KEEP_FRAME();                            \
    }
STEP(ping)
STEP(pong)

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    pattern = argv[1];
    stops = strtol(argv[3], NULL, 10);
    spacing = strtol(argv[2], NULL, 10) / stops;
    TIMED("ping", ping(1));
    return 0;
}
