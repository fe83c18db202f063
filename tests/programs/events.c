/* Causes known numbers of events, and prints them. Build it with -no-pie, so that the variables
 * have the addresses that nm gives. */
#include <pthread.h>
#include <sonde.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum {
    PAGE = 4096,
    THREADS = 4
};

volatile long watched, second;

static void tell(const char *name, long count)
{
    printf("truth %s %ld\n", name, count);
    fflush(stdout);
}

NOINLINE void store(long times)
{
    for (long i = 0; i < times; i++)
        watched = i; /* the store */
}

#define WRITER(name)               \
    NOINLINE void name(long times) \
    {                              \
        store(times);              \
        tell(#name, times);        \
        KEEP_FRAME();              \
    }
WRITER(often)
WRITER(seldom)
WRITER(in_thread)
WRITER(in_child)
WRITER(after_exec)
WRITER(left_out)

NOINLINE void reader(long times)
{
    for (long i = 0; i < times; i++)
        second = watched;
    tell("reader", times);
}

static void writes(void)
{
    for (int round = 0; round < 3; round++) {
        often(1001);
        reader(100);
        seldom(7);
    }
}

/* Slowly enough for a sampler in another process, however busy the machine is. */
static void few_writes(void)
{
    for (int round = 0; round < 10; round++) {
        often(11);
        seldom(2);
        usleep(5000);
    }
}

static void when_told(void)
{
    CHECK(getchar() != EOF);
    few_writes();
}

static pthread_barrier_t done;

static void *write_in_thread(void *stays)
{
    in_thread(1234);
    pthread_barrier_wait(&done);
    while (stays)
        pause();
    return NULL;
}

/* Half the threads are asleep when the process execs. */
static void family(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&done, NULL, THREADS + 1);
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, write_in_thread, (void *)(i % 2)) == 0);
    pthread_barrier_wait(&done);
    for (int i = 0; i < THREADS; i += 2)
        pthread_join(threads[i], NULL);
    often(555);
    if (fork() == 0) {
        in_child(777);
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
    execl("/no/such/program", "", NULL);
    seldom(333);
    execl(self, self, "reborn", NULL);
    CHECK(!"exec");
}

static void reborn(void)
{
    after_exec(999);
}

static void pauses(void)
{
    often(57);
    sonde_pause();
    left_out(45);
    sonde_resume();
    seldom(31);
}

NOINLINE void touch(long pages)
{
    volatile char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * PAGE, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
    munmap((void *)memory, pages * PAGE);
}

static void faults(void)
{
    touch(5000);
    tell("touch", 5000);
}

NOINLINE void calls(void)
{
    for (int i = 0; i < 3000; i++)
        syscall(SYS_getppid);
    tell("calls", 3000);
}

NOINLINE void naps(void)
{
    for (int i = 0; i < 40; i++)
        CHECK(usleep(1000) == 0);
    tell("naps", 40);
}

static void kernel(void)
{
    calls();
    naps();
    spend(0.05);
}

/* Each write costs a sample a walk of the whole stack. */
NOINLINE void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        often(120000); // several times what the fastest machine can walk within Sonde's allowance
    KEEP_FRAME();
}

static void deep(void)
{
    descend(100000);
}

/* Two instructions a round. */
NOINLINE void count_down(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

static void instructions(void)
{
    count_down(500000000);
    tell("count_down", 1000000000);
}

MODES(MODE(writes), MODE(few_writes), MODE(when_told), MODE(family), MODE(reborn), MODE(pauses),
      MODE(faults), MODE(kernel), MODE(deep), MODE(instructions))
