/* Three phases in turn, the second of which is mostly in the kernel. Usage: phases SECONDS.
   With a second argument the first phase is another function, as on an odd rank. */
#include <fcntl.h>
#include <unistd.h>

#include "timed.h"

WHOLE void early(double seconds)
{
    burn_for(seconds);
}

WHOLE void unusual(double seconds)
{
    burn_for(seconds);
}

WHOLE void reading(double seconds)
{
    static char buffer[1 << 18];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int i = 0; i < 50; i++)
            if (read(fd, buffer, sizeof buffer) < 0)
                abort();
    close(fd);
}

WHOLE void late(double seconds)
{
    burn_for(seconds);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    TIMED("early", (argc > 2 ? unusual : early)(0.4 * seconds));
    TIMED("reading", reading(0.2 * seconds));
    TIMED("late", late(0.4 * seconds));
    return 0;
}
