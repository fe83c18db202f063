// Reads pprof's protocol buffer: its sample types become metrics, and its labels threads.
#pragma once

#include "import/imported.h"

// The file, without gzip, must outlive the profile. `imported_check` follows.
struct error *pprof_read(struct imported *profile, struct cursor file);
