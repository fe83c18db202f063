// Stands in for the x86 files in a build that has no Zydis.
#include "binary/instruction_set.h"

#define WHY "is x86 code, which a Sonde that was built without libzydis-dev cannot decode"

const struct instruction_set set_x86_64 = {"x86-64", WHY, .word_size = 8, .alignment = 1};
const struct instruction_set set_i386 = {"i386", WHY, .word_size = 4, .alignment = 1};
