// The program keeps its own view of the signals that the agent takes over. They are never really
// blocked or ignored, yet the program sees what it set, and gets those that others send it.
// Masks here are the kernel's: bit N - 1 stands for signal N. All of this is signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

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

// Dispositions: signal_actions.c.

// Installs the handler. Call it with all signals blocked, before any other thread exists.
// `toggle` is the signal of --toggle, or 0. The program never gets that one.
void signals_take_over(bool with_sigtrap, int toggle);
// 0 before that.
uint64_t signals_ours(void);
// False in a child of vfork, which shares the parent's memory and must not change it.
bool signals_are_mine(void);
void signals_after_fork(void);
// An exec keeps SIG_IGN, so those that the program ignores are really ignored around one.
void signals_expose_ignored(bool exposed);
// How often our handler has run in this thread.
unsigned signals_handled(void);

// Masks: signal_masks.c.

// These three go straight to the kernel. The first gives the mask to restore.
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
