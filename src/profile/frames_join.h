// Puts together what was found apart.
#pragma once

#include "profile/frames.h"

// Makes one result of several of the same module, which it frees. A function that is called in one
// place and inlined in another becomes one function.
struct module_frames frames_join(struct module_frames *parts, size_t count);
// Adds the functions and loops to the profile, and has the frames refer to them there.
void frames_join_profile(struct profile *profile, struct module_frames *found);
