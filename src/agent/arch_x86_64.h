// x86-64's part of arch.h. Include that instead.
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_TWIN_MACHINE = EM_386,
    ARCH_RED_ZONE = 128,
    ARCH_ENTRY_FRAME = 16,
    // For the entries of OpenMP and MPI.
    ARCH_SPILLED_WORDS = 0,
    ARCH_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    ARCH_DATA_SLOT = R_X86_64_GLOB_DAT,
    ARCH_ADDRESS_SLOT = R_X86_64_64,
};

#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ASM_LANDING "endbr64\n"

// The kernel puts the context right above the return address.
#define ARCH_KERNELS_CONTEXT(context) \
    ((void **)__builtin_frame_address(0) + 2 == (void **)(context) ? (context) : NULL)

#if __has_attribute(no_stack_protector)
#define NO_CANARY __attribute__((no_stack_protector))
#else
#define NO_CANARY
#endif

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
