/* Marks its phases, and in one of them works in two threads and a child. The threads have a
 * processor each, if there are two. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sonde.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "timed.h"

static cpu_set_t allowed;

static int nth_processor(int n)
{
    for (int processor = 0;; processor++)
        if (CPU_ISSET(processor, &allowed) && n-- == 0)
            return processor;
}

static void move_to(int processor)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(processor, &set);
    CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

static inline __attribute__((always_inline)) void inlined(double seconds)
{
    burn_for(seconds);
}

WHOLE static void touch(const char *name, long pages)
{
    long size = sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, pages * size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++)
        ((volatile char *)memory)[page * size] = 1;
    printf("truth %s %ld\n", name, pages);
}

WHOLE static void prepare(void)
{
    burn_for(0.05);
}

WHOLE static void load(void)
{
    touch("load_pages", 1500);
    burn_for(0.1);
    TIMED("inlined", inlined(0.06));
}

WHOLE static void left(void)
{
    burn_for(0.12);
}

WHOLE static void right(void)
{
    touch("right_pages", 700);
    burn_for(0.1);
    TIMED("inlined", inlined(0.1));
}

WHOLE static void in_child(void)
{
    burn_for(0.08);
}

WHOLE static void store(void)
{
    static char buffer[1 << 20];
    double end = cpu_seconds() + 0.15;
    for (int fd = open("/dev/zero", O_RDONLY); cpu_seconds() < end;)
        CHECK(read(fd, buffer, sizeof buffer) > 0);
}

static void *run_left(void *unused)
{
    TIMED("left", left());
    return unused;
}

static void *run_right(void *unused)
{
    int processor = nth_processor(CPU_COUNT(&allowed) - 1);
    move_to(processor);
    printf("truth right_processor %d\n", processor);
    TIMED("right", right());
    return unused;
}

static void solve(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        TIMED("in_child", in_child());
        exit(0);
    }
    pthread_t threads[2];
    CHECK(pthread_create(&threads[0], NULL, run_left, NULL) == 0);
    CHECK(pthread_create(&threads[1], NULL, run_right, NULL) == 0);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    CHECK(wait(NULL) == child);
}

int main(void)
{
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    move_to(nth_processor(0));
    printf("truth processor %d\n", nth_processor(0));
    TIMED("prepare", prepare());
    sonde_mark("load");
    TIMED("load", load());
    double before = wall_seconds();
    sonde_mark("solve");
    double start = wall_seconds();
    solve();
    printf("truth least_wall %.6f\n", wall_seconds() - start);
    sonde_mark("store");
    printf("truth most_wall %.6f\n", wall_seconds() - before);
    TIMED("store", store());
    return 0;
}
