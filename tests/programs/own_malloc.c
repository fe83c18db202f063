/* Brings a malloc that takes a lock, and calls what Sonde wraps before any constructor has run.
 * Usage: own_malloc MODE */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum {
    ALIGNMENT = 16
};

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Alignas(ALIGNMENT) char heap[1 << 24];
static size_t used;

static void *allocate(size_t size)
{
    if (pthread_mutex_lock(&lock)) /* this thread holds it already */
        abort();
    syscall(SYS_getpid); /* as allocators do, to stay clear of wrappers */
    burn(2000);
    size_t *block = (size_t *)(heap + used + ALIGNMENT);
    block[-1] = size;
    used += size ? (size + 2 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    pthread_mutex_unlock(&lock);
    return block;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    size_t kept = old ? ((size_t *)old)[-1] : 0;
    void *block = allocate(size);
    return old ? memcpy(block, old, kept < size ? kept : size) : block;
}

void free(void *block)
{
    (void)block;
}

static void *allocate_often(void *unused)
{
    for (int i = 0; i < 3000; i++)
        CHECK(allocate(8));
    return unused;
}

static void allocate_in_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, allocate_often, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static volatile sig_atomic_t traps;

static void count_trap(int number)
{
    traps += number == SIGTRAP;
}

static void before_all_constructors(void)
{
    sigjmp_buf buffer;
    sigset_t set;
    int status;
    signal(SIGTRAP, count_trap);
    sigemptyset(&set);
    sigaddset(&set, SIGTRAP);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    if (!sigsetjmp(buffer, 1))
        siglongjmp(buffer, 1);
    allocate_in_threads();
    if (fork() == 0)
        execl("/bin/true", "true", NULL);
    CHECK(wait(&status) > 0 && status == 0);
}

__attribute__((section(".preinit_array"),
               used)) static void (*early)(void) = before_all_constructors;

static void allocates(void)
{
    allocate_in_threads();
    work();
    sigset_t set;
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 500; i++) { /* so that some meet a sample */
        burn(i * 37 % 20000);
        raise(SIGTRAP);
        CHECK(traps == i);
        sigprocmask(SIG_SETMASK, &none, &set);
        CHECK(traps == i + 1);
        sigprocmask(SIG_SETMASK, &set, NULL);
    }
}

MODES(MODE(allocates))
