/* Sleeps without retrying, and checks that no sleep ends early. Usage: sleeps MODE */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

/* Each sleeps for at least `ns`, and says whether it ended as a sleep should. */
static int in_nanosleep(long ns)
{
    return nanosleep(&(struct timespec){0, ns}, NULL) == 0;
}

static int in_poll(long ns)
{
    return poll(NULL, 0, (int)((ns + 999999) / 1000000)) == 0;
}

static int in_ppoll(long ns)
{
    return ppoll(NULL, 0, &(struct timespec){0, ns}, NULL) == 0;
}

static int in_select(long ns)
{
    return select(0, NULL, NULL, NULL, &(struct timeval){0, (ns + 999) / 1000}) == 0;
}

static int in_epoll_wait(long ns)
{
    int fd = epoll_create1(0);
    int result = epoll_wait(fd, &(struct epoll_event){0}, 1, (int)((ns + 999999) / 1000000));
    close(fd);
    return result == 0;
}

static struct timespec in_future(clockid_t clock, long ns)
{
    struct timespec time;
    clock_gettime(clock, &time);
    ns += time.tv_nsec;
    return (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
}

static int in_sleep_until(long ns)
{
    struct timespec end = in_future(CLOCK_MONOTONIC, ns);
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0;
}

static int in_sem_timedwait(long ns)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    struct timespec end = in_future(CLOCK_REALTIME, ns);
    return sem_timedwait(&semaphore, &end) < 0 && errno == ETIMEDOUT;
}

static int sleeps_well(int (*sleep_for)(long), long ns)
{
    double start = wall_seconds();
    return sleep_for(ns) && wall_seconds() - start >= (double)ns * 0.99e-9;
}

static void ten_thousand(void)
{
    prctl(PR_SET_TIMERSLACK, 1000);
    for (int i = 0; i < 10000; i++) {
        burn(i * 7 % 5000);
        CHECK(sleeps_well(i % 2 ? in_nanosleep : in_ppoll, 10000));
    }
    work();
}

static void of_every_kind(void)
{
    for (int i = 0; i < 1000; i++) {
        burn(i * 7 % 5000);
        CHECK(sleeps_well(in_sem_timedwait, 20000));
        CHECK(i % 8 != 0 || sleeps_well(in_poll, 1000000));
        CHECK(i % 8 != 4 || sleeps_well(in_epoll_wait, 1000000));
    }
    work();
}

static void in_semop(void)
{
    int set = semget(IPC_PRIVATE, 2, 0600), status, ok = 1;
    CHECK(set >= 0);
    pid_t child = fork();
    unsigned short mine = child != 0;
    for (int i = 0; ok && i < 3000; i++) {
        burn(i * 7 % 5000);
        ok = semop(set, &(struct sembuf){!mine, 1, 0}, 1) == 0 &&
             semop(set, &(struct sembuf){mine, -1, 0}, 1) == 0;
    }
    if (!ok)
        semctl(set, 0, IPC_RMID);
    CHECK(ok);
    if (child == 0)
        exit(0);
    waitpid(child, &status, 0);
    semctl(set, 0, IPC_RMID);
    CHECK(status == 0);
    work();
}

/* So many descriptors keep poll in the kernel for a period before it sleeps. */
static int in_long_poll(long ns)
{
    static struct pollfd fds[1000];
    static int ends[2];
    CHECK(ends[1] || pipe(ends) == 0);
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        fds[i] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    return poll(fds, sizeof fds / sizeof *fds, (int)((ns + 999999) / 1000000)) == 0;
}

static void do_nothing(int number)
{
    (void)number;
}

/* Stops and continues a child in each of its sleeps, as a scheduler does that suspends a job. */
static void while_stopped(void)
{
    int (*const kinds[])(long) = {in_nanosleep, in_long_poll,   in_ppoll,
                                  in_select,    in_sleep_until, in_sem_timedwait};
    const int rounds = 1200;
    int status;
    signal(SIGUSR1, do_nothing);
    pid_t child = fork();
    if (child == 0) {
        int failures = 0;
        for (int i = 0; i < rounds; i++) {
            burn(i * 7 % 20000);
            failures += !sleeps_well(kinds[i % (sizeof kinds / sizeof *kinds)], 500000);
        }
        printf("truth failures %d\n", failures);
        exit(0);
    }
    do {
        usleep(250);
        kill(child, SIGSTOP);
        CHECK(waitpid(child, &status, WUNTRACED) == child);
    } while (WIFSTOPPED(status) && kill(child, SIGCONT) == 0);
    CHECK(status == 0);
}

static void *end_at_once(void *unused)
{
    return unused;
}

/* A stop must reach every thread, whatever Sonde is doing in them. */
static void stopped_while_starting_threads(void)
{
    int status;
    pid_t child = fork();
    for (pthread_t thread; child == 0;)
        CHECK(!pthread_create(&thread, NULL, end_at_once, NULL) && !pthread_join(thread, NULL));
    for (int i = 0; i < 300; i++) {
        usleep(300);
        kill(child, SIGSTOP);
        double end = wall_seconds() + 20;
        while (!waitpid(child, &status, WUNTRACED | WNOHANG) && wall_seconds() < end)
            usleep(50);
        int has_stopped = wall_seconds() < end;
        kill(child, has_stopped ? SIGCONT : SIGKILL);
        CHECK(has_stopped);
    }
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    (void)number;
    alarms++;
}

/* A sleep that its own signal ends must stay ended, even if a sample follows that handler. */
static void until_alarms(void)
{
    signal(SIGALRM, count_alarm);
    ualarm(200, 200);
    for (int i = 0; i < 2000; i++) {
        burn(i * 7 % 5000);
        int before = alarms;
        CHECK(i % 2 ? pause() < 0 : !in_nanosleep(900000000));
        CHECK(alarms > before);
    }
    ualarm(0, 0);
    work();
}

static int wakeup[2];
static timer_t read_timer;
static volatile sig_atomic_t rings;

static void arm_read_timer(long ns)
{
    timer_settime(read_timer, 0, &(struct itimerspec){.it_value.tv_nsec = ns}, NULL);
}

static void ring(int number)
{
    (void)number;
    if (++rings == 1)
        arm_read_timer(20000000);
    else
        CHECK(write(wakeup[1], "", 1) == 1);
}

static void *read_until_rung(void *missed)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, ._sigev_un._tid = gettid()};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &read_timer) == 0);
    for (int i = 0; i < 50; i++) {
        char byte;
        rings = 0;
        arm_read_timer(400000);
        int was_early = rings;
        *(int *)missed += read(wakeup[0], &byte, 1) == 1 && !was_early;
        arm_read_timer(0);
    }
    timer_delete(read_timer);
    return NULL;
}

/* A signal without SA_RESTART must end a read. It misses only if it comes just before the call. */
static void reads_in_young_threads(void)
{
    int missed = 0;
    CHECK(pipe(wakeup) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ring}, NULL);
    for (int i = 0; i < 60; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, read_until_rung, &missed) &&
              !pthread_join(thread, NULL));
    }
    printf("truth missed %d\n", missed);
}

MODES(MODE(ten_thousand), MODE(of_every_kind), MODE(in_semop), MODE(while_stopped),
      MODE(stopped_while_starting_threads), MODE(until_alarms), MODE(reads_in_young_threads))
