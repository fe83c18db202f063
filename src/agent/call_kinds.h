// How the kernel goes on with each system call after a signal. Signal-safe.
#pragma once

#include "agent/arch.h"

// Whether SA_RESTART decides that: the calls that signal(7) lists, and their kin.
bool call_is_interruptible(long number, long second_argument);
// For a call that the kernel restarts only when no handler runs.
enum arch_sleep call_sleep_kind(long number, long second_argument, long third_argument);
