// Finds a binary's separate debug file, in an experiment, where GDB looks, or on a server.
#pragma once

#include "binary/elf_file.h"

// `binary` is the file at `path`, and is closed if that is gone or changed. Leaves `debug` closed
// if there is none, or none that belongs to this very build. `copy` may be NULL.
void debug_file_find(struct elf_file *debug, const struct elf_file *binary, const char *path,
                     const char *copy, const struct module_id *id);
// The same for the file into which dwz moved what several debug files have in common.
void debug_file_find_shared(struct elf_file *shared, struct module_id *id,
                            const struct elf_file *debug);
// The same for MiniDebugInfo: the symbols that stripping took, compressed inside the binary.
void debug_file_open_embedded(struct elf_file *embedded, const struct elf_file *binary);
