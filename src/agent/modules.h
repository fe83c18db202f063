// The modules that samples have met, each written to the recording when first met. Signal-safe;
// call with all signals blocked.
//
// A library that is loaded in another's place looks just like it to the loader's interfaces. So a
// module that can be unloaded is checked again once in every sample that meets it.
#pragma once

#include "agent/settings.h"
#include "unwind/code_module.h"

enum {
    MODULE_MEMO_SIZE = 16
};

// One thread's recent modules. Zero is empty.
struct module_memo {
    struct module *modules[MODULE_MEMO_SIZE];
    uint32_t count;
    uint32_t checked; // a bit for each; clear it before each sample
};

// `settings` must outlive the process. False if there is no memory.
bool modules_init(const struct settings *settings);
// NULL if no ELF object has code at this run-time address. The result lives for ever.
const struct code_module *modules_find(struct module_memo *memo, uint64_t address);
// Whether a space is that of the C library, the loader or the vDSO.
bool modules_is_system(uint64_t space);
// In the child of a fork, whose file must name the modules again.
void modules_after_fork(void);
