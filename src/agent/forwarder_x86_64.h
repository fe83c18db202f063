// A wrapper that leaves no frame, for functions that return twice, never, or on another stack.
#pragma once

// Exports `name`, which calls `choose` with its first six arguments and then jumps, with the
// arguments and the stack as it got them, to the function that this returns.
#define FORWARDER(name, choose)                                       \
    EXPORT void forward_##name(void) __asm__(#name);                  \
    EXPORT __attribute__((naked)) NO_CANARY void forward_##name(void) \
    {                                                                 \
        __asm__("sub $56, %rsp\n"                                     \
                ".cfi_adjust_cfa_offset 56\n"                         \
                "mov %rdi, (%rsp)\n"                                  \
                "mov %rsi, 8(%rsp)\n"                                 \
                "mov %rdx, 16(%rsp)\n"                                \
                "mov %rcx, 24(%rsp)\n"                                \
                "mov %r8, 32(%rsp)\n"                                 \
                "mov %r9, 40(%rsp)\n"                                 \
                "call " #choose "\n"                                  \
                "mov (%rsp), %rdi\n"                                  \
                "mov 8(%rsp), %rsi\n"                                 \
                "mov 16(%rsp), %rdx\n"                                \
                "mov 24(%rsp), %rcx\n"                                \
                "mov 32(%rsp), %r8\n"                                 \
                "mov 40(%rsp), %r9\n"                                 \
                "add $56, %rsp\n"                                     \
                ".cfi_adjust_cfa_offset -56\n"                        \
                "jmp *%rax");                                         \
    }

// Marks such a `choose`, which only assembly refers to.
#define CHOOSER __attribute__((used, visibility("hidden")))

#if __has_attribute(no_stack_protector)
#define NO_CANARY __attribute__((no_stack_protector))
#else
#define NO_CANARY
#endif
