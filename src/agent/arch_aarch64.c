#include <errno.h>
#include <string.h>

#include "agent/port.h"

static const uint32_t SVC = 0xd4000001;

static bool read_call(const ucontext_t *context, uint64_t address, struct port_call *call)
{
    const unsigned long long *saved = context->uc_mcontext.regs;
    *call = (struct port_call){(long)saved[8], (long)saved[1], (long)saved[2]};
    return port_could_be_call(call->number) && port_read_code(address, sizeof SVC) == SVC;
}

bool port_call_ahead(const ucontext_t *context, struct port_call *call)
{
    return read_call(context, context->uc_mcontext.pc, call);
}

bool port_call_interrupted(const ucontext_t *context, struct port_call *call)
{
    return (long)context->uc_mcontext.regs[0] == -EINTR &&
           read_call(context, context->uc_mcontext.pc - sizeof SVC, call);
}

void port_skip_call(ucontext_t *context)
{
    context->uc_mcontext.pc += sizeof SVC;
}

void arch_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.regs[0] = (unsigned long)result;
}

// Records that do not fit into the context lie after it, and one of its own points at them.
void port_mend_pointers(ucontext_t *moved, uintptr_t shift)
{
    enum {
        EXTRA_TAG = 0x45585401
    };
    struct record {
        uint32_t tag, size;
        uint64_t extra;
    } *record = (struct record *)moved->uc_mcontext.__reserved;
    while (record->tag && record->tag != EXTRA_TAG)
        record = (struct record *)((char *)record + record->size);
    if (record->tag)
        record->extra += shift;
}

void arch_trap(void)
{
    __asm__ volatile("brk #0");
}

// clang-format off
__asm__(ASM_FUNCTION("arch_call_on_stack")
        ".hidden arch_call_on_stack\n"
        "stp x29, x30, [sp, -16]!\n"
        "mov x29, sp\n"
        "and sp, x2, -16\n"
        "mov x2, x0\n"
        "mov x0, x1\n"
        "blr x2\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        "ret\n"
        ASM_END("arch_call_on_stack"));
// clang-format on

void port_enter(void (*work)(void *), void *argument, void *sp, const void *way_back)
{
    register void *x0 __asm__("x0") = argument, *x1 __asm__("x1") = sp, *x16 __asm__("x16") = work;
    register const void *x2 __asm__("x2") = way_back;
    __asm__ volatile("mov sp, x1\n"
                     "mov x29, 0\n"
                     "mov x30, x2\n"
                     "br x16"
                     :
                     : "r"(x0), "r"(x1), "r"(x2), "r"(x16)
                     : "memory");
    __builtin_unreachable();
}
