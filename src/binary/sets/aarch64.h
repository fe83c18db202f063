// What AArch64's instructions compute, read from their encodings.
#pragma once

#include "binary/arithmetic.h"

struct effort aarch64_effort(uint32_t word);
// The mnemonic of an arithmetic instruction of SVE, or the kind of any other of SVE's; else NULL.
const char *aarch64_sve_name(uint32_t word);
