// The threads that libc starts for SIGEV_THREAD pass no wrapper, so their measurement begins with
// the function that they call.
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/stand_ins.h"
#include "agent/thread.h"

static void *_Atomic functions[STAND_INS];

// An old librt starts them through pthread_create after all, and then empties their mask itself.
static void notice_empty_mask(void)
{
    uint64_t mask = signals_block_all();
    if (!mask)
        signals_believe_blocked(0);
    signals_set_mask(mask);
}

__attribute__((noinline)) static void notify(union sigval value, void (*function)(union sigval))
{
    if (thread_current && signals_ours())
        notice_empty_mask();
    thread_enter_unannounced(function);
    function(value);
}

#define X(index)                                     \
    static void stand_in_##index(union sigval value) \
    {                                                \
        notify(value, functions[index]);             \
    }
EACH_STAND_IN(X)
#undef X

#define X(index) stand_in_##index,
static void *const stand_ins[STAND_INS] = {EACH_STAND_IN(X)};
#undef X

static struct sigevent *with_stand_in(const struct sigevent *event, struct sigevent *copy)
{
    if (!event || event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function ||
        !recording_is_mine())
        return (struct sigevent *)event;
    *copy = *event;
    copy->sigev_notify_function = stand_in_for(event->sigev_notify_function, stand_ins, functions);
    return copy;
}

EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    struct sigevent copy;
    return REAL(timer_create)(clock, with_stand_in(event, &copy), timer);
}

EXPORT int mq_notify(mqd_t queue, const struct sigevent *event)
{
    struct sigevent copy;
    return REAL(mq_notify)(queue, with_stand_in(event, &copy));
}
