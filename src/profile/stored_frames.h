// A module's frames as bytes, for the cache. Only the same build of Sonde can read them back.
#pragma once

#include "base/text.h"
#include "profile/frames.h"

// Stands for that build.
uint64_t stored_frames_version(void);
void stored_frames_write(struct text *bytes, const struct module_frames *found);
// The result's strings point into `bytes`, which must be aligned. False if those make no sense.
bool stored_frames_read(struct module_frames *found, struct cursor bytes, uint32_t module);
