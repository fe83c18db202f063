/* Starts other processes in each way there is. Usage: processes MODE */
#include <grp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void)
{
    spend(0.02);
    CHECK(chdir("/") == 0);
    pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    reap(child);
}

/* Copying the page tables takes many periods, and the kernel starts again at each signal. */
static void forks_with_gigabytes(void)
{
    const size_t size = 4UL << 30, step = 1 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += step)
        memory[at] = 1;
    forks();
}

static void forks_without_handlers(void)
{
#if __GLIBC_MINOR__ >= 34
    pid_t child = _Fork();
#else
    pid_t child = fork();
#endif
    if (child == 0) {
        work();
        _exit(0);
    }
    reap(child);
}

/* It keeps standard output, so that whoever reads that waits for its end. */
static void daemonises(void)
{
    CHECK(daemon(0, 1) == 0);
    if (fork())
        _exit(0);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    work();
}

static void clones_and_execs_through_syscall(void)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        syscall(SYS_execve, self, (char *[]){self, "work", NULL}, (char *[]){NULL});
    reap(child);
}

static void becomes_nobody(void)
{
    pid_t child = fork();
    if (child == 0) {
        CHECK(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
        execl(self, self, "work", NULL);
    }
    reap(child);
}

static void vforks(void)
{
    pid_t child = vfork(); // NOLINT
    if (child == 0) {
        execl(self, self, "work", NULL);
        _exit(1);
    }
    reap(child);
    work();
}

static void spawns(void)
{
    pid_t child;
    CHECK(posix_spawnp(&child, self, NULL, NULL, (char *[]){self, "work", NULL},
                       (char *[]){NULL}) == 0);
    reap(child);
}

static void uses_shell(void)
{
    setenv("SELF", self, 1);
    CHECK(system("exec \"$SELF\" work") == 0); // NOLINT
}

static void uses_shell_with_no_environment(void)
{
    clearenv();
    signal(SIGTRAP, SIG_IGN);
    FILE *shell = popen("sh", "w"); // NOLINT
    CHECK(shell && environ == NULL);
    fprintf(shell, "kill -TRAP $$; exec '%s' work", self);
    CHECK(pclose(shell) == 0);
}

NOINLINE void brief_work(void)
{
    burn(200000);
}

static void forks_brief_children(void)
{
    for (int i = 0; i < 600; i++) {
        pid_t child = fork();
        if (child == 0) {
            cpu_seconds(); /* takes the page faults */
            double start = cpu_seconds();
            brief_work();
            printf("truth brief_work %.6f\n", cpu_seconds() - start);
            exit(0);
        }
        reap(child);
    }
}

static void execs(void)
{
    work();
    execle(self, self, "work", NULL, (char *[]){NULL});
    CHECK(0);
}

static void fails_exec(void)
{
    for (int i = 0; i < 20; i++)
        CHECK(execlp("./no-such-program", "x", NULL) < 0 && errno == ENOENT);
    work();
}

static void execs_often(void)
{
    const char *text = getenv("LEFT");
    long left = text ? strtol(text, NULL, 10) : 500;
    char next[32];
    snprintf(next, sizeof next, "%ld", left - 1);
    setenv("LEFT", next, 1);
    burn(20000);
    execl(self, self, left ? "execs_often" : "work", NULL);
    CHECK(0);
}

static void is_killed(void)
{
    work();
    raise(SIGKILL);
}

MODES(MODE(forks), MODE(vforks), MODE(spawns), MODE(uses_shell),
      MODE(uses_shell_with_no_environment), MODE(forks_brief_children), MODE(execs),
      MODE(fails_exec), MODE(execs_often), MODE(is_killed), MODE(forks_with_gigabytes),
      MODE(forks_without_handlers), MODE(daemonises), MODE(clones_and_execs_through_syscall),
      MODE(becomes_nobody))
