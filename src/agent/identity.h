// What tells one host and one process from every other. Signal-safe.
#pragma once

#include <sys/utsname.h>

#include "agent/settings.h"

enum {
    IDENTITY_MAX_COMMAND = 2048
};

// Zero at first; it may be used again.
struct host {
    struct utsname names;
    char boot_id[64];
};

// An image record with the present time and all that the caller's neighbours have in common.
// Its strings lie in the two arguments.
struct record_image identity_of_host(struct host *host, const struct settings *settings);
// The `clock_key` of the caller.
uint64_t identity_clock(void);
void identity_set_rank(struct record_image *image, struct rank rank);
// With the PID, this tells a process from every other; an exec does not change it. 0 if unknown.
uint64_t identity_start_ticks(const char *stat_path);
