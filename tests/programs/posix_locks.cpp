// Waits for POSIX locks, and prints for how long.
#include <array>
#include <cerrno>
#include <dlfcn.h>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <unistd.h>

#include "burn.h"

namespace
{
constexpr int ROUNDS = 50;
std::mutex standard;
pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
pthread_barrier_t barrier;
bool is_rehearsal = true;
} // namespace

#define WAIT(name, call)                                             \
    do {                                                             \
        double start = wall_seconds();                               \
        call;                                                        \
        if (!is_rehearsal)                                           \
            printf("truth " name " %.6f\n", wall_seconds() - start); \
    } while (0)

extern "C" NOINLINE void take_turns(bool writes)
{
    WAIT("pthread_barrier_wait", pthread_barrier_wait(&barrier));
    WAIT("pthread_mutex_lock", standard.lock()); // the standard mutex
    usleep(2000);
    standard.unlock();
    if (writes)
        WAIT("pthread_rwlock_wrlock", pthread_rwlock_wrlock(&table));
    else
        WAIT("pthread_rwlock_rdlock", pthread_rwlock_rdlock(&table));
    usleep(4000);
    pthread_rwlock_unlock(&table);
}

// Failures must stay what they are.
extern "C" NOINLINE bool alone()
{
    pthread_mutexattr_t attributes;
    pthread_mutex_t checked, robust;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&checked, &attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    std::thread([&] { pthread_mutex_lock(&robust); }).join();
    const timespec past = {1, 0};
    dlopen("/nonexistent", RTLD_NOW);
    errno = EDOM;
    const std::array results = {pthread_mutex_lock(&checked),
                                pthread_mutex_lock(&checked),
                                pthread_mutex_lock(&robust),
                                pthread_mutex_unlock(&robust),
                                pthread_mutex_lock(&robust),
                                pthread_mutex_lock(&robust),
                                pthread_mutex_timedlock(&plain, &past),
                                pthread_mutex_timedlock(&plain, &past),
                                errno};
    return dlerror() &&
           results == std::array{0, EDEADLK,   EOWNERDEAD, 0, ENOTRECOVERABLE, ENOTRECOVERABLE,
                                 0, ETIMEDOUT, EDOM};
}

extern "C" NOINLINE void never_contended()
{
    for (int i = 0; i < 1000; i++) {
        pthread_mutex_lock(&plain);
        pthread_mutex_unlock(&plain);
    }
}

// The first call from a site must fit in what is left of a small stack.
extern "C" NOINLINE void *on_a_full_stack(void *unused)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    size_t left = static_cast<char *>(__builtin_frame_address(0)) - static_cast<char *>(lowest);
    void *filler = __builtin_alloca(left - 1500);
    __asm__ volatile("" : : "r"(filler));
    pthread_rwlock_rdlock(&table);
    KEEP_FRAME();
    return unused;
}

int main()
{
    // A profiler learns of a site at its first call, and that is no wait.
    pthread_barrier_init(&barrier, nullptr, 1);
    take_turns(true);
    take_turns(false);
    pthread_barrier_destroy(&barrier);
    is_rehearsal = false;
    pthread_barrier_init(&barrier, nullptr, 2);
    auto run = [](bool is_first) {
        for (int i = 0; i < ROUNDS; i++)
            take_turns(is_first);
    };
    std::thread other(run, false);
    run(true);
    other.join();
    never_contended();
    std::thread(on_a_full_stack, nullptr).join();
    return !alone();
}
