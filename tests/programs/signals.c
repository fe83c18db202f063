/* Uses signals in ways that a sampler can disturb. Usage: signals MODE */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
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
    BREAKPOINT();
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

static void resets_all(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    work();
}

static void own_timers(void)
{
    const struct itimerval often = {{0, 10000}, {0, 10000}};
    signal(SIGPROF, count);
    signal(SIGVTALRM, count);
    double start = cpu_seconds();
    setitimer(ITIMER_PROF, &often, NULL);
    setitimer(ITIMER_VIRTUAL, &often, NULL);
    work();
    while (!received[SIGPROF] || !received[SIGVTALRM])
        burn(1000);
    /* Whole ticks are charged to these timers, so they can run ahead, but not by this much. */
    double most = 3 * (cpu_seconds() - start) / 0.01;
    CHECK(received[SIGPROF] < most && received[SIGVTALRM] < most);
}

static void *await_signal(void *unused)
{
    sigset_t all;
    int number;
    sigfillset(&all);
    work();
    CHECK(sigwait(&all, &number) == 0 && number == SIGUSR1);
    return unused;
}

static void *read_signal(void *unused)
{
    sigset_t all;
    struct signalfd_siginfo info;
    sigfillset(&all);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    work();
    while (read(fd, &info, sizeof info) < 0)
        CHECK(errno == EAGAIN);
    CHECK(info.ssi_signo == SIGUSR1);
    raise(SIGSTKFLT);
    CHECK(read(fd, &info, sizeof info) > 0 && info.ssi_signo == SIGSTKFLT);
    return unused;
}

static void run_signal_thread(void *(*routine)(void *))
{
    pthread_t thread;
    block_all();
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
    spend(0.05);
    pthread_kill(thread, SIGUSR1);
    pthread_join(thread, NULL);
}

static void sigwait_thread(void)
{
    run_signal_thread(await_signal);
}

static void signalfd_thread(void)
{
    run_signal_thread(read_signal);
}

static void polls_with_empty_mask(void)
{
    sigset_t none;
    sigemptyset(&none);
    block_all();
    for (int i = 0; i < 1000; i++) {
        burn(i * 7 % 20000);
        CHECK(ppoll(NULL, 0, &(struct timespec){0, 10000}, &none) == 0);
    }
    work();
}

struct kernel_action {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static long set_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    return syscall(SYS_rt_sigaction, number, action, old, sizeof old->mask);
}

static void resets_through_syscall(void)
{
    struct kernel_action counting, old;
    signal(SIGUSR1, count);
    CHECK(set_action(SIGUSR1, NULL, &counting) == 0 && counting.handler == count);
    CHECK(set_action(SIGTRAP, &counting, &old) == 0 && old.handler == SIG_DFL);
    spend(0.02);
    raise(SIGTRAP);
    CHECK(received[SIGTRAP] == 1);
    CHECK(set_action(SIGTRAP, (void *)8, NULL) < 0 && errno == EFAULT);
    for (int number = 1; number < NSIG; number++)
        set_action(number, &(struct kernel_action){SIG_DFL}, NULL);
    work();
}

static void blocks_through_syscall(void)
{
    uint64_t all = UINT64_MAX, none = 0, old;
    stack_t stack;
    CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(syscall(SYS_rt_sigprocmask, -1, 8, NULL, sizeof all) < 0 && errno == EFAULT);
    CHECK(syscall(SYS_rt_sigprocmask, -1, &all, NULL, sizeof all) < 0 && errno == EINVAL);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all) == 0);
    work_while_blocked(NULL);
    CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000000}, &(sigset_t){0}) == 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, &old, sizeof all) == 0);
    CHECK(old == (all & ~(1UL << (SIGKILL - 1) | 1UL << (SIGSTOP - 1))));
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
#ifdef __x86_64__
    const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    /* Wound back onto the instruction of a read that has already run. */
    restarts += saved[REG_RAX] == 0 && saved[REG_RCX] == saved[REG_RIP] + 2;
#else /* nothing tells */
    (void)context;
#endif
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

static int wake_up[2];

static void write_byte(int number)
{
    CHECK(write(wake_up[1], &number, 1) == 1);
}

/* Each signal restarts a call or not as its own action says, whatever those of the others say. */
static void wants_restarts(void)
{
    char byte;
    CHECK(pipe(wake_up) == 0);
    for (int i = 0; i < 3; i++)
        sigaction(borrowed[i], &(struct sigaction){.sa_handler = count}, NULL);
    signal(SIGALRM, write_byte);
    for (int i = 0; i < 2000; i++) {
        burn(i * 7 % 5000);
        ualarm(100, 0);
        CHECK(read(wake_up[0], &byte, 1) == 1);
    }
    work();

    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGSTKFLT};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    alarm(10);
    CHECK(read(wake_up[0], &byte, 1) < 0 && errno == EINTR);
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

static void change_mask_in_assembly(long how)
{
#ifdef __x86_64__
    unsigned long all = ~0UL, call = SYS_rt_sigprocmask;
    register long size __asm__("r10") = sizeof all;
    __asm__ volatile("syscall"
                     : "+a"(call)
                     : "D"(how), "S"(&all), "d"(0L), "r"(size)
                     : "rcx", "r11", "memory");
#else
    CHECK(how < 0 && "this mode is for x86-64");
#endif
}

/* The time while Sonde's signals are blocked behind libc's back has no known place. */
static void blocks_by_system_call(void)
{
    change_mask_in_assembly(SIG_BLOCK);
    work();
    change_mask_in_assembly(SIG_UNBLOCK);
}

static void traps(void)
{
    BREAKPOINT();
}

MODES(MODE(own_handlers), MODE(ignores_all), MODE(blocks_all), MODE(after_exec),
      MODE(execs_while_blocked), MODE(vfork_child_resets), MODE(resets_all), MODE(own_timers),
      MODE(sigwait_thread), MODE(signalfd_thread), MODE(polls_with_empty_mask),
      MODE(resets_through_syscall), MODE(blocks_through_syscall), MODE(wants_eintr),
      MODE(wants_restarts), MODE(keeps_errno), MODE(small_alternate_stack),
      MODE(large_alternate_stack), MODE(counts_terminations), MODE(blocks_by_system_call),
      MODE(traps))
