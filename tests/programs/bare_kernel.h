/* As hand-written BLAS kernels are: no unwind tables, and the frame pointer holds data. Where there
 * is a link register, that does too. */
#pragma once

void bare_kernel(long count);

#define BARE(start, code)                                                               \
    __asm__(".text\n.balign 4\n.globl bare_kernel\n.type bare_kernel,%function\n" start \
            "bare_kernel:\n" code ".size bare_kernel,.-bare_kernel\n")

// clang-format off
#if defined(__x86_64__)
BARE("", "push %rbp\n push %rbx\n sub $0x48,%rsp\n mov $3,%ebp\n mov $5,%ebx\n"
         "1: imul %rbp,%rbx\n imul %rbp,%rbx\n dec %rdi\n jnz 1b\n"
         "add $0x48,%rsp\n pop %rbx\n pop %rbp\n ret\n");
#elif defined(__i386__)
BARE("", "mov 4(%esp),%ecx\n push %ebp\n push %ebx\n sub $0x44,%esp\n mov $3,%ebp\n mov $5,%ebx\n"
         "1: imul %ebp,%ebx\n imul %ebp,%ebx\n dec %ecx\n jnz 1b\n"
         "add $0x44,%esp\n pop %ebx\n pop %ebp\n ret\n");
#elif defined(__aarch64__)
BARE("", "stp x29, x30, [sp, -16]!\n sub sp, sp, 0x50\n mov x29, 3\n mov x30, 5\n"
         "1: mul x30, x30, x29\n mul x30, x30, x29\n subs x0, x0, 1\n b.ne 1b\n"
         "add sp, sp, 0x50\n ldp x29, x30, [sp], 16\n ret\n");
#elif defined(__arm__)
#ifdef __thumb__
#define CODE_STATE ".syntax unified\n.thumb\n.thumb_func\n"
#else
#define CODE_STATE ".syntax unified\n.arm\n"
#endif
BARE(CODE_STATE, "push {r7, r11, lr}\n sub sp, #0x44\n movs r7, #3\n mov r11, #7\n mov lr, #5\n"
         "1: mul lr, r7, lr\n mul lr, r11, lr\n subs r0, #1\n bne 1b\n"
         "add sp, #0x44\n pop {r7, r11, pc}\n");
#elif defined(__mips64)
BARE("", "daddiu $sp,$sp,-80\n sd $31,72($sp)\n sd $30,64($sp)\n li $30,3\n li $31,5\n"
         "1: mul $31,$31,$30\n mul $31,$31,$30\n daddiu $4,$4,-1\n bnez $4,1b\n"
         "ld $31,72($sp)\n ld $30,64($sp)\n daddiu $sp,$sp,80\n jr $31\n");
#elif defined(__mips__)
BARE("", "addiu $sp,$sp,-80\n sw $31,76($sp)\n sw $30,72($sp)\n li $30,3\n li $31,5\n"
         "1: mul $31,$31,$30\n mul $31,$31,$30\n addiu $4,$4,-1\n bnez $4,1b\n"
         "lw $31,76($sp)\n lw $30,72($sp)\n addiu $sp,$sp,80\n jr $31\n");
#elif defined(__powerpc64__)
BARE("", "mflr 0\n std 0,16(1)\n std 31,-8(1)\n stdu 1,-96(1)\n li 31,3\n mtlr 31\n mtctr 3\n"
         "1: mulld 3,3,31\n mulld 3,3,31\n bdnz 1b\n"
         "addi 1,1,96\n ld 0,16(1)\n ld 31,-8(1)\n mtlr 0\n blr\n");
#endif
// clang-format on
