// The agent works with ELF's 64-bit structures, whatever it reads. Signal-safe.
#pragma once

#include <elf.h>
#include <string.h>

#define ELF_OWN_CLASS (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32)

// The result may take the place of its argument.
static inline Elf64_Phdr elf_widen_segment(const void *bytes)
{
    Elf32_Phdr narrow;
    memcpy(&narrow, bytes, sizeof narrow);
    return (Elf64_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                        narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
}

static inline Elf64_Ehdr elf_widen_header(const void *bytes)
{
    Elf32_Ehdr narrow;
    memcpy(&narrow, bytes, sizeof narrow);
    Elf64_Ehdr header = {.e_machine = narrow.e_machine,
                         .e_phoff = narrow.e_phoff,
                         .e_shoff = narrow.e_shoff,
                         .e_flags = narrow.e_flags,
                         .e_phnum = narrow.e_phnum,
                         .e_shentsize = narrow.e_shentsize,
                         .e_shstrndx = narrow.e_shstrndx};
    memcpy(header.e_ident, narrow.e_ident, sizeof header.e_ident);
    return header;
}
