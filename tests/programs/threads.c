/* Starts and ends threads in rough ways, or has libc start them. Usage: threads MODE */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

static _Atomic int cleanups;
static sem_t ready;

static void count_cleanup(void *unused)
{
    cleanups += !unused;
}

static void *spin_until_cancelled(void *at_once)
{
    pthread_cleanup_push(count_cleanup, NULL);
    sem_post(&ready);
    pthread_setcanceltype(at_once ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED, NULL);
    for (;;) {
        burn(10000);
        pthread_testcancel();
    }
    pthread_cleanup_pop(0);
    return NULL;
}

static pthread_t start_spinner(int cancels_at_once)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, spin_until_cancelled, cancels_at_once ? self : NULL) == 0);
    CHECK(sem_wait(&ready) == 0);
    return thread;
}

static void cancels(void)
{
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 100; i++) {
        pthread_t thread = start_spinner(i % 2);
        void *result;
        usleep(i * 5);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED && cleanups == i + 1);
    }
    work();
}

static void *do_little(void *unused)
{
    burn(5000);
    return unused;
}

static void run_short_threads(long count)
{
    for (long i = 0; i < count; i += 10) {
        pthread_t threads[10];
        for (int j = 0; j < 10; j++)
            CHECK(pthread_create(&threads[j], NULL, do_little, NULL) == 0);
        for (int j = 0; j < 10; j++)
            pthread_join(threads[j], NULL);
    }
}

static void *start_threads_for_ever(void *unused)
{
    run_short_threads(1L << 40);
    return unused;
}

static void exits_while_they_run(void)
{
    pthread_t thread;
    work();
    sem_init(&ready, 0, 0);
    start_spinner(0);
    start_spinner(0);
    CHECK(pthread_create(&thread, NULL, start_threads_for_ever, NULL) == 0);
    usleep(20000);
}

static long count_lines(const char *path)
{
    FILE *file = fopen(path, "r");
    long lines = 0;
    for (int c; file && (c = getc(file)) != EOF;)
        lines += c == '\n';
    if (file)
        fclose(file);
    return lines;
}

static long resident_pages(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtol(text + strcspn(text, " "), NULL, 10);
}

/* A page, a mapping or a timer lost with every thread would show as thousands. */
static void five_thousand(void)
{
    run_short_threads(500);
    long pages = resident_pages(), mappings = count_lines("/proc/self/maps");
    run_short_threads(4500);
    CHECK(resident_pages() - pages < 1000 && count_lines("/proc/self/maps") - mappings < 100);
    CHECK(count_lines("/proc/self/timers") < 100);
    work();
}

static void work_when_notified(union sigval value)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(sigismember(&mask, SIGTRAP) == sigismember(&mask, SIGUSR1));
    work();
    sem_post(value.sival_ptr);
}

static void timer_thread(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = work_when_notified,
                             .sigev_value.sival_ptr = &ready};
    sem_init(&ready, 0, 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(event.sigev_notify_function == work_when_notified);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL) == 0);
    CHECK(sem_wait(&ready) == 0);
}

MODES(MODE(cancels), MODE(exits_while_they_run), MODE(five_thousand), MODE(timer_thread))
