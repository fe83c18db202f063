// Spells mnemonics as compilers and objdump do. Zydis does not: its AT&T style drops sizes, and
// its fsubp is their fsubrp.
#pragma once

#include "binary/disassembly.h"
#include "binary/operands_x86_64.h"

// Adds the prefixes and the mnemonic. Gives the number of operands that are left to be written.
size_t mnemonic_add(struct text *out, const struct whole_instruction *instruction,
                    enum syntax syntax);
