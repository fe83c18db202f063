// What the running kernel is known to do, where trying cannot tell.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Earlier kernels deliver perf's SIGTRAP differently, and some kill a thread that blocks it.
bool kernel_has_safe_sigtrap(void);
// Earlier kernels may send it from an interrupt, which would end the call that caused the event.
bool kernel_defers_sigtrap(void);
// Whether the sample of an inherited event can hold its thread's own count.
bool kernel_samples_inherited_counts(void);
// Earlier kernels send a CPU timer's signal from the tick, which can interrupt a system call.
bool kernel_has_safe_cpu_timers(void);
// A number from /proc/self/status, such as "TracerPid"; 0 if it is not there.
uint64_t kernel_status_number(const char *name);
// The scheduler's tick, in nanoseconds.
uint64_t kernel_tick(void);
// A file of one of this process's threads, as a string; `name` starts with a slash.
size_t kernel_read_task_file(pid_t tid, const char *name, char *text, size_t size);
// How long that thread has waited for a processor; 0 if that is not known.
uint64_t kernel_run_delay(pid_t tid);
