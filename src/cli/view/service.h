// Serves a workspace to a browser until a signal ends that.
#pragma once

#include "cli/view/workspace.h"

// Takes any free port for 0. It is claimed before the experiments are loaded, which takes longer.
// `place` is added to the address.
struct error *service_run(struct workspace *workspace, unsigned port, bool opens_browser,
                          const char *place);
