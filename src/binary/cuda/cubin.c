#include "binary/cuda/cubin.h"

#include <sys/param.h>

#include "binary/cuda/line_inlining.h"
#include "binary/object_file.h"

bool cubin_describe(const struct elf_file *file, struct fatbin_entry *entry)
{
    enum {
        FIRST_NEW_ABI = 8 // which moved the architecture up by a byte
    };
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || header.e_machine != EM_CUDA)
        return false;
    unsigned shift = header.e_ident[EI_ABIVERSION] >= FIRST_NEW_ABI ? 8 : 0;
    *entry = (struct fatbin_entry){.stored = cursor_over(file->mapping.bytes, file->mapping.size),
                                   .size = file->mapping.size,
                                   .architecture = header.e_flags >> shift & 0xff,
                                   .kind = FATBIN_CUBIN};
    return true;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

// A device function that is not inlined is copied to the end of each kernel that calls it, under
// the name "$KERNEL$FUNCTION". The kernel's size includes it. The device linker's copies are
// named "FUNCTION$1".
static void part_functions(const struct elf_file *linked)
{
    struct start {
        uint64_t address;
    };
    GElf_Shdr header;
    if (!elf_file_next_section(linked, NULL, SHT_SYMTAB, &header))
        return;
    // The image is our own, and the linker has put each section inside it.
    Elf64_Sym *symbols = (Elf64_Sym *)(linked->mapping.bytes + header.sh_offset);
    const Elf64_Sym *end = symbols + header.sh_size / sizeof *symbols;
    VECTOR(struct start) starts = {0};
    for (Elf64_Sym *symbol = symbols; symbol < end; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        VECTOR_ADD(&starts)->address = symbol->st_value;
        char *name = elf_strptr(linked->elf, header.sh_link, symbol->st_name);
        char *mark = name ? strrchr(name, '$') : NULL;
        if (mark && mark != name && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")]) {
            *mark = 0;
            mark = strrchr(name, '$');
        }
        if (mark && *name == '$' && mark[1])
            symbol->st_name += (Elf64_Word)(mark + 1 - name);
    }
    VECTOR_SORT(&starts, by_number);
    for (Elf64_Sym *symbol = symbols; symbol < end; symbol++) {
        size_t next = VECTOR_RANK(&starts, address, symbol->st_value);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && next < starts.count)
            symbol->st_size = MIN(symbol->st_size, starts.items[next].address - symbol->st_value);
    }
    VECTOR_FREE(&starts);
}

static const char *open_original(struct elf_file *original, const struct fatbin_entry *entry)
{
    struct mapped_file image;
    const char *fault = fatbin_expand(entry, &image);
    if (fault)
        return fault;
    struct fatbin_entry described;
    if (elf_file_open_mapping(original, image) || !cubin_describe(original, &described))
        return "an entry is no cubin";
    if (gelf_getclass(original->elf) != ELFCLASS64 ||
        original->mapping.bytes[EI_DATA] != ELFDATA2LSB)
        return "a cubin is not of 64 bits";
    return elf_file_is_damaged(original)
               ? "a cubin's sections are cut short or contradict each other"
               : NULL;
}

const char *cubin_open(struct open_cubin *result, const struct cubin *cubin)
{
    enum {
        KERNEL_ALIGNMENT = 0x1000 // so addresses end in the digits that NVIDIA's tools show
    };
    *result = (struct open_cubin){0};
    const char *fault = open_original(&result->original, &cubin->entry);
    if (!fault &&
        elf_file_open_mapping(&result->linked,
                              object_file_link(&result->original, cubin->base, KERNEL_ALIGNMENT)))
        fault = "a cubin has no sections";
    if (fault) {
        elf_file_drop(&result->original);
        return fault;
    }
    part_functions(&result->linked);
    if (!elf_file_has_section(&result->linked, ".debug_info"))
        line_inlining_describe(&result->debug, &result->linked);
    return NULL;
}
