// The function that a view like `callers` is about.
#pragma once

#include "views/view.h"

// Sets `chosen[f]` for the functions that --function names: those of exactly that name, else of
// that name less its arguments, else of the one name that contains it, as it is or as a
// text report shortens it. "@MODULE" and "@QUALIFIER" after it pick among namesakes. By default,
// the hottest. `sums` has the functions' weights. A series keeps to one subject.
struct error *subject_choose(const struct view_context *context, const struct weights *sums,
                             bool *chosen);
// The same, for a view that has no sums of its own.
struct error *subject_find(const struct view_context *context, bool *chosen);
