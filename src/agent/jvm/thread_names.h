// Reads a thread's name from its java.lang.Thread, since the kernel has only 15 bytes of it, and
// none at all if another thread has set it. Signal-safe, after `peek_begin`.
#pragma once

#include "base/fixed_text.h"

// Learns the layout of objects from the JVM's first thread, whose name is known.
void thread_names_learn(uintptr_t first_thread);
// Adds it in UTF-8. False if it has none, or a collector is just moving it.
bool thread_names_read(uintptr_t thread, struct fixed_text *name);
