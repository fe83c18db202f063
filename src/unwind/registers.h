// The registers of the processor that Sonde is built for. Signal-safe.
//
// Each port numbers them as DWARF does, and defines:
// - REGISTER_SP, REGISTER_FP, REGISTER_PC (in a rule, the return address), REGISTER_COUNT, and
//   REGISTER_LINK, in which a call leaves its return address, or else REGISTER_PC again;
// - `preserved_registers`, which a recipe restores: the return address, fp, and any others that a
//   caller's rules commonly need;
// - `register_of_column`, which gives REGISTER_COUNT for one that does not matter to a walk;
// - `code_address_of`, which clears what a code address holds beside its place, and
//   `return_address_of`, which clears only a signature;
// - RETURN_GAP, the distance from a return address back into its call.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WORD_SIZE = sizeof(void *),
    PRESERVED_PC = 0,
    PRESERVED_FP
};

#if defined(__x86_64__)
#include "unwind/registers_x86_64.h"
#elif defined(__aarch64__)
#include "unwind/registers_aarch64.h"
#elif defined(__i386__)
#include "unwind/registers_i386.h"
#elif defined(__arm__)
#include "unwind/registers_arm.h"
#elif defined(__mips__)
#include "unwind/registers_mips.h"
#elif defined(__powerpc64__)
#include "unwind/registers_ppc64.h"
#endif

#define HAS_LINK_REGISTER (REGISTER_LINK != REGISTER_PC)
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; // a bit for each
};
