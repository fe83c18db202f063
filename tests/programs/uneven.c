/* Two processes of three threads that share their work unevenly. Prints the CPU time of each call
 * as "truth FUNCTION.PROCESS.THREAD". */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timed.h"

static int process;

WHOLE static void shared(double seconds)
{
    burn_for(seconds);
}

WHOLE static void lonely(void)
{
    burn_for(0.08);
}

static void *work(void *argument)
{
    long thread = (long)argument;
    char name[32];
    snprintf(name, sizeof name, "shared.%d.%ld", process, thread);
    TIMED(name, shared(0.04 * (double)(thread + 2L * process)));
    snprintf(name, sizeof name, "lonely.%d.%ld", process, thread);
    if (!process && thread == 2)
        TIMED(name, lonely());
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    process = fork() == 0;
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    for (long i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
    return 0;
}
