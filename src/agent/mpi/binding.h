// Finds an MPI library among the loaded objects, and leads their calls of it to our entries by
// changing what the loader has linked. The agent exports no name of MPI's, so a program that looks
// for one finds just what it would without Sonde.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// At the start and whenever objects have been loaded and relocated, but before they run.
void binding_update(void);
// Before the first call. False if the library needs an adapter, and that does not work.
bool binding_adapt(void);
// Whether this address is the library's own.
bool binding_is_library(uint64_t address);
