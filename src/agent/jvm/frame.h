// The frames of the JVM's generated code, whose layout is each processor's own.
// Signal-safe, after `peek_begin`.
#pragma once

#include "agent/jvm/code.h"
#include "agent/jvm/methods.h"
#include "unwind/registers.h"

// The thread whose frames these are.
struct frame_owner {
    uintptr_t thread;    // the JVM's own record of it, or 0
    uintptr_t stack_end; // the first address above its stack
};

struct frame {
    uintptr_t pc, sp, fp;
    struct code code;
    // Of the interpreter's frames. A stub that is entering a method may have that too.
    struct method method;
    int bytecode;
};

// Completes a frame that has made a call, given its three registers. False if it can be none.
bool frame_settle(const struct frame_owner *owner, struct frame *frame);
// Finds and settles the caller of such a frame, unless native code has called it.
bool frame_find_caller(const struct frame_owner *owner, const struct frame *frame,
                       struct frame *caller);
// Whether it has been called by native code.
bool frame_is_entry(const struct frame *frame);
// Whether it stands for the outer frames of a virtual thread, which are in the heap.
bool frame_is_frozen(const struct frame *frame);
// Gives the native caller of an entry, and the address of the anchor of the next Java frames, or 0.
uintptr_t frame_leave_java(const struct frame *entry, struct registers *caller);
// Whether several callers follow from a settled frame, which makes a guess believable.
bool frame_leads_on(const struct frame_owner *owner, const struct frame *frame);
// The frame that an anchor holds, as the JVM notes it on leaving Java. False if there is none.
bool frame_at_anchor(const struct frame_owner *owner, uintptr_t anchor, struct frame *frame);

// Describes the frame that was interrupted, and may be half built, and finds its caller. Its method
// has no body if that is not known.
bool frame_find_first_caller(const struct frame_owner *owner, const struct registers *registers,
                             struct frame *frame, struct frame *caller);
// The same for a stub that the JVM's own code has called, and that has no frame.
bool frame_find_native_caller(const struct registers *registers, struct registers *caller);
// Where the call that returns to `pc` went, if its instruction tells; else 0.
uintptr_t frame_call_target(uintptr_t pc);
