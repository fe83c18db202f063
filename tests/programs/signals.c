/* Uses signals in ways that a sampler can disturb. Usage: signals MODE */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static volatile sig_atomic_t received[NSIG];
static const int borrowed[] = {SIGTRAP, SIGSTKFLT, SIGPROF};

static void count(int number)
{
    received[number]++;
}

static void own_handlers(void)
{
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction old;
        CHECK(sigaction(number, NULL, &old) == 0);
        CHECK(old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN);
        signal(number, count);
    }
    work();
    for (int number = 1; number < SIGSYS; number++)
        CHECK(received[number] == 0);
    for (int i = 0; i < 3; i++) {
        raise(borrowed[i]);
        CHECK(received[borrowed[i]] == 1);
    }
    __asm__ volatile("int3");
    CHECK(received[SIGTRAP] == 2);
    CHECK(signal(SIGTRAP, SIG_DFL) == count);
}

static void ignores_all(void)
{
    for (int number = 1; number < SIGSYS; number++)
        signal(number, SIG_IGN);
    raise(SIGTRAP);
    work();
}

static void *work_while_blocked(void *unused)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(sigismember(&mask, SIGTRAP) && sigismember(&mask, SIGSTKFLT));
    work();
    return unused;
}

static void block_all(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

static void blocks_all(void)
{
    block_all();
    pthread_t thread;
    pthread_create(&thread, NULL, work_while_blocked, NULL);
    pthread_join(thread, NULL);
    sigset_t set;
    sigpending(&set);
    CHECK(sigisemptyset(&set));
    CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000000}, &set) == 0);
    for (int i = 0; i < 3; i++) {
        int number;
        kill(getpid(), borrowed[i]);
        sigpending(&set);
        CHECK(sigismember(&set, borrowed[i]));
        sigfillset(&set);
        CHECK(sigwait(&set, &number) == 0 && number == borrowed[i]);
    }
}

static void after_exec(void)
{
    work_while_blocked(NULL);
    CHECK(signal(SIGSTKFLT, SIG_DFL) == SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void execs_while_blocked(void)
{
    block_all();
    signal(SIGSTKFLT, SIG_IGN);
    spend(0.02);
    execl(self, self, "after_exec", NULL);
    CHECK(0);
}

static void vfork_child_resets(void)
{
    signal(SIGTRAP, count);
    sigset_t mask;
    pid_t child = vfork(); // NOLINT: what the child does is the point
    if (child == 0) {
        signal(SIGTRAP, SIG_DFL); // NOLINT
        block_all();
        _exit(0);
    }
    waitpid(child, NULL, 0);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    CHECK(!sigismember(&mask, SIGTRAP));
    raise(SIGTRAP);
    CHECK(received[SIGTRAP] == 1);
    work();
}

static void short_sleeps(void)
{
    for (int i = 0; i < 3000; i++) {
        burn(5000);
        CHECK(nanosleep(&(struct timespec){0, 10000}, NULL) == 0);
        CHECK(ppoll(NULL, 0, &(struct timespec){0, 10000}, NULL) == 0);
    }
    work();
}

static void alarm_every(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static volatile sig_atomic_t restarts;

static void note_restart(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    /* Wound back onto the instruction of a read that has already run. */
    restarts += saved[REG_RAX] == 0 && saved[REG_RCX] == saved[REG_RIP] + 2;
}

/* Its own signal must end a call, even if a sample falls due in that call. */
static void wants_eintr(void)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = note_restart, .sa_flags = SA_SIGINFO},
              NULL);
    alarm_every(200);
    for (int i = 0; i < 3000; i++) {
        burn(i * 7 % 5000);
        CHECK(read(ends[0], &byte, 1) < 0 && errno == EINTR);
    }
    CHECK(restarts == 0);

    sigset_t none;
    sigemptyset(&none);
    signal(SIGALRM, count);
    block_all();
    for (int i = 1; i <= 3000; i++) {
        int before = received[SIGALRM];
        burn(i * 7 % 5000);
        sigsuspend(&none);
        CHECK(received[SIGALRM] > before);
    }
    alarm_every(0);
    work();
}

static void keeps_errno(void)
{
    errno = EDOM;
    for (long i = 0; i < 100000000; i++)
        CHECK(*(volatile int *)&errno == EDOM);
    work();
}

static void work_in_handler(int number)
{
    (void)number;
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    work();
    KEEP_FRAME();
}

static void run_on_alternate_stack(size_t size)
{
    static char memory[1 << 20];
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = size}, NULL) == 0);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == memory && stack.ss_size == size);
    struct sigaction action = {.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR1, NULL, &action);
    CHECK(sigismember(&action.sa_mask, SIGTRAP));
    raise(SIGUSR1);
}

static void small_alternate_stack(void)
{
    run_on_alternate_stack(20000);
}
static void large_alternate_stack(void)
{
    run_on_alternate_stack(1 << 20);
}
static void counts_terminations(void)
{
    signal(SIGTERM, count);
    puts("ready");
    fflush(stdout);
    while (!received[SIGTERM])
        burn(1000);
    spend(0.3);
    exit(received[SIGTERM]);
}

/* The time while Sonde's signals are blocked behind libc's back has no known place. */
static void blocks_by_system_call(void)
{
    unsigned long all = ~0UL;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    work();
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, NULL, sizeof all);
}

static void traps(void)
{
    __asm__ volatile("int3");
}

MODES(MODE(own_handlers), MODE(ignores_all), MODE(blocks_all), MODE(after_exec),
      MODE(execs_while_blocked), MODE(vfork_child_resets), MODE(short_sleeps), MODE(wants_eintr),
      MODE(keeps_errno), MODE(small_alternate_stack), MODE(large_alternate_stack),
      MODE(counts_terminations), MODE(blocks_by_system_call), MODE(traps))
