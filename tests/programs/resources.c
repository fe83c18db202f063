/* Runs with few descriptors, little stack, or unusual stacks and threads. Usage: resources MODE */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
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
    for (int fd = 3; fd < 40; fd++)
        CHECK(memfd_create("own", 0) == fd);
    work();
    for (int fd = 3; fd < 40; fd++)
        CHECK(lseek(fd, 0, SEEK_END) == 0 && fcntl(fd, F_GETFD) == 0);
    CHECK(open("/dev/null", O_RDONLY) == 40);
}

static void replaces_descriptors(void)
{
    int own = memfd_create("own", 0);
    for (int fd = own + 1; fd < 1024; fd++)
        dup2(own, fd);
    close(own + 1);
    work();
    CHECK(lseek(own, 0, SEEK_END) == 0);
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

static void *open_and_spend(void *barrier)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_barrier_wait(barrier);
    spend(0.001);
    pthread_mutex_lock(&turn);
    int fd = open("/dev/null", O_RDONLY);
    CHECK(fd >= 0 && close(fd) == 0);
    pthread_mutex_unlock(&turn);
    return NULL;
}

/* Leaves one descriptor free, which its threads take in turn. Run it under a low limit. */
static void shares_last_descriptor(void)
{
    pthread_t threads[100];
    pthread_barrier_t barrier;
    int last = -1;
    for (int fd; (fd = dup(1)) >= 0;)
        last = fd;
    close(last);
    pthread_barrier_init(&barrier, NULL, 101);
    for (int i = 0; i < 100; i++)
        CHECK(pthread_create(&threads[i], NULL, open_and_spend, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 100; i++)
        pthread_join(threads[i], NULL);
    work();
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

static void *start_programs(void *unused)
{
    int status;
    CHECK(system("exit 0") == 0); // NOLINT
    if (fork() == 0)
        execlp("true", "true", NULL);
    CHECK(wait(&status) > 0 && status == 0);
    return unused;
}

static void starts_programs_on_small_stack(void)
{
    run_thread(start_programs, PTHREAD_STACK_MIN);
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

static char *guarded_stack(size_t size)
{
    char *memory = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + size, size, PROT_READ | PROT_WRITE) == 0);
    return memory + size;
}

static ucontext_t scheduler, task;

static void burn_and_yield(void)
{
    for (;;) {
        burn(20000);
        swapcontext(&task, &scheduler);
    }
}

/* The stack is smaller than a signal's frame. */
static void tiny_coroutine(void)
{
    work();
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = guarded_stack(4096), .ss_size = 512};
    makecontext(&task, burn_and_yield, 0);
    for (int i = 0; i < 1000; i++)
        CHECK(swapcontext(&scheduler, &task) == 0);
}

#ifdef __x86_64__
/* Counts down on another stack, of which its CFI knows nothing, with a junk frame pointer. */
void switcher(long count, char *stack, long junk);
__asm__(".text\n.type switcher,@function\nswitcher:\n.cfi_startproc\n  push %rbp\n"
        ".cfi_def_cfa %rbp,16\n.cfi_offset %rbp,-16\n  mov %rdx,%rbp\n  xchg %rsi,%rsp\n"
        "1:dec %rdi\n  jnz 1b\n  mov %rsi,%rsp\n  pop %rbp\n  ret\n.cfi_endproc\n"
        ".size switcher,.-switcher\n");

static void switches_stacks(void)
{
    work();
    char *stack = guarded_stack(4096);
    for (size_t i = 0; i < 4096 / sizeof(char *); i++)
        ((char **)stack)[i] = i % 2 ? (char *)switcher + 8 : stack; /* frames in a circle */
    const long junk[] = {0, -8, 0x10000000, (long)stack, (long)stack + 4090};
    for (size_t i = 0; i < sizeof junk / sizeof *junk; i++)
        switcher(40000000, i % 2 ? stack + 8 : stack + 4096, junk[i]);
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
#define OWN_MODES MODE(switches_stacks), MODE(false_tables)
#else
#define OWN_MODES
#endif

NOINLINE static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        work();
    KEEP_FRAME();
}

NOINLINE static void burn_at_depth(int depth)
{
    if (depth)
        burn_at_depth(depth - 1);
    else
        spend(0.25); /* outlasts the samples that are skipped after one on the way down */
    KEEP_FRAME();
}

/* Fills the file system at ./small, and goes on with a stack that takes room to record. */
static void fills_the_disk(void)
{
    static const char block[4096];
    work();
    int fd = open("small/filler", O_WRONLY | O_CREAT, 0600);
    while (write(fd, block, sizeof block) > 0)
        ;
    CHECK(errno == ENOSPC);
    burn_at_depth(100000);
    run_thread(spend_briefly, 1 << 20);
    exit(7);
}

static void very_deep(void)
{
    descend(100000);
}

MODES(MODE(closes_descriptors), MODE(uses_all_descriptors), MODE(races_for_descriptors),
      MODE(many_threads), MODE(small_stack), MODE(c11_thread), MODE(coroutine), MODE(very_deep),
      MODE(starts_programs_on_small_stack), MODE(fills_the_disk), MODE(shares_last_descriptor),
      MODE(tiny_coroutine), MODE(replaces_descriptors), OWN_MODES)
