// Finds the function, the line, the inlined calls and the loops of each site.
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

// Bits. Each costs time, so a view asks only for what it shows. All need the first, but
// NAMING_KERNEL alone names just the kernel.
enum naming {
    NAMING_NONE,
    NAMING_FUNCTIONS = 1,
    NAMING_LINES = 2,
    NAMING_INLINED = 4,
    NAMING_LOOPS = 8,
    NAMING_ARITHMETIC = 16,
    // From here on they do not concern a module's search.
    NAMING_KERNEL = 32, // without it the kernel's frames are charged to the code that entered it
    NAMING_CONSTRUCTS = 64,   // keeps the frames that link a region's or a task's body
    NAMING_CALLS = 128,       // keeps OpenMP's trace
    NAMING_REPLAY = 256,      // goes through MPI's; this and the next need no names
    NAMING_INSTANTS = 512,    // keeps each sample; a replay then finds the waits
    NAMING_TIMELINE = 1024,   // keeps them for an export, which makes its own replay
    NAMING_TAPE = 2048,       // lets the costs be cut to any period later
    NAMING_DIRECTIVES = 4096, // finds constructs' lines in the source, as those two of OpenMP's do
    NAMING_QUICKLY = 8192,    // does without a replay and instants, where a summary could serve
};

// Call it once. Reads only the modules that have samples, in parallel. Adds a warning for each
// that cannot be named.
void profile_name_sites(struct profile *profile, unsigned naming);
