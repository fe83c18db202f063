// Finds the GPU code in a file that is inspected. Each cubin becomes a module of its own.
#pragma once

#include "profile/profile.h"

// Both keep the file's memory in the profile, where it has such code. The first is for a file that
// is not ELF, and does nothing unless that is a fat binary.
struct error *gpu_modules_add_fatbin(struct profile *profile, const char *path, bool *is_fatbin);
struct error *gpu_modules_add_elf(struct profile *profile, const char *path, struct elf_file *file);
