// `sonde view`, for a front end.
#pragma once

#include "cli/command.h"

// `place` ends the address, and says where the page starts: "" or the like of "#thread=1".
struct error *view_command_run(const struct invocation *call, const char *place);
