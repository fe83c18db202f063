// The program keeps its own view of the signals that the agent takes over. They are never really
// blocked or ignored, yet the program sees what it set, and gets those that others send it.
// Masks here are the kernel's: bit N - 1 stands for signal N. All of this is signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

// MIPS has further signals, which the agent leaves alone.
#define SIGNAL_BIT(number) ((number) <= 64 ? UINT64_C(1) << ((number)-1) % 64 : 0)

static inline uint64_t signals_in(const sigset_t *set)
{
    uint64_t mask;
    memcpy(&mask, set, sizeof mask);
    return mask;
}

static inline void signals_store(sigset_t *set, uint64_t mask)
{
    memcpy(set, &mask, sizeof mask);
}

static inline bool signals_is_handler(sighandler_t disposition)
{
    return disposition != SIG_DFL && disposition != SIG_IGN;
}

// Dispositions: signal_actions.c.

// Installs the handler. Call it with all signals blocked, before any other thread exists.
// `toggle` is the signal of --toggle, or 0. The program never gets that one.
void signals_take_over(bool with_sigtrap, int toggle);
// Undoes that, once no sampler runs. With `others_run` a sample may still be on its way to another
// thread, and `can_return` says whether a handler for it would survive.
void signals_give_back(bool others_run, bool can_return);
// 0 before the one and after the other.
uint64_t signals_ours(void);
// The one of those that is for --toggle, if any.
uint64_t signals_toggle(void);
// False in a child of vfork, which shares the parent's memory and must not change it.
bool signals_are_mine(void);
void signals_after_fork(void);
// An exec keeps SIG_IGN, so those that the program ignores are really ignored around one.
void signals_expose_ignored(bool exposed);
// How often our handler has run in this thread.
unsigned signals_handled(void);
// Where ARCH_CONTEXT_NEEDS_INFO: whether the program has asked for SA_SIGINFO.
bool signals_wants_info(int number);
// Those of ours that the program put in the sa_mask of another signal.
uint64_t signals_hidden_in_mask(int number);
// sigaction as the program sees it. `real` is the way to the kernel that the program chose.
int signals_change_action(int number, const struct sigaction *action, struct sigaction *old,
                          __typeof__(sigaction) *real);

// The program's handlers: signal_handlers.c.

// What to install in place of a disposition, and the reverse.
sighandler_t signals_wrap_handler(sighandler_t handler);
sighandler_t signals_unwrap_handler(sighandler_t handler);
// Call it last in a handler that the kernel called, since it may return straight to the kernel.
// `blocks` is what the action adds to the mask.
void signals_run_handler(int number, siginfo_t *info, ucontext_t *context, void *handler,
                         uint64_t blocks, bool wants_alternate_stack);

// Interrupted calls: signal_restart.c.

// Makes a system call end as it would have without the signal that is being handled. May sleep.
// True if it made system calls that were only the agent's own.
bool signals_mend_interrupted_call(ucontext_t *context);

// Masks: signal_masks.c.

// These three go straight to the kernel. The first gives the mask to restore, and enters
// the gate; the second leaves it.
uint64_t signals_block_all(void);
void signals_set_mask(uint64_t mask);
uint64_t signals_pending(void);
// Those of ours that the calling thread has asked to block.
uint64_t signals_believed_blocked(void);
void signals_believe_blocked(uint64_t mask);
// Sets the mask as the program would: ours among it are only believed blocked.
void signals_adopt_mask(uint64_t mask);
// Makes the program's mask the real one, for a new image to inherit. Gives the mask to restore.
uint64_t signals_expose_mask(void);
// pthread_sigmask as the program sees it. `real` is the way to the kernel that the program chose.
int signals_change_mask(int how, const sigset_t *set, sigset_t *old,
                        __typeof__(pthread_sigmask) *real);
