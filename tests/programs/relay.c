/* Short threads in turn, of which the first fifth run `early` and the last fifth `late`.
   Usage: relay THREADS SECONDS_EACH */
#include <pthread.h>

#include "timed.h"

static double seconds;

WHOLE void early(void)
{
    burn_for(seconds);
}

WHOLE void middle(void)
{
    burn_for(seconds);
}

WHOLE void late(void)
{
    burn_for(seconds);
}

static void *run(void *progress)
{
    if (*(double *)progress < 0.2)
        TIMED("early", early());
    else if (*(double *)progress < 0.8)
        TIMED("middle", middle());
    else
        TIMED("late", late());
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 0; i < count; i++) {
        double progress = (double)i / (double)count;
        seconds = strtod(argv[2], NULL);
        pthread_t thread;
        if (pthread_create(&thread, NULL, run, &progress) || pthread_join(thread, NULL))
            return 1;
    }
    return !count;
}
