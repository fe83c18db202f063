// Finds a binary's separate debug file, in the places where GDB looks.
#pragma once

#include "binary/elf_file.h"

// `binary` is the file at `path`, and is closed if that is gone or changed. Leaves `debug` closed
// if there is none, or none that belongs to this very build.
void debug_file_find(struct elf_file *debug, const struct elf_file *binary, const char *path,
                     const struct module_id *id);
