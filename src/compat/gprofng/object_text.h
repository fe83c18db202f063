// What gprofng's "display src" shows of a binary that has not run.
#pragma once

#include "compat/gprofng/commands.h"

// The study has one experiment, whose shown profile is an inspection. "all" is every source file.
order_action object_list_functions, object_show_source, object_show_code;
