// The timeline as an OTF2 archive, for Vampir and the like.
#pragma once

#include "profile/profile.h"

// Fails if the library is missing.
struct error *otf2_load(void);
// A `path` that ends in ".otf2" becomes the anchor file, with the archive's other parts beside it.
// Any other becomes a directory, whose anchor is traces.otf2.
struct error *otf2_write(const char *path, bool may_replace, struct profile *profile);
