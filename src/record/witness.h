// Tells a signal that was sent to our whole process group, and so has reached the program already,
// from one sent to us alone. Nothing in a signal says which; a second member of the group can.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; // 0 if it could not be started
    int socket;
};

// Call it with all signals blocked.
struct witness witness_start(void);
// Whether it got this signal too. Ask once for each that arrives.
bool witness_also_got(const struct witness *witness, int number);
void witness_drop(struct witness *witness);
