// The calls that save a mask and later jump back to it. libc saves the real one, of which the
// kernel fills only the first word, so what the program believes goes into the last.
#include <setjmp.h>
#include <ucontext.h>

#include "agent/arch.h"
#include "agent/interpose.h"
#include "agent/signals.h"

enum {
    LAST_WORD = sizeof(sigset_t) - sizeof(uint64_t)
};

// The upper half tells such a word from chance. The samplers' signals lie in the lower.
#define SIGNATURE (UINT64_C(0x536f6e64) << 32)

static void save_belief(sigset_t *saved)
{
    uint64_t word = SIGNATURE | (uint32_t)signals_believed_blocked();
    memcpy((char *)saved + LAST_WORD, &word, sizeof word);
}

static void restore_belief(const sigset_t *saved)
{
    uint64_t word;
    memcpy(&word, (const char *)saved + LAST_WORD, sizeof word);
    signals_believe_blocked(signals_in(saved) | ((word ^ SIGNATURE) >> 32 ? 0 : (uint32_t)word));
}

// A program may fill in a context's mask itself, and libc would then really block our signals.
static void enter_context(const ucontext_t *context)
{
    sigset_t *mask = (sigset_t *)&context->uc_sigmask;
    restore_belief(mask);
    if (signals_in(mask) & signals_ours()) {
        signals_store(mask, signals_in(mask) & ~signals_ours());
        save_belief(mask);
    }
}

CHOOSER void *before_sigsetjmp(struct __jmp_buf_tag *buffer, int saves_mask)
{
    if (saves_mask) // otherwise the buffer may be the shorter one of a cancellation handler
        save_belief(&buffer->__saved_mask);
    return interpose_next(INTERPOSED___sigsetjmp);
}

static void *before_jump(const struct __jmp_buf_tag *buffer, enum interposed jump)
{
    if (buffer->__mask_was_saved)
        restore_belief(&buffer->__saved_mask);
    return interpose_next(jump);
}

CHOOSER void *before_longjmp(const struct __jmp_buf_tag *buffer)
{
    return before_jump(buffer, INTERPOSED_siglongjmp);
}

CHOOSER void *before_checked_longjmp(const struct __jmp_buf_tag *buffer)
{
    return before_jump(buffer, INTERPOSED___longjmp_chk);
}

CHOOSER void *before_getcontext(ucontext_t *context)
{
    save_belief(&context->uc_sigmask);
    return interpose_next(INTERPOSED_getcontext);
}

CHOOSER void *before_setcontext(const ucontext_t *context)
{
    enter_context(context);
    return interpose_next(INTERPOSED_setcontext);
}

CHOOSER void *before_swapcontext(ucontext_t *current, const ucontext_t *next)
{
    save_belief(&current->uc_sigmask);
    enter_context(next);
    return interpose_next(INTERPOSED_swapcontext);
}

FORWARDER(__sigsetjmp, before_sigsetjmp)
FORWARDER(siglongjmp, before_longjmp)
FORWARDER(longjmp, before_longjmp) // in glibc these three are one function
FORWARDER(_longjmp, before_longjmp)
FORWARDER(__longjmp_chk, before_checked_longjmp)
FORWARDER(getcontext, before_getcontext)
FORWARDER(setcontext, before_setcontext)
FORWARDER(swapcontext, before_swapcontext)
