/* Starts other processes in each way there is. Usage: processes MODE */
#include <signal.h>
#include <spawn.h>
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
    long left = text ? strtol(text, NULL, 10) : 100;
    char next[32];
    snprintf(next, sizeof next, "%ld", left - 1);
    setenv("LEFT", next, 1);
    burn(100000);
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
      MODE(fails_exec), MODE(execs_often), MODE(is_killed))
