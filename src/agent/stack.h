// Takes the stack of the calling thread from inside a signal handler.
#pragma once

#include <ucontext.h>

#include "agent/modules.h"
#include "unwind/walk.h"

enum {
    STACK_MAX_FRAMES = 1 << 22
};

struct stack {
    struct walker walker;
    struct module_memo modules;
    uint64_t low, high; // of the thread's own stack, as far as it is known to be mapped
    bool grows;         // the first thread's, whose mapping grows on demand
    uint64_t *frames;   // innermost first, and last a FRAME_ROOT that says why the walk ended
    size_t count, capacity;
};

// A frame that has made a call, as its callee finds it.
struct caller {
    uint64_t pc, sp, fp;
};

// Once for each image. The decoder is in `directory`. False if there is no memory.
bool stack_configure(const char *directory);
// Whether the decoder could be loaded.
bool stack_has_decoder(void);
// Both keep the buffer of an earlier thread.
void stack_init_first(struct stack *stack);
// `frame` is an address in the frame that the thread library called, and `size` is the stack's.
void stack_init_created(struct stack *stack, uint64_t frame, size_t size);
// Signal-safe. False if there is no memory.
bool stack_capture(struct stack *stack, const ucontext_t *context);
// Adds the calling thread's native frames from `registers` outwards, and a root. Signal-safe.
bool stack_walk_on(struct stack *stack, const struct registers *registers);
// Adds the frames from `caller` outwards, which lie on the stack of `owner` and must not change
// meanwhile. Signal-safe, like the next two.
bool stack_continue(struct stack *stack, const struct stack *owner, const struct caller *caller);
// Where the return address into the `depth`th of the calling thread's frames from `caller` outwards
// is kept; 0 if there is none. Overwrites the frames before it.
uint64_t stack_return_slot(struct stack *stack, const struct caller *caller, size_t depth);
// Puts `count` frames in the place of those from `start` up to `end`.
bool stack_replace(struct stack *stack, size_t start, size_t end, const uint64_t *frames,
                   size_t count);
