/* Waits for one mutex while another thread sleeps with it. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "timed.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

static void *hold(void *unused)
{
    pthread_mutex_lock(&mutex);
    sem_post(&is_held);
    usleep(300000);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (sem_init(&is_held, 0, 0) || pthread_create(&thread, NULL, hold, NULL) || sem_wait(&is_held))
        return 1;
    double began = wall_seconds();
    pthread_mutex_lock(&mutex);
    printf("truth wait %.5f\n", wall_seconds() - began);
    return pthread_join(thread, NULL);
}
