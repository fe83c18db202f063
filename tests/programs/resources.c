/* Runs with few descriptors, little stack, or unusual stacks and threads. Usage: resources MODE */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/resource.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

static void run_thread(void *(*routine)(void *), size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    CHECK(pthread_create(&thread, &attributes, routine, NULL) == 0);
    pthread_join(thread, NULL);
}

static void closes_descriptors(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    work();
    CHECK(open("/dev/null", O_RDONLY) == 3);
}

static void uses_all_descriptors(void)
{
    spend(0.02);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
    while (dup(1) >= 0)
        ;
    work();
}

static void *spend_briefly(void *unused)
{
    spend(0.0005);
    return unused;
}

/* No descriptor of Sonde's may show, even for a moment, while threads start and are sampled. */
static void races_for_descriptors(void)
{
    int lowest = dup(0);
    close(lowest);
    for (int round = 0; round < 300; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, spend_briefly, NULL) == 0);
        while (pthread_tryjoin_np(thread, NULL))
            CHECK(dup(0) == lowest && dup2(0, lowest) == lowest && close(lowest) == 0);
    }
    work();
}

static void *sleep_for_ever(void *barrier)
{
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void many_threads(void)
{
    enum {
        THREADS = 200
    };
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){65536, 65536});
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, sleep_for_ever, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(open("/dev/null", O_RDONLY) >= 0);
    work();
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

static void *fill_stack(void *unused)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &size);
    cpu_seconds(); /* binds the call while there is room */
    volatile char filler[(char *)&low - (char *)low - 700];
    filler[0] = 1;
    spend(0.05);
    return filler[0] ? unused : NULL;
}

static void small_stack(void)
{
    run_thread(fill_stack, PTHREAD_STACK_MIN);
    work();
}

static int work_in_c11_thread(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "the worker");
    work();
    return 42;
}

static void c11_thread(void)
{
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, work_in_c11_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == 42);
}

static void coroutine(void)
{
    static ucontext_t outer, inner;
    static char stack[32768];
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, work, 0);
    swapcontext(&outer, &inner);
}

/* Its CFI claims a frame that is not there, and its frame pointer is junk. */
void liar(long count);
__asm__(".text\n.type liar,@function\nliar:\n.cfi_startproc\n  push %rbp\n"
        ".cfi_def_cfa %rbp,0x7000\n  mov $0x10000000,%ebp\n"
        "1:dec %rdi\n  jnz 1b\n  pop %rbp\n  ret\n.cfi_endproc\n.size liar,.-liar\n");

static void false_tables(void)
{
    liar(300000000);
    work();
}

NOINLINE static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        work();
    KEEP_FRAME();
}

static void very_deep(void)
{
    descend(100000);
}

MODES(MODE(closes_descriptors), MODE(uses_all_descriptors), MODE(races_for_descriptors),
      MODE(many_threads), MODE(small_stack), MODE(c11_thread), MODE(coroutine), MODE(false_tables),
      MODE(very_deep))
