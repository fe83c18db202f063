// The data of the one-file form: a thinned tree and timeline, and the answers to the questions
// that its page cannot work out from those.
#pragma once

#include "cli/view/workspace.h"

// Adds JSON to `out`.
struct error *bundle_add(struct text *out, struct workspace *workspace);
