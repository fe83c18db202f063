// What a launcher tells the processes that it starts, and which programs are launchers.
// Signal-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RANK_LIMIT = 1 << 26 // a higher number is nonsense
};

struct rank {
    const char *variable; // that gave the number; NULL if the process is no rank
    uint32_t number;
    uint32_t size; // of the job; 0 if it is not known
};

struct rank rank_find(char *const *environment);
// Whether a list such as "0,2-5", without spaces, has it.
bool rank_is_listed(const char *list, uint32_t number);
// `name` is a program's, without its directory.
bool rank_is_launcher(const char *name);
// Hydra has a proxy on each host, and they all report to one place, which this finds in a list of
// arguments that a NUL follows. NULL for any other command.
const char *rank_control_port(const char *command, size_t size);
