#include "agent/signal_stack.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "agent/interpose.h"
#include "agent/signals.h"
#include "base/sys.h"

enum {
    AUXV_MIN_SIGNAL_STACK = 51, // AT_MINSIGSTKSZ, which kernels before 5.14 do not give
    USUAL_SIGNAL_FRAME = 4096,
    HANDLER_NEEDS = 64 * 1024,
    // Ours stands in for a small one of the program's, so it must hold that one's handlers with a
    // sample on top. Pages that are never touched cost nothing.
    OUR_SIZE_FACTOR = 4,
};

static THREAD_LOCAL stack_t ours; // of size 0 in a thread that is not measured
static THREAD_LOCAL stack_t programs;

static size_t smallest_safe_size(void)
{
    int saved_errno = errno;
    size_t frame = getauxval(AUXV_MIN_SIGNAL_STACK);
    errno = saved_errno;
    return MAX(frame, USUAL_SIGNAL_FRAME) + HANDLER_NEEDS;
}

size_t signal_stack_size(void)
{
    return roundup(smallest_safe_size() * OUR_SIZE_FACTOR, sys_page_size());
}

// Takes what the kernel has as the program's choice, and replaces it if it is too small.
static void stand_in_if_needed(void)
{
    SYS(SYS_sigaltstack, NULL, &programs);
    if (programs.ss_size < smallest_safe_size())
        SYS(SYS_sigaltstack, &ours, NULL);
}

void signal_stack_install(const stack_t *stack)
{
    ours = *stack;
    stand_in_if_needed();
}

bool signal_stack_remove(void)
{
    ours.ss_size = 0;
    return SYS(SYS_sigaltstack, &programs, NULL) == 0 ||
           SYS(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0;
}

void signal_stack_give_back(void)
{
    stack_t current = {0};
    SYS(SYS_sigaltstack, NULL, &current);
    if (ours.ss_size && current.ss_sp == ours.ss_sp)
        SYS(SYS_sigaltstack, &programs, NULL);
}

bool signal_stack_is_only_ours(const stack_t *stack)
{
    return stack->ss_sp == ours.ss_sp && !programs.ss_size;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    uint64_t mask = signals_block_all();
    stack_t seen = {0};
    // The kernel checks the request.
    int error = (int)-sys_call(SYS_sigaltstack, (long)stack, (long)&seen, 0, 0, 0, 0);
    if (!error && ours.ss_size) {
        if (seen.ss_sp == ours.ss_sp) {
            int in_use = programs.ss_size ? seen.ss_flags & SS_ONSTACK : 0;
            seen = programs;
            seen.ss_flags |= in_use;
        }
        if (stack && signals_are_mine())
            stand_in_if_needed();
    }
    signals_set_mask(mask);
    if (error) {
        errno = error;
        return -1;
    }
    if (old)
        *old = seen;
    return 0;
}
