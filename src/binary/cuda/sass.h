// The instruction set of NVIDIA's GPUs. Its encodings are not published, so it reads nvdisasm's
// text.
#pragma once

#include "binary/instruction_set.h"

// Gives `machine` the cubin that it was linked from, and takes that over. nvdisasm runs when an
// instruction is first asked for.
void sass_attach(struct machine_code *machine, struct elf_file original);
