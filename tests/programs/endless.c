/* Works in two threads until it is killed or its input ends, and keeps its CPU time in a file.
 * Usage: endless FILE [churn]. With "churn" the second thread is a stream of short ones. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

static volatile double *spent;

static void *brief(void *unused)
{
    burn(2500000);
    return unused;
}

static void *beside(void *churns)
{
    for (pthread_t thread;;) {
        if (!churns)
            burn(500000);
        else if (pthread_create(&thread, NULL, brief, NULL) == 0)
            pthread_join(thread, NULL);
    }
    return NULL;
}

NOINLINE static void ahead(void)
{
    for (struct pollfd input = {0, POLLIN}; poll(&input, 1, 0) <= 0;) {
        burn(1000000);
        *spent = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    }
}

int main(int argc, char **argv)
{
    int fd = open(argv[1], O_RDWR | O_CREAT, 0666);
    CHECK(fd >= 0 && ftruncate(fd, sizeof *spent) == 0);
    spent = mmap(NULL, sizeof *spent, PROT_WRITE, MAP_SHARED, fd, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, beside, argc > 2 ? argv : NULL) == 0);
    printf("%d\n", getpid());
    fflush(stdout);
    ahead();
    return 0;
}
