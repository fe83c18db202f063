#include "agent/port.h"
#include "base/sys.h"

enum {
    INTERRUPT_80 = 0x80cd // the vDSO has one too, for a call that is wound back
};

bool port_call_ahead(const ucontext_t *context, struct port_call *call)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    *call = (struct port_call){saved[REG_EAX], saved[REG_ECX], saved[REG_EDX]};
    return port_could_be_call(call->number) &&
           port_read_code((uintptr_t)saved[REG_EIP], SYSTEM_CALL_LENGTH) == INTERRUPT_80;
}

// The result has taken the place of the number.
bool port_call_interrupted(const ucontext_t *context, struct port_call *call)
{
    (void)context, (void)call;
    return false;
}

void port_skip_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_EIP] += SYSTEM_CALL_LENGTH;
}

void arch_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_EAX] = result;
}

void arch_trap(void)
{
    __asm__ volatile("int3");
}

void port_mend_pointers(ucontext_t *moved, uintptr_t shift)
{
    if (moved->uc_mcontext.fpregs)
        moved->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)moved->uc_mcontext.fpregs + shift);
}

void port_enter(void (*work)(void *), void *argument, void *sp, const void *way_back)
{
    *(void **)sp = argument; // in the place of the signal's number
    __asm__ volatile("mov %0, %%esp\n"
                     "push %1\n"
                     "jmp *%2"
                     :
                     : "r"(sp), "r"(way_back), "r"(work)
                     : "memory");
    __builtin_unreachable();
}

// Such a handler gets the registers as its second argument, and may change them there.
_Static_assert(sizeof(mcontext_t) == 22 * WORD_SIZE, "it is copied by words");
// clang-format off
__asm__(ASM_FUNCTION("arch_call_plain_handler")
        ".hidden arch_call_plain_handler\n"
        ".cfi_startproc\n"
        "push %ebp\n"
        ".cfi_def_cfa_offset 8\n"
        ".cfi_offset %ebp, -8\n"
        "mov %esp, %ebp\n"
        ".cfi_def_cfa_register %ebp\n"
        "push %esi\n"
        "push %edi\n"
        ".cfi_offset %esi, -12\n"
        ".cfi_offset %edi, -16\n"
        "sub $92, %esp\n"
        "and $-16, %esp\n"
        "mov 12(%ebp), %eax\n"
        "mov %eax, (%esp)\n"
        "mov 16(%ebp), %esi\n"
        "lea 4(%esp), %edi\n"
        "mov $22, %ecx\n"
        "rep movsl\n"
        "call *8(%ebp)\n"
        "lea 4(%esp), %esi\n"
        "mov 16(%ebp), %edi\n"
        "mov $22, %ecx\n"
        "rep movsl\n"
        "mov -4(%ebp), %esi\n"
        "mov -8(%ebp), %edi\n"
        "leave\n"
        ".cfi_def_cfa %esp, 4\n"
        "ret\n"
        ".cfi_endproc\n"
        ASM_END("arch_call_plain_handler"));
// clang-format on
