#include "agent/loader.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "agent/elf_classes.h"
#include "agent/interpose.h"
#include "agent/recording.h"
#include "agent/sync/sync.h"
#include "base/descriptors.h"
#include "base/hash.h"
#include "unwind/code_module.h"

enum {
    MAX_PERMANENT = 1024,
    MAX_HEADERS = 256
};

// glibc's struct dl_find_object, which older headers lack.
struct found_object {
    unsigned long long flags;
    void *map_start, *map_end;
    struct link_map *link_map;
    unsigned long long rest[16];
};

static struct permanent {
    uint64_t start, end, bias;
    const ElfW(Phdr) * headers;
    size_t header_count;
    const char *name;
} permanent[MAX_PERMANENT];
static size_t permanent_count;

static int (*find_object)(void *address, struct found_object *result); // from glibc 2.35 on
static _Atomic uint64_t generation;
static _Atomic uint64_t no_search_before;

static int note_permanent(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    struct permanent object = {.start = UINT64_MAX,
                               .bias = info->dlpi_addr,
                               .headers = info->dlpi_phdr,
                               .header_count = info->dlpi_phnum,
                               .name = info->dlpi_name};
    for (size_t i = 0; i < object.header_count; i++) {
        const ElfW(Phdr) *header = &object.headers[i];
        if (header->p_type == PT_LOAD) {
            object.start = MIN(object.start, object.bias + header->p_vaddr);
            if (header->p_flags & PF_X)
                object.end = MAX(object.end, object.bias + header->p_vaddr + header->p_memsz);
        }
    }
    permanent[permanent_count++] = object;
    return permanent_count == MAX_PERMANENT;
}

void loader_init(void)
{
    dl_iterate_phdr(note_permanent, NULL);
    find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
}

static const struct permanent *find_permanent(uint64_t address)
{
    for (size_t i = 0; i < permanent_count; i++)
        if (address >= permanent[i].start && address < permanent[i].end)
            return &permanent[i];
    return NULL;
}

bool loader_is_permanent(uint64_t address)
{
    return find_permanent(address) != NULL;
}

static bool ask_loader(uint64_t address, struct found_object *found)
{
    return find_object && find_object((void *)(uintptr_t)address, found) == 0;
}

uint64_t loader_object_start(uint64_t address)
{
    struct found_object found;
    return ask_loader(address, &found) ? (uintptr_t)found.map_start : 0;
}

uint64_t loader_object_name(uint64_t address)
{
    struct found_object found;
    const char *name = ask_loader(address, &found) ? found.link_map->l_name : NULL;
    return name ? XXH64(name, strlen(name), 0) : 0;
}

bool loader_may_know(uint64_t address)
{
    return find_permanent(address) || loader_object_start(address) ||
           recording_now() >= no_search_before;
}

static bool is_elf(const ElfW(Ehdr) * elf, size_t max_headers)
{
    return memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 && elf->e_ident[EI_CLASS] == ELF_OWN_CLASS &&
           elf->e_phnum <= max_headers;
}

// `headers` may be the object's own copy.
static void take_headers(struct loaded_object *object, const void *headers, size_t count)
{
    bool are_wide = ELF_OWN_CLASS == ELFCLASS64;
    object->headers = are_wide ? headers : object->copied_headers;
    object->header_count = are_wide ? count : MIN(count, LOADER_MAX_COPIED_HEADERS);
    for (size_t i = object->header_count; !are_wide && i--;)
        object->copied_headers[i] = elf_widen_segment((const Elf32_Phdr *)headers + i);
}

static const Elf64_Phdr *first_of_type(const struct loaded_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->header_count; i++)
        if (object->headers[i].p_type == type)
            return &object->headers[i];
    return NULL;
}

// The usual layout, whose first segment starts with the file's headers.
static bool find_mapped_headers(struct loaded_object *object)
{
    const ElfW(Ehdr) *elf = (const void *)(uintptr_t)object->start;
    if (!elf || !sys_range_is_readable(object->start, sizeof *elf) || !is_elf(elf, MAX_HEADERS) ||
        !sys_range_is_readable(object->start + elf->e_phoff, elf->e_phnum * sizeof(ElfW(Phdr))))
        return false;
    take_headers(object, (const char *)elf + elf->e_phoff, elf->e_phnum);
    const Elf64_Phdr *first = first_of_type(object, PT_LOAD);
    if (!first)
        return false;
    object->bias = object->start - (first->p_vaddr - first->p_offset);
    return true;
}

static void copy_headers(void *argument)
{
    struct loaded_object *object = argument;
    int fd = mappings_open_file(&object->mapping);
    if (fd < 0)
        return;
    ElfW(Ehdr) elf = {0};
    sys_read_at(fd, &elf, sizeof elf, 0);
    long size = elf.e_phnum * (long)sizeof(ElfW(Phdr));
    if (is_elf(&elf, LOADER_MAX_COPIED_HEADERS) &&
        sys_read_at(fd, object->copied_headers, size, elf.e_phoff) == size)
        take_headers(object, object->copied_headers, elf.e_phnum);
    sys_close(fd);
}

static bool find_bias_by_mapping(struct loaded_object *object)
{
    const struct mapping *mapping = &object->mapping;
    for (size_t i = 0; i < object->header_count; i++)
        if (code_module_bias(&object->headers[i], mapping->start, mapping->end - mapping->start,
                             mapping->offset, &object->bias))
            return true;
    return false;
}

// A linker script can leave the headers out of every segment, and patchelf moves them.
static bool find_headers_in_file(struct loaded_object *object, const struct link_map *link)
{
    object->headers = object->copied_headers;
    object->header_count = 0;
    descriptors_isolate(copy_headers, object);
    const Elf64_Phdr *first = first_of_type(object, PT_LOAD);
    if (link)
        object->bias = link->l_addr;
    if (!first || (!link && !find_bias_by_mapping(object)))
        return false;
    if (!link)
        object->start = (object->bias + first->p_vaddr) & -(uint64_t)sys_page_size();
    return true;
}

// Headers of something else would send the unwinder into memory that is not mapped.
static bool agrees_with_loader(const struct loaded_object *object, const struct link_map *link)
{
    const Elf64_Phdr *dynamic = first_of_type(object, PT_DYNAMIC);
    return !link || (object->bias == link->l_addr && dynamic &&
                     object->bias + dynamic->p_vaddr == (uintptr_t)link->l_ld);
}

// For a process that cannot read /proc.
static void name_as_the_loader_does(struct loaded_object *object, const char *name)
{
    struct fixed_text path = fixed_text_in(object->mapping.path, PATH_MAX);
    const char *program = (const char *)getauxval(AT_EXECFN);
    fixed_text_add(&path, *name || !program ? name : program);
}

bool loader_describe(uint64_t address, struct loaded_object *object)
{
    uint64_t began = recording_now();
    // The mappings give the file's real, absolute path; the loader may only know a link.
    bool mapped = mappings_find_code(address, &object->mapping);
    const struct permanent *known = find_permanent(address);
    struct found_object found;
    object->permanent = known != NULL;
    object->known_to_loader = ask_loader(address, &found);
    if (known) {
        take_headers(object, known->headers, known->header_count);
        object->bias = known->bias;
        object->start = known->start;
        if (!mapped)
            name_as_the_loader_does(object, known->name);
        return true;
    }
    if (object->known_to_loader && !mapped)
        name_as_the_loader_does(object, found.link_map->l_name);
    object->start = object->known_to_loader ? (uintptr_t)found.map_start
                    : mapped                ? object->mapping.file_start
                                            : 0;
    const struct link_map *link = object->known_to_loader ? found.link_map : NULL;
    if (find_mapped_headers(object) && agrees_with_loader(object, link))
        return true;
    // Where the loader could tell of it and does not, the file may be mapped in any way at all.
    if ((link || (mapped && !find_object)) && find_headers_in_file(object, link) &&
        agrees_with_loader(object, link))
        return true;
    // Keeps searches in vain to a small share of the time, or to a tiny one where the loader
    // tells of every ordinary library.
    uint64_t now = recording_now();
    no_search_before = now + (now - began) * (find_object ? 1000 : 50);
    return false;
}

uint64_t loader_generation(void)
{
    return generation;
}

EXPORT int dlclose(void *handle)
{
    int result = REAL(dlclose)(handle);
    generation++;
    sync_note_unload();
    return result;
}
