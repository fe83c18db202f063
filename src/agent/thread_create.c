// The wrappers that bring new threads under measurement.
#include <errno.h>

#include "agent/agent.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/sync/sync.h"
#include "base/gate.h"

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    size_t size = 0;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size;
}

// NULL if the thread is to run unmeasured.
static struct thread *prepare(const pthread_attr_t *attributes, void *routine, void *argument)
{
    agent_start();                  // a library's constructor may get here before ours has run
    if (gate_is_closed_for_child()) // only a child with memory of its own starts threads
        gate_close();
    if (!recording_is_mine())
        return NULL;
    jvm_note_new_thread(routine);
    uint64_t mask = signals_block_all();
    struct thread *thread = thread_acquire();
    signals_set_mask(mask);
    if (thread)
        thread->origin =
            (struct thread_origin){.routine = routine,
                                   .argument = argument,
                                   .creator = thread_current ? thread_current->number + 1 : 0,
                                   .blocked = signals_believed_blocked(),
                                   .stack_size = stack_size_of(attributes),
                                   .pool = sync_pool_of_new_thread()};
    return thread;
}

static void abandon(struct thread *thread)
{
    uint64_t mask = signals_block_all();
    thread_release(thread);
    signals_set_mask(mask);
}

__attribute__((noinline)) static void enter(struct thread *thread)
{
    uint64_t mask = signals_block_all();
    thread_begin(thread, (uintptr_t)__builtin_frame_address(0));
    signals_adopt_mask(mask | thread->origin.blocked);
}

void thread_enter_unannounced(void *routine)
{
    pthread_attr_t attributes;
    if (thread_current || !recording_is_mine() || pthread_getattr_np(pthread_self(), &attributes))
        return;
    struct thread *thread = prepare(&attributes, routine, NULL);
    pthread_attr_destroy(&attributes);
    if (thread)
        enter(thread);
}

// Both end in a tail call, so that no frame of ours stays on the program's stack.
static void *run_posix_thread(void *argument)
{
    struct thread *thread = argument;
    enter(thread);
    return ((void *(*)(void *))thread->origin.routine)(thread->origin.argument);
}

static int run_c11_thread(void *argument)
{
    struct thread *thread = argument;
    enter(thread);
    return ((thrd_start_t)thread->origin.routine)(thread->origin.argument);
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct thread *thread = prepare(attributes, routine, argument);
    if (!thread)
        return REAL(pthread_create)(handle, attributes, routine, argument);
    int error = REAL(pthread_create)(handle, attributes, run_posix_thread, thread);
    if (error)
        abandon(thread);
    return error;
}

EXPORT int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct thread *thread = prepare(NULL, routine, argument);
    if (!thread)
        return REAL(thrd_create)(handle, routine, argument);
    int result = REAL(thrd_create)(handle, run_c11_thread, thread);
    if (result != thrd_success)
        abandon(thread);
    return result;
}
