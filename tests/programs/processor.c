/* Puts the processor, or its own context, into unusual states. Usage: processor MODE */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

static void forbids_cycle_counter(void)
{
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    burn(20000000);
    CHECK(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
    work();
}

static void checks_alignment(void)
{
    __asm__ volatile("sub $128, %%rsp; pushf; orl $0x40000, (%%rsp); popf\n"
                     "mov $100000000, %%ecx; 1: dec %%ecx; jnz 1b\n"
                     "pushf; andl $~0x40000, (%%rsp); popf; add $128, %%rsp"
                     :
                     :
                     : "rcx", "cc");
    work();
}

static void fills_a_contexts_mask(void)
{
    static ucontext_t context;
    static volatile int rounds;
    getcontext(&context);
    if (!rounds++) {
        sigfillset(&context.uc_sigmask);
        setcontext(&context);
    }
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGTRAP));
    work();
}

static void on_trap(int number)
{
    (void)number;
}

static void traps_while_blocked(void)
{
    pid_t child = fork();
    if (child == 0) {
        sigset_t all;
        sigfillset(&all);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGTRAP, on_trap);
        sigprocmask(SIG_BLOCK, &all, NULL);
        __asm__ volatile("int3");
        _exit(0);
    }
    int status;
    CHECK(wait(&status) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP);
    work();
}

MODES(MODE(forbids_cycle_counter), MODE(checks_alignment), MODE(fills_a_contexts_mask),
      MODE(traps_while_blocked))
