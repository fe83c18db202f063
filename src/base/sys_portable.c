#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/auxv.h>

#include "base/sys.h"

size_t sys_page_size(void)
{
    static _Atomic size_t size;
    if (!size)
        size = getauxval(AT_PAGESZ);
    return size;
}

struct task {
    void (*function)(void *);
    void *argument;
};

static int run_task(void *argument)
{
    const struct task *task = argument;
    task->function(task->argument);
    return 0;
}

long sys_clone_and_wait(long flags, void (*function)(void *), void *argument)
{
    enum {
        OWN_ROOM = 2048, // for this frame, and those of clone and of the wait
        ALIGNMENT = 16
    };
    struct task task = {function, argument};
    volatile int is_running = !(flags & CLONE_VFORK);
    int *error = &errno, saved = *error;
    void *stack = (void *)(((uintptr_t)&task - OWN_ROOM) & -(uintptr_t)ALIGNMENT);
    long child = clone(run_task, stack, (int)flags, &task, NULL, NULL, &is_running);
    child = child < 0 ? -*error : child;
    while (child > 0 && is_running)
        sys_call(SYS_futex, (long)&is_running, FUTEX_WAIT, true, 0, 0, 0);
    atomic_thread_fence(memory_order_acquire);
    *error = saved;
    return child;
}
