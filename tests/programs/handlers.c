/* Does unusual things in signal handlers, and jumps out of them. Usage: handlers MODE */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "check.h"

/* A signal like any other, and the two that Sonde takes over. */
static const int numbers[] = {SIGUSR1, SIGTRAP, SIGSTKFLT};
#define NUMBERS (sizeof numbers / sizeof *numbers)

static volatile sig_atomic_t calls;

static void handle(int number, void (*handler)(int), int flags)
{
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

static void change_all(int how)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(how, &all, NULL);
}

static size_t count_blocked(void)
{
    sigset_t mask;
    size_t count = 0;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (size_t i = 0; i < NUMBERS; i++)
        count += sigismember(&mask, numbers[i]);
    return count;
}

static void use_a_megabyte(int number)
{
    volatile char array[1 << 20];
    for (size_t i = sizeof array; i; i -= 1024)
        array[i - 1] = (char)number;
    spend(0.005);
    calls += array[1023] == number;
}

static void deep(void)
{
    for (size_t i = 0; i < NUMBERS; i++) {
        handle(numbers[i], use_a_megabyte, SA_ONSTACK);
        raise(numbers[i]);
    }
    CHECK(calls == 3);
    work();
}

static volatile uintptr_t place;

static void note_place(int number)
{
    place = (uintptr_t)__builtin_frame_address(0);
    calls += number != 0;
}

static void on_the_stack_that_they_ask_for(void)
{
    static char memory[1 << 20];
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL) == 0);
    for (size_t i = 0; i < NUMBERS; i++) {
        for (int alternate = 0; alternate < 2; alternate++) {
            handle(numbers[i], note_place, alternate ? SA_ONSTACK : 0);
            raise(numbers[i]);
            CHECK((place - (uintptr_t)memory < sizeof memory) == alternate);
        }
    }
    work();
}

static void spoil_registers(int number, siginfo_t *info, void *context)
{
    CHECK(info->si_signo == number);
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    saved->gregs[REG_RAX] = 42;
    __asm__ volatile("pxor %%xmm7, %%xmm7" ::: "xmm7");
#elif defined(__aarch64__)
    saved->regs[0] = 42;
    saved->pc += 4;
    __asm__ volatile("movi d7, 0" ::: "v7");
#else
    (void)saved;
#endif
    spend(0.005);
}

static void edits_its_context(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = spoil_registers, .sa_flags = SA_SIGINFO},
              NULL);
    long edited = 0, kept = 0;
#if defined(__x86_64__)
    __asm__ volatile("movq %2, %%xmm7\nint3\nmovq %%xmm7, %1"
                     : "+a"(edited), "=r"(kept)
                     : "r"(7L)
                     : "xmm7");
#elif defined(__aarch64__)
    __asm__ volatile("fmov d7, %2\nmov x0, 0\nbrk 0\nmov %0, x0\nfmov %1, d7"
                     : "=r"(edited), "=r"(kept)
                     : "r"(7L)
                     : "x0", "v7");
#endif
    CHECK(edited == 42 && kept == 7);
    work();
}

static ucontext_t in_handler, elsewhere;

static void switch_away(int number)
{
    volatile int kept[64];
    for (int i = 0; i < 64; i++)
        kept[i] = number + i;
    swapcontext(&in_handler, &elsewhere);
    for (int i = 0; i < 64; i++)
        CHECK(kept[i] == number + i);
    calls++;
}

static void spend_and_switch_back(void)
{
    for (;;) {
        burn(4000000);
        swapcontext(&elsewhere, &in_handler);
    }
}

static void switches_context(void)
{
    static char stack[65536];
    work();
    getcontext(&elsewhere);
    elsewhere.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&elsewhere, spend_and_switch_back, 0);
    for (size_t i = 0; i < NUMBERS; i++) {
        handle(numbers[i], switch_away, SA_ONSTACK);
        raise(numbers[i]);
    }
    CHECK(calls == 3);
}

static void raise_first(void)
{
    raise(numbers[0]);
}

/* As Go does in a library: it brings an alternate stack only if the kernel knows of none. */
static void on_the_stack_that_the_kernel_names(void)
{
    static char small[8192], alternate[65536];
    stack_t stack = {0};
#if defined(__x86_64__)
    long result = SYS_sigaltstack;
    __asm__ volatile("syscall" : "+a"(result) : "D"(0L), "S"(&stack) : "rcx", "r11", "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov x0, 0\nmov x1, %0\nmov x8, %1\nsvc 0"
                     :
                     : "r"(&stack), "i"(SYS_sigaltstack)
                     : "x0", "x1", "x8", "memory");
#elif defined(__i386__)
    long result = SYS_sigaltstack;
    __asm__ volatile("int $0x80" : "+a"(result) : "b"(0L), "c"(&stack) : "memory");
#else
    sigaltstack(NULL, &stack);
#endif
    if (stack.ss_flags == SS_DISABLE) {
        stack = (stack_t){.ss_sp = alternate, .ss_size = sizeof alternate};
        CHECK(sigaltstack(&stack, NULL) == 0);
    }
    struct sigaction action = {.sa_handler = note_place, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(numbers[0], &action, NULL);
    work();
    getcontext(&elsewhere);
    elsewhere.uc_stack = (stack_t){.ss_sp = small, .ss_size = sizeof small};
    elsewhere.uc_link = &in_handler;
    makecontext(&elsewhere, raise_first, 0);
    swapcontext(&in_handler, &elsewhere);
    CHECK(place - (uintptr_t)stack.ss_sp < stack.ss_size);
}

static sigjmp_buf target;

static void jump_out(int number)
{
    siglongjmp(target, number);
}

static void jumps_out(void)
{
    static const int saves_mask[] = {1, 0};
    for (volatile size_t round = 0; round < 6; round++) {
        handle(numbers[round % 3], jump_out, SA_ONSTACK);
        if (!sigsetjmp(target, saves_mask[round / 3]))
            raise(numbers[round % 3]);
        CHECK(count_blocked() == (round < 3 ? 0 : round - 2));
    }
    work();
}

static void block_all_and_return(int number)
{
    CHECK(number && count_blocked() == 1);
    change_all(SIG_BLOCK);
    calls++;
}

static void restores_masks(void)
{
    for (size_t i = 0; i < NUMBERS; i++) {
        handle(numbers[i], block_all_and_return, 0);
        raise(numbers[i]);
        CHECK(count_blocked() == 0);
    }
    CHECK(calls == 3);

    static volatile size_t blocked;
    static volatile int jumped;
    static ucontext_t saved, unused;
    for (blocked = 0; blocked <= 3; blocked += 3) {
        change_all(blocked ? SIG_BLOCK : SIG_UNBLOCK);
        if (!sigsetjmp(target, 1)) {
            change_all(blocked ? SIG_UNBLOCK : SIG_BLOCK);
            siglongjmp(target, 1);
        }
        CHECK(count_blocked() == blocked);
        jumped = 0;
        getcontext(&saved);
        CHECK(count_blocked() == blocked);
        if (jumped++ == 2)
            continue;
        change_all(blocked ? SIG_UNBLOCK : SIG_BLOCK);
        CHECK(jumped == 1 ? setcontext(&saved) : swapcontext(&unused, &saved));
    }
    work();
}

/* More kinds of handler than Sonde has stand-ins for. None of these is ever called. */
static void reads_handlers_back(void)
{
    handle(SIGUSR1, note_place, 0);
    for (uintptr_t i = 1; i < 100; i++) {
        sighandler_t old = signal(SIGUSR2, (sighandler_t)(i * 4096));
        CHECK(old == (sighandler_t)((i - 1) * 4096));
    }
    handle(SIGUSR2, use_a_megabyte, SA_RESETHAND);
    raise(SIGUSR1);
    raise(SIGUSR2);
    CHECK(calls == 2 && signal(SIGUSR1, SIG_DFL) == note_place);
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_DFL);
    work();
}

MODES(MODE(deep), MODE(on_the_stack_that_they_ask_for), MODE(on_the_stack_that_the_kernel_names),
      MODE(edits_its_context), MODE(switches_context), MODE(jumps_out), MODE(restores_masks),
      MODE(reads_handlers_back))
