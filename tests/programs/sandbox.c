/* Works, and then puts a seccomp filter on itself. Usage: sandbox MODE */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "check.h"
#include "filters.h"

#define KILL SECCOMP_RET_KILL_PROCESS
#define ALLOW SECCOMP_RET_ALLOW
#define ALL_THREADS SECCOMP_FILTER_FLAG_TSYNC
#define ONLY(...) ((int[]){__VA_ARGS__, SYS_write, SYS_exit_group, -1})

/* Lasts many periods and ticks, and makes no system call. */
static void compute(void)
{
    burn(10000000);
}

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void compute_under(unsigned verdict)
{
    work();
    CHECK(install_list(ONLY(SYS_read), ALLOW, verdict, 0));
    compute();
}

static void kills(void)
{
    compute_under(KILL);
}

static void fail_loudly(int number)
{
    _exit(number);
}

static void traps(void)
{
    signal(SIGSYS, fail_loudly);
    compute_under(SECCOMP_RET_TRAP);
}

static void fails_calls(void)
{
    compute_under(SECCOMP_RET_ERRNO | EPERM);
}

static void feigns_success(void)
{
    compute_under(SECCOMP_RET_ERRNO);
}

static void strict(void)
{
    work();
    if (prctl(PR_GET_SECCOMP)) /* the kernel refuses strict mode on top of a filter */
        CHECK(install_list(ONLY(SYS_exit), ALLOW, KILL, 0));
    else
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    compute();
    syscall(SYS_exit, 0);
}

static volatile sig_atomic_t received;

static void count(int number)
{
    received += number != 0;
}

static void check_signal_state(void)
{
    sigset_t mask;
    stack_t stack;
    struct sigaction action;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGSTKFLT));
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(sigaction(SIGTRAP, NULL, &action) == 0 && action.sa_handler == count);
    CHECK(sigaction(SIGILL, NULL, &action) == 0 && action.sa_handler == count);
}

static void set_signal_state(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGSTKFLT);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGTRAP, count);
    signal(SIGILL, count);
}

static void keeps_its_signals(void)
{
    set_signal_state();
    work();
    CHECK(
        install_list(ONLY(SYS_rt_sigprocmask, SYS_sigaltstack, SYS_rt_sigaction, SYS_rt_sigreturn),
                     ALLOW, KILL, 0));
    compute();
    check_signal_state();
    __asm__ volatile("int3");
    CHECK(received == 1);
}

static _Atomic int started, installed, finished;

static void *keep_busy(void *sleeps)
{
    started++;
    while (!installed)
        CHECK(!sleeps || usleep(100) == 0);
    compute();
    check_signal_state();
    finished++;
    for (;;)
        usleep(100000);
}

static void confine_threads(int more)
{
    enum {
        THREADS = 4
    };
    pthread_t thread;
    set_signal_state();
    work();
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, keep_busy, i % 2 ? self : NULL) == 0);
    while (started < THREADS)
        usleep(5000);
    CHECK(install_list(
        ONLY(SYS_clock_nanosleep, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_rt_sigaction, more),
        ALLOW, KILL, ALL_THREADS));
    installed = 1;
    while (finished < THREADS)
        usleep(1000);
}

static void confines_all_threads(void)
{
    confine_threads(SYS_rt_sigreturn);
    __asm__ volatile("int3");
    CHECK(received == 1);
}

static void forbids_returns(void)
{
    confine_threads(SYS_read);
}

static void *confine_itself(void *unused)
{
    started++;
    while (!installed)
        ;
    CHECK(forbid(SYS_reboot, KILL) && install_list(ONLY(SYS_pause), ALLOW, KILL, 0));
    compute();
    finished++;
    pause();
    return unused;
}

static void each_thread_confines_itself(void)
{
    pthread_t thread;
    work();
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&thread, NULL, confine_itself, NULL) == 0);
    while (started < 4)
        usleep(1000);
    installed = 1;
    while (finished < 4)
        usleep(1000);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *compute_briefly(void *unused)
{
    burn(300000);
    return unused;
}

static void run_thread(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

/* Starts three that work: by fork, with an environment copied earlier, and by way of libc. */
static void start_children_without(int call)
{
    char *environment[1024] = {0};
    for (size_t i = 0; environ[i] && i + 1 < sizeof environment / sizeof *environment; i++)
        environment[i] = strdup(environ[i]);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0);
    setenv("SELF", self, 1);
    CHECK(install_list((int[]){call, -1}, KILL, ALLOW, ALL_THREADS));
    compute();
    run_thread(compute_briefly);
    pid_t child = fork();
    if (child == 0) {
        work();
        execle(self, self, "work", NULL, environment);
    }
    reap(child);
    CHECK(system("\"$SELF\" work") == 0); // NOLINT
}

static void forbids_perf(void)
{
    start_children_without(SYS_perf_event_open);
}

static void confines_children(void)
{
    start_children_without(SYS_fallocate);
}

/* Only the child is confined, though it runs in this process's memory. */
static void confines_vfork_child(void)
{
    pid_t child = vfork(); // NOLINT
    if (child == 0) {
        if (install_list((int[]){SYS_getpid, SYS_fallocate, -1}, KILL, ALLOW, 0)) // NOLINT
            execl(self, self, "compute", NULL);
        _exit(1);
    }
    reap(child);
    signal(SIGTRAP, SIG_DFL);
    signal(SIGSTKFLT, SIG_DFL);
    work();
}

/* Probes as libseccomp does, then forbids only what is nothing to Sonde. */
static void harmless(void)
{
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) < 0 && errno == EINVAL);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
    struct sock_filter code[] = {
        LOAD(nr),
        STATEMENT(BPF_ALU | BPF_AND | BPF_K, 0xffff),
        STATEMENT(BPF_ST, 3),
        SKIP_UNLESS(SYS_ioctl, 3),
        LOAD(args[1]),
        SKIP_UNLESS(0x5412, 1),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
        STATEMENT(BPF_LDX | BPF_MEM, 3),
        STATEMENT(BPF_MISC | BPF_TXA, 0),
        SKIP_UNLESS(SYS_reboot, 1),
        RETURN(KILL),
        RETURN(ALLOW),
    };
    CHECK(install_code(code, sizeof code / sizeof *code, 0));
    run_thread(do_nothing);
    work();
}

static void kills_for_an_argument(void)
{
    struct sock_filter code[] = {
        LOAD(nr),      SKIP_UNLESS(SYS_prctl, 3),
        LOAD(args[0]), SKIP_UNLESS(PR_GET_NAME, 1),
        RETURN(KILL),  RETURN(ALLOW),
    };
    work();
    CHECK(install_code(code, sizeof code / sizeof *code, 0));
    compute();
}

static void brief(void)
{
    set_signal_state();
    run_thread(compute_briefly);
    __asm__ volatile("int3");
    CHECK(received == 1);
}

/* Forbids each call in turn in a child, and prints those that the child did not survive. */
static void forbid_each(unsigned verdict)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int call = 0; call < 470; call++) {
        /* libc would repeat the first for ever, and needs the second only now and then. */
        if (call == SYS_exit || call == SYS_futex)
            continue;
        int status;
        pid_t child = fork();
        if (child == 0) {
            close(STDERR_FILENO);
            CHECK(forbid(call, verdict));
            brief();
            execl(self, self, "brief", NULL);
            _exit(1);
        }
        CHECK(waitpid(child, &status, 0) == child);
        if (status)
            dprintf(STDOUT_FILENO, "%d\n", call);
    }
}

static void kills_for_each(void)
{
    forbid_each(KILL);
}

static void fails_each(void)
{
    forbid_each(SECCOMP_RET_ERRNO | EPERM);
}

MODES(MODE(compute), MODE(kills), MODE(traps), MODE(fails_calls), MODE(feigns_success),
      MODE(strict), MODE(keeps_its_signals), MODE(confines_all_threads), MODE(forbids_perf),
      MODE(confines_children), MODE(confines_vfork_child), MODE(harmless),
      MODE(kills_for_an_argument), MODE(brief), MODE(kills_for_each), MODE(fails_each),
      MODE(forbids_returns), MODE(each_thread_confines_itself))
