// A whole source file with its metrics, and with its instructions between the lines.
#pragma once

#include "compat/gprofng/file_code.h"

// The sheet has no rows but <Total>. Where it has no metrics, neither does the listing.
struct error *annotated_print(struct sheet *sheet, struct file_code *code, bool with_instructions);
