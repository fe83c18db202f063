#include "agent/sync/exports.h"

#include <string.h>

#include "agent/arch.h"

#define AFTER(pointer, bytes) ((const void *)((const char *)(pointer) + (bytes)))

static const Elf64_Dyn *find_dynamic(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return NULL;
}

static uint64_t value_of(const Elf64_Dyn *entry, int64_t tag)
{
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

// The loader has relocated some of them.
static const void *pointer_of(const Elf64_Dyn *dynamic, int64_t tag, uint64_t bias)
{
    uint64_t value = value_of(dynamic, tag);
    return (const void *)(value && value < bias ? value + bias : value);
}

struct exports exports_of(const struct dl_phdr_info *object)
{
    const Elf64_Dyn *dynamic = find_dynamic(object);
    uint64_t bias = object->dlpi_addr;
    const char *strings = pointer_of(dynamic, DT_STRTAB, bias);
    return (struct exports){
        bias,
        strings,
        strings ? strings + value_of(dynamic, DT_SONAME) : "",
        strings ? pointer_of(dynamic, DT_SYMTAB, bias) : NULL,
        pointer_of(dynamic, DT_VERSYM, bias),
        pointer_of(dynamic, DT_VERDEF, bias),
        pointer_of(dynamic, DT_VERNEED, bias),
        pointer_of(dynamic, DT_GNU_HASH, bias),
        pointer_of(dynamic, DT_HASH, bias),
        {{pointer_of(dynamic, DT_JMPREL, bias),
          value_of(dynamic, DT_PLTRELSZ) / sizeof(Elf64_Rela)},
         {pointer_of(dynamic, DT_RELA, bias), value_of(dynamic, DT_RELASZ) / sizeof(Elf64_Rela)}}};
}

static bool has_version(const struct exports *exports, uint32_t index, const char *version)
{
    unsigned number = exports->versions ? exports->versions[index] & 0x7fff : VER_NDX_GLOBAL;
    if (!version || number <= VER_NDX_GLOBAL)
        return true;
    for (const Elf64_Verdef *each = exports->definitions; each;
         each = each->vd_next ? AFTER(each, each->vd_next) : NULL) {
        const Elf64_Verdaux *name = AFTER(each, each->vd_aux);
        if (each->vd_ndx == number)
            return strcmp(exports->strings + name->vda_name, version) == 0;
    }
    return false;
}

static const Elf64_Sym *match(const struct exports *exports, uint32_t index, const char *name,
                              const char *version)
{
    const Elf64_Sym *symbol = &exports->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(exports->strings + symbol->st_name, name) == 0 &&
                   has_version(exports, index, version)
               ? symbol
               : NULL;
}

static const Elf64_Sym *find_by_gnu_hash(const struct exports *exports, const char *name,
                                         const char *version)
{
    uint32_t hash = 5381, bucket_count = exports->gnu_hash[0], first = exports->gnu_hash[1];
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    const uint32_t *buckets = exports->gnu_hash + 4 + (size_t)2 * exports->gnu_hash[2];
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && index >= first;
         index++) {
        const Elf64_Sym *found = match(exports, index, name, version);
        if (found || buckets[bucket_count + index - first] & 1)
            return found;
    }
    return NULL;
}

const Elf64_Sym *exports_find_symbol(const struct exports *exports, const char *name,
                                     const char *version)
{
    if (!exports->symbols)
        return NULL;
    if (exports->gnu_hash)
        return find_by_gnu_hash(exports, name, version);
    const Elf64_Sym *found = NULL;
    for (uint32_t index = 1; exports->hash && !found && index < exports->hash[1]; index++)
        found = match(exports, index, name, version);
    return found;
}

void *exports_find(const struct exports *exports, const char *name, const char *version)
{
    const Elf64_Sym *symbol = exports_find_symbol(exports, name, version);
    return symbol ? (void *)(exports->bias + symbol->st_value) : NULL;
}

bool exports_slot_is_address(const Elf64_Rela *slot)
{
    uint64_t type = ELF64_R_TYPE(slot->r_info);
    return (type == ARCH_JUMP_SLOT || type == ARCH_DATA_SLOT || type == ARCH_ADDRESS_SLOT) &&
           !slot->r_addend;
}

const char *exports_expected_runtime(const struct exports *exports)
{
    for (const Elf64_Verneed *need = exports->needs; need;
         need = need->vn_next ? AFTER(need, need->vn_next) : NULL) {
        const Elf64_Vernaux *version = AFTER(need, need->vn_aux);
        const char *name = exports->strings + version->vna_name;
        if (strstr(name, "OMP_") || strcmp(name, "VERSION") == 0)
            return exports->strings + need->vn_file;
    }
    return NULL;
}

bool exports_next_runtime_slot(const struct exports *exports, size_t *place, uint64_t *value)
{
    size_t in_first = exports->relocations[0].count;
    while (exports->symbols && *place < in_first + exports->relocations[1].count) {
        size_t index = (*place)++;
        const Elf64_Rela *slot = index < in_first
                                     ? &exports->relocations[0].items[index]
                                     : &exports->relocations[1].items[index - in_first];
        const char *name = exports->strings + exports->symbols[ELF64_R_SYM(slot->r_info)].st_name;
        if (strncmp(name, "omp_", 4) == 0 || strncmp(name, "GOMP_", 5) == 0 ||
            strncmp(name, "__kmpc_", 7) == 0) {
            memcpy(value, (const void *)(exports->bias + slot->r_offset), sizeof *value);
            return true;
        }
    }
    return false;
}
