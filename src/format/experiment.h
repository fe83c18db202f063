// An experiment's directory. For the commands; the agent does not use this.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vector.h"

struct file_list {
    VECTOR(char *) paths;
};

// Whether `directory` has the marker, of any version.
bool experiment_exists(const char *directory);
// Fails unless `directory` is an experiment that this version can read.
struct error *experiment_check(const char *directory);
// The error for data of a later version than this one.
struct error *experiment_too_new(const char *directory, unsigned long version);
// Makes an existing directory an experiment. Returns 0 or an error number.
int experiment_mark(const char *directory);
// Adds its data files, sorted.
struct error *experiment_list_data(const char *directory, struct file_list *files);
// The most recent one in the current directory, which the caller frees, or NULL.
char *experiment_find_newest(void);
void file_list_drop(struct file_list *files);
// Tells `experiment_await_data` that this process has data still to write, until it closes the
// descriptor that it gets.
int experiment_hold_data(const char *directory);
// Waits for those on this host, but for no longer than `patience` nanoseconds.
void experiment_await_data(const char *directory, uint64_t patience);
