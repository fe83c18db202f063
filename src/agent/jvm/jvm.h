// Java's frames and the names of its threads, in a process that runs HotSpot.
// The agent calls nothing in the JVM, and writes only one of its flags.
#pragma once

#include <stdatomic.h>

#include "agent/stack.h"

struct thread;

// What the agent keeps of a thread. Zero is a thread that the JVM does not know.
struct jvm_thread {
    _Atomic uintptr_t record; // the JVM's own
    _Atomic uint64_t name;    // a hash of the last Java name that was written
    const char *job;          // the label of all that it does, or NULL
};

extern _Atomic bool jvm_is_running;

// Looks for a JVM among the loaded objects, whenever there may be a new one.
void jvm_note_load(void);
// Before a thread is created. The JVM's first ones tell how far it has started.
void jvm_note_new_thread(const void *routine);

// These are signal-safe, and need all signals blocked.

// As `stack_capture`, once the JVM is running.
bool jvm_capture(struct stack *stack, const struct registers *registers);
// Records the Java name of any thread, if it has changed.
void jvm_write_name(struct thread *thread);
void jvm_after_fork(void);
