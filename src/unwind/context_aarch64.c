#include "unwind/context.h"

#include <signal.h>

#include "base/cursor.h"

const struct signal_return signal_returns[] = {
    // mov x8, #__NR_rt_sigreturn; svc #0
    {0xd4000001d2801168, UINT64_MAX, sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext), true},
    {0}};

// In bytes; 0 without SVE. The registers are followed by records, each with a tag and a size.
static uint64_t find_vector_length(const mcontext_t *context)
{
    enum {
        SVE_TAG = 0x53564501,
        HEAD_SIZE = 8
    };
    struct cursor records = cursor_over(context->__reserved, sizeof context->__reserved);
    for (uint64_t tag; (tag = cursor_unsigned(&records, 4));) {
        uint64_t size = cursor_unsigned(&records, 4);
        if (tag == SVE_TAG)
            return cursor_unsigned(&records, 2);
        cursor_take(&records, size - HEAD_SIZE);
    }
    return 0;
}

void context_read(const mcontext_t *context, bool is_whole, struct registers *registers)
{
    for (int number = 0; number < REGISTER_SP; number++)
        registers->values[number] = context->regs[number];
    registers->values[REGISTER_SP] = context->sp;
    registers->values[REGISTER_PC] = context->pc;
    uint64_t length = is_whole ? find_vector_length(context) / WORD_SIZE : 0;
    registers->values[REGISTER_VECTOR_LENGTH] = length;
    registers->known = REGISTERS_ALL & ~(length ? 0 : REGISTER_BIT(REGISTER_VECTOR_LENGTH));
}
