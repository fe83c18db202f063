#include "agent/mpi/slots.h"

#include "agent/arch.h"
#include "agent/loader.h"
#include "base/sys.h"

const Elf64_Phdr *slots_find_segment(const struct dl_phdr_info *object, uint32_t type,
                                     uint64_t address)
{
    for (const Elf64_Phdr *each = object->dlpi_phdr; each < object->dlpi_phdr + object->dlpi_phnum;
         each++)
        if (each->p_type == type && address - (object->dlpi_addr + each->p_vaddr) < each->p_memsz)
            return each;
    return NULL;
}

void slots_overwrite(const struct dl_phdr_info *object, uint64_t address, uint64_t value)
{
    const uint64_t page_mask = -(uint64_t)sys_page_size();
    const Elf64_Phdr *segment = slots_find_segment(object, PT_LOAD, address);
    const Elf64_Phdr *relro = slots_find_segment(object, PT_GNU_RELRO, address);
    if (!segment || segment->p_flags & PF_X || address % sizeof value)
        return;
    bool is_protected =
        !(segment->p_flags & PF_W) ||
        (relro && address < ((object->dlpi_addr + relro->p_vaddr + relro->p_memsz) & page_mask));
    if (is_protected &&
        SYS(SYS_mprotect, address & page_mask, sys_page_size(), PROT_READ | PROT_WRITE))
        return;
    __atomic_store_n((uint64_t *)address, value, __ATOMIC_RELAXED);
    if (is_protected)
        SYS(SYS_mprotect, address & page_mask, sys_page_size(), PROT_READ);
}

struct search {
    const char *name;
    uint64_t bound; // what the slot holds
    struct definition first, holder;
    size_t count;
    bool first_is_function;
};

static int try_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct exports exports = exports_of(object);
    const Elf64_Sym *symbol = exports_find_symbol(&exports, search->name, NULL);
    if (!symbol)
        return 0;
    bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    if (!search->count++) {
        search->first = (struct definition){exports.bias + symbol->st_value, exports.bias};
        search->first_is_function = is_function;
    }
    // Not by the symbol's value, which may have been changed since.
    if (is_function && slots_find_segment(object, PT_LOAD, search->bound))
        search->holder = (struct definition){search->bound, exports.bias};
    return 0;
}

struct definition slots_find_first(const char *name)
{
    struct search search = {name};
    dl_iterate_phdr(try_object, &search);
    return search.first;
}

struct definition slots_resolve(const struct dl_phdr_info *object, const Elf64_Rela *slot,
                                const char *name)
{
    struct search search = {name};
    __builtin_memcpy(&search.bound, (const void *)(object->dlpi_addr + slot->r_offset),
                     sizeof search.bound);
    dl_iterate_phdr(try_object, &search);
    if (ELF64_R_TYPE(slot->r_info) != ARCH_JUMP_SLOT ||
        !slots_find_segment(object, PT_LOAD, search.bound))
        return search.holder;
    // It is bound at the first call. An object that was opened later has a scope of its own.
    bool is_certain = search.count == 1 || (loader_is_permanent(search.bound) &&
                                            loader_is_permanent(search.first.address));
    return is_certain && search.first_is_function ? search.first : (struct definition){0};
}
