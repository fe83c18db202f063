/* Asks for part of its run to be recorded. Usage: parts MODE */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sonde.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

NOINLINE static void left_out(void)
{
    double start = cpu_seconds();
    spend(0.15);
    printf("truth left_out %.4f\n", cpu_seconds() - start);
    fflush(stdout);
}

static void *leave_out_in_thread(void *unused)
{
    left_out();
    return unused;
}

static void pauses(void)
{
    work();
    errno = EDOM;
    sonde_pause();
    CHECK(errno == EDOM);
    sonde_pause();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, leave_out_in_thread, NULL) == 0);
    left_out();
    pthread_join(thread, NULL);
    sonde_resume();
    work();
}

static void resumes(void)
{
    left_out();
    sonde_resume();
    work();
    sonde_pause();
    left_out();
}

static void reads_before_it_resumes(void)
{
    static char buffer[1 << 20];
    double start = cpu_seconds();
    for (int fd = open("/dev/zero", O_RDONLY); cpu_seconds() < start + 0.3;)
        CHECK(read(fd, buffer, sizeof buffer) > 0);
    printf("truth left_out %.4f\n", cpu_seconds() - start);
    sonde_resume();
    work();
}

static void run_child(const char *mode)
{
    pid_t child = fork();
    if (child == 0) {
        execl(self, self, mode, NULL);
        _exit(1);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void has_children(void)
{
    run_child("left_out");
    sonde_resume();
    run_child("work");
    sonde_pause();
    run_child("left_out");
}

static void toggles_itself(void)
{
    left_out();
    raise(SIGUSR1);
    work();
    raise(SIGUSR1);
    left_out();
}

/* Its whole group gets the signal twice in one sleep. */
static void sleeps_through_toggles(void)
{
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 2; i++) {
            usleep(300000);
            kill(0, SIGUSR1);
        }
        _exit(0);
    }
    CHECK(usleep(1200000) == 0 && wait(NULL) == child);
    sigset_t toggle;
    sigemptyset(&toggle);
    sigaddset(&toggle, SIGUSR1);
    CHECK(sigtimedwait(&toggle, NULL, &(struct timespec){0}) < 0);
    work();
}

static void marks(void)
{
    char long_name[1000] = "", before[16] = "", after[16] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    prctl(PR_GET_NAME, before);
    sonde_mark("first");
    work();
    sonde_mark("a name, \"longer\" than a thread's\n\033[31m\xff");
    sonde_mark(long_name);
    sonde_mark(NULL);
    prctl(PR_GET_NAME, after);
    CHECK(strcmp(before, after) == 0);
}

static void wait_until(double start, double seconds)
{
    while (wall_seconds() < start + seconds)
        usleep(1000);
}

NOINLINE static double spin_until(double start, double seconds)
{
    double cpu = cpu_seconds();
    while (wall_seconds() < start + seconds)
        burn(500000);
    return cpu_seconds() - cpu;
}

#define PHASE(name)                                                   \
    NOINLINE static void name(double start, double seconds)           \
    {                                                                 \
        printf("truth " #name " %.4f\n", spin_until(start, seconds)); \
    }
PHASE(early)
PHASE(middle)
PHASE(late)

/* By the wall clock, with room for a slow start before 0.6 s and 1.3 s. */
static void phases(void)
{
    double start = wall_seconds();
    early(start, 0.3);
    wait_until(start, 0.62);
    middle(start, 1.0);
    wait_until(start, 1.32);
    late(start, 1.6);
    run_child("left_out");
}

MODES(MODE(left_out), MODE(pauses), MODE(resumes), MODE(has_children), MODE(toggles_itself),
      MODE(reads_before_it_resumes), MODE(sleeps_through_toggles), MODE(marks), MODE(phases))
