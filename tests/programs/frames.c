/* Frames whose callers are easy to get wrong. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>

#include "timed.h"

#define EACH 0.1

static volatile int often;
static jmp_buf back;

WHOLE static void leaf(void)
{
    burn_for(EACH);
}

static void inner_handler(int signal)
{
    (void)signal;
    leaf();
    KEEP_FRAME();
}

static void outer_handler(int signal)
{
    (void)signal;
    raise(SIGUSR2);
    KEEP_FRAME();
}

/* The inner one runs on a stack of its own. */
WHOLE void via_nested_handlers(void)
{
    static char memory[256 * 1024];
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = SA_ONSTACK},
              NULL);
    signal(SIGUSR1, outer_handler);
    raise(SIGUSR1);
    KEEP_FRAME();
}

__attribute__((noreturn)) WHOLE void never_returns(void)
{
    leaf();
    longjmp(back, 1);
}

/* Without padding, its return address is the next function's first byte. */
WHOLE void ends_in_call(void)
{
    never_returns();
}

WHOLE void via_noreturn(void)
{
    if (!setjmp(back))
        ends_in_call();
}

__attribute__((cold)) WHOLE void rarely(void)
{
    KEEP_FRAME();
}

/* Its cold part bears this name, but it is known by its plainer alias, as libc's functions are. */
WHOLE void internal_via_cold_part(void)
{
    if (!often) {
        rarely();
        leaf();
        rarely();
    }
    often++;
}
void via_cold_part(void) __attribute__((alias("internal_via_cold_part")));

static void slow_variant(void)
{
    rarely();
}

static void fast_variant(void)
{
    leaf();
    KEEP_FRAME();
}

static void (*choose_variant(void))(void)
{
    return often ? slow_variant : fast_variant;
}
void dispatched(void) __attribute__((ifunc("choose_variant")));

WHOLE void via_ifunc(void)
{
    dispatched();
    KEEP_FRAME();
}

/* With alloca too, the way back to the caller's frame is a pointer saved in this one. Its calls
 * are short, so that samples also fall between the instructions that realign. */
WHOLE static void realigned(int depth)
{
    _Alignas(256) volatile char block[256];
    volatile char *more = alloca((size_t)depth + 8);
    block[0] = more[0] = 1;
    if (depth)
        realigned(depth - 1);
    more[1] = block[0];
}

WHOLE void via_realigned(void)
{
    for (double end = cpu_seconds() + EACH; cpu_seconds() < end;)
        for (int i = 0; i < 500000; i++)
            realigned(3);
}

int main(void)
{
    TIMED("via_nested_handlers", via_nested_handlers());
    TIMED("via_noreturn", via_noreturn());
    TIMED("via_cold_part", via_cold_part());
    TIMED("via_ifunc", via_ifunc());
    TIMED("via_realigned", via_realigned());
    return 0;
}
