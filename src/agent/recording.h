// This process image's data file, and the records that belong to no one thread. Signal-safe;
// call with all signals blocked.
#pragma once

#include "agent/settings.h"
#include "format/writer.h"

// Creates the file, in a new image or in the child of a fork. False if it could not.
bool recording_start(const struct settings *settings, bool forked);
// Whether this very process is being recorded. A child of vfork or of a raw clone is not.
bool recording_is_mine(void);
// `descriptors_isolate`, for code that may run in a child of vfork too.
void recording_isolate(void (*work)(void *), void *argument);
struct data_file *recording_file(void);
void recording_write(enum record_kind kind, const void *record);
// Each code is written once.
void recording_notice(enum notice_code code, int error);
// Notes that the image ends, or goes on after all, and brings the file up to date.
void recording_mark_end(enum image_end how);
// Moves a staged file into the experiment, which ends the recording.
void recording_deliver(const struct settings *settings);
// Makes this file's shared records reach the disk, if they do not by themselves.
void recording_flush(void);
// Monotonic nanoseconds.
uint64_t recording_now(void);
// Makes that take a system call, since the quick way is about to be forbidden.
void recording_avoid_cycle_counter(void);
// The name by which the program was started, and the file that it runs, without directories.
const char *recording_program_name(void);
const char *recording_executable_name(void);
