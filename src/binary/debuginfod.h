// Fetches debug files from the servers in DEBUGINFOD_URLS, through elfutils' client and its cache.
#pragma once

#include "format/module_id.h"

// The path of the file in that cache, which the caller frees; NULL if no server has it.
char *debuginfod_fetch(const struct module_id *id);
// Whether servers are named, but the client library is not installed.
bool debuginfod_lacks_library(void);
