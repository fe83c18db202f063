// The kernel's frames, and the system calls in which threads block. They are one module for all
// hosts and boots, in which functions are known by their names.
#pragma once

#include "profile/profile.h"

// Both give the number that its sites have. The survey adds all, so that every part of an analysis
// can give them the same.
uint32_t kernel_add_boot(struct profile *profile, struct bytes boot_id);
uint32_t kernel_number_boot(struct profile *profile, uint64_t key);
// The site of a FRAME_KERNEL or FRAME_SYSTEM_CALL of that image.
uint32_t kernel_site(struct profile *profile, const struct record_image *image, uint64_t space,
                     uint64_t address);
// That of a named frame, by the hash of its names.
uint32_t kernel_named_site(struct profile *profile, uint64_t hash);
void kernel_add_symbol(struct profile *profile, const struct record_kernel_symbol *record);
// Gives the kernel's sites their functions. One whose name is not known keeps NONE.
void kernel_name_sites(struct profile *profile);
// Writes the running kernel's names for the profile's frames into its one experiment.
void kernel_keep_symbols(const struct profile *profile);

static inline bool kernel_has_site(const struct profile *profile, const struct site *site)
{
    return site->module != NONE && site->module == profile->kernel.module;
}
