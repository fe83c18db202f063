/* Many shapes of frame, in this code and in libc, for the single-stepping oracle. */
#include <alloca.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

static volatile double sink;
static volatile int seven = 7;

/* As hand-written kernels do: no unwind tables, data in the frame pointer, and a realigned stack
 * whose old top is kept in a register, or in memory. */
void kept_in_register(void (*callback)(void));
void kept_in_memory(void (*callback)(void));
__asm__(".text\n.p2align 4\nkept_in_register:\n"
        "  sub $24,%rsp\n  mov %rbx,(%rsp)\n  mov %rbp,8(%rsp)\n  mov %rsp,%rbx\n"
        "  sub $300,%rsp\n  and $-256,%rsp\n  mov $3,%ebp\n"
        "1:dec %ebp\n  jnz 1b\n  call *%rdi\n"
        "  mov %rbx,%rsp\n  mov (%rsp),%rbx\n  mov 8(%rsp),%rbp\n  add $24,%rsp\n  ret\n"
        ".p2align 4\nkept_in_memory:\n"
        "  push %rbp\n  mov %rsp,%rax\n  sub $100,%rsp\n  and $-64,%rsp\n  mov %rax,16(%rsp)\n"
        "  xor %ebp,%ebp\n  xor %eax,%eax\n  call *%rdi\n"
        "  mov 16(%rsp),%rsp\n  pop %rbp\n  ret\n");

NOINLINE static void leaf(void)
{
    sink = sink + 1;
}

NOINLINE static void nested_kernel(void)
{
    kept_in_memory(leaf);
    KEEP_FRAME();
}

NOINLINE static long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h)
{
    leaf();
    return a + b + c + d + e + f + g + h;
}

NOINLINE static void realigned(int size)
{
    _Alignas(64) volatile char aligned[200];
    volatile char *dynamic = alloca(size);
    aligned[size] = dynamic[1] = 1;
    sink = (double)many_arguments(size, size, size, size, size, size, aligned[size], dynamic[1]);
}

NOINLINE static void big_frame(void)
{
    volatile char array[100000];
    array[seven] = 1;
    leaf();
    sink = array[seven];
}

NOINLINE static int choose(int which)
{
    switch (which) {
    case 0:
        return (int)sin(sink);
    case 1:
        return (int)exp(sink / 1e3) + 1;
    case 2:
        return (int)pow(seven, 1.5) * 3;
    case 3:
        leaf();
        return 5;
    case 4:
        return (int)cpu_seconds();
    case 5:
        return (int)wall_seconds() / 7;
    default:
        return choose(which - 1) * choose(which - 2);
    }
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

NOINLINE static void through_libc(void)
{
    int keys[40];
    for (int i = 0; i < 40; i++)
        keys[i] = i * 17 % 40;
    qsort(keys, 40, sizeof *keys, by_value);
    char *text = malloc(200);
    snprintf(text, 200, "%g %d %s", sink / 3, keys[3], "text");
    sink = strtod(text, NULL);
    regex_t pattern;
    if (regcomp(&pattern, "[0-9]+ (te|x)+t$", REG_EXTENDED) == 0) {
        sink = regexec(&pattern, text, 0, NULL, 0);
        regfree(&pattern);
    }
    free(text);
}

void exercise(void)
{
    kept_in_register(nested_kernel);
    realigned(seven);
    big_frame();
    for (int which = 0; which <= seven; which++)
        sink = choose(which);
    through_libc();
    KEEP_FRAME();
}
