// Runs NVIDIA's disassembler, the only source of what a GPU's instructions mean.
#pragma once

#include "base/cursor.h"
#include "base/text.h"

// Adds its listing of a cubin's code. Gives NULL, or the cause and the remedy of a failure, which
// the caller frees. Any thread may call it.
char *nvdisasm_run(struct cursor cubin, struct text *listing);
