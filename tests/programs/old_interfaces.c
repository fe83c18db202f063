/* What 32-bit programs do differently, and unwinding out of a handler. Build it with -fexceptions
 * and -D_TIME_BITS=64. Usage: old_interfaces MODE */
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

static volatile int cleanups;

static void end_thread(int number)
{
    (void)number;
    pthread_exit(NULL);
}

static void count_cleanup(const int *one)
{
    cleanups += *one;
}

static void *raise_with_cleanup(void *unused)
{
    int (*volatile may_throw)(int) = raise;
    __attribute__((cleanup(count_cleanup))) int one = 1;
    may_throw(SIGUSR1);
    return unused;
}

static void unwinds_out_of_a_handler(void)
{
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = end_thread, .sa_flags = SA_ONSTACK}, NULL);
    CHECK(!pthread_create(&thread, NULL, raise_with_cleanup, NULL) && !pthread_join(thread, NULL));
    CHECK(cleanups == 1);
    work();
}

static void reads_its_sigcontext(void)
{
#ifdef __i386__
    extern void edit_sigcontext(int number);
    long edited = 41;
    signal(SIGTRAP, edit_sigcontext);
    __asm__ volatile("int3" : "+a"(edited));
    CHECK(edited == 42);
#endif
    work();
}

#ifdef __i386__ /* the saved eax is the twelfth word of its second argument */
__asm__(".text\nedit_sigcontext:\n incl 8 + 11 * 4(%esp)\n ret\n");
#endif

static void runs_a_bare_script(void)
{
    FILE *script = fopen("script", "w");
    CHECK(script && fprintf(script, "exec '%s' work\n", self) > 0 && !fclose(script));
    CHECK(chmod("script", 0755) == 0);
    execlp("./script", "script", NULL);
    CHECK(0);
}

static void forbids_all_calls(void)
{
    work();
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    burn(10000000);
    syscall(SYS_exit, 0);
}

MODES(MODE(unwinds_out_of_a_handler), MODE(reads_its_sigcontext), MODE(runs_a_bare_script),
      MODE(forbids_all_calls))
