// The script ./op_scope_ui, which runs one installation's op_scope on certain experiments.
#pragma once

#include "format/experiment.h"

#define OP_SCRIPT "op_scope_ui"

// Fails if there is a file of that name which op_scope_runner did not write.
struct error *op_script_check(void);
// The paths are full ones. The script also keeps the present OP_SCOPE_DISLOC and
// OP_SCOPE_EXE_DISLOC, as defaults.
struct error *op_script_write(const struct file_list *experiments);
