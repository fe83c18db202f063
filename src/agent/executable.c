#include "agent/executable.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/arch.h"
#include "agent/elf_classes.h"
#include "agent/environment.h"
#include "base/fixed_text.h"
#include "base/sys.h"

enum {
    HEAD_SIZE = 256,      // as much of a script's first line as the kernel reads
    MAX_INTERPRETERS = 5, // as deep as the kernel follows
    MAX_SEGMENTS = 32,
    MAX_DYNAMIC_ENTRIES = 4096,
    MAX_HASH_CHAIN = 256,
    MAX_IMPORTS = 16384,
};

static const char *const sanitizer_libraries[] = {
    "libasan.so",       "libtsan.so",       "liblsan.so", "libhwasan.so",
    "libclang_rt.asan", "libclang_rt.tsan", NULL};
// A runtime that is linked in exports one of these.
static const char *const sanitizer_symbols[] = {"__asan_init", "__tsan_init",
                                                "__msan_init", "__hwasan_init",
                                                "__lsan_init", "__interceptor_pthread_create",
                                                NULL};

struct elf_file {
    int fd;
    bool is_wide;
    size_t segment_count;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint64_t strings, symbols, hash_table; // file offsets
    char *runtime;
};

static int check_runnable(const char *path)
{
    struct stat status = {0};
    int error = -sys_stat(AT_FDCWD, path, &status, 0);
    if (error)
        return error;
    return S_ISREG(status.st_mode) ? (int)-SYS(SYS_faccessat, AT_FDCWD, path, X_OK) : EACCES;
}

int executable_search(const char *name, const char *search_path, char *path)
{
    const char *directory = search_path ? search_path : "/bin:/usr/bin";
    int result = ENOENT;
    for (bool is_path = strchr(name, '/') || !*name;; directory++) {
        size_t length = is_path ? 0 : strcspn(directory, ":");
        struct fixed_text text = fixed_text_in(path, PATH_MAX);
        fixed_text_append(&text, directory, length);
        fixed_text_add(&text, length ? "/" : "");
        fixed_text_add(&text, name);
        int error = text.overflowed ? ENAMETOOLONG : check_runnable(path);
        if (!error || is_path)
            return error;
        if (error == EACCES && SYS(SYS_faccessat, AT_FDCWD, path, F_OK) == 0)
            result = EACCES;
        directory += length;
        if (!*directory)
            return result;
    }
}

static bool is_glibc_loader(const char *path)
{
    return strstr(path, "ld-linux") || strstr(path, "ld-lsb") || strstr(path, "/ld.so") ||
           strstr(path, "/ld-2.") || strstr(path, "/ld64.so");
}

static bool option_has_value(const char *option)
{
    static const char *const options[] = {
        "--argv0",         "--audit",        "--glibc-hwcaps-mask", "--glibc-hwcaps-prepend",
        "--inhibit-rpath", "--library-path", "--preload",           NULL};
    for (const char *const *known = options; *known; known++)
        if (strcmp(option, *known) == 0)
            return true;
    return false;
}

const char *executable_behind_loader(const char *path, char *const *arguments)
{
    const char *name = strrchr(path, '/');
    if (!is_glibc_loader(name ? name : path) || !arguments || !*arguments)
        return path;
    for (arguments++; *arguments && strncmp(*arguments, "--", 2) == 0; arguments++)
        if (strcmp(*arguments, "--list") == 0 || (option_has_value(*arguments) && !*++arguments))
            return path;
    // The loader looks for a bare name among the libraries.
    return *arguments && strchr(*arguments, '/') ? *arguments : path;
}

// What cannot be read is zeros.
static void read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
    memset(buffer, 0, size);
    sys_read_at(fd, buffer, size, offset);
}

static void read_string(int fd, uint64_t offset, char *buffer, size_t size)
{
    read_at(fd, offset, buffer, size);
    buffer[size - 1] = '\0';
}

static uint32_t read_word(int fd, uint64_t offset)
{
    uint32_t word;
    read_at(fd, offset, &word, sizeof word);
    return word;
}

static uint64_t file_offset(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    }
    return 0;
}

static bool names_sanitizer(const char *libraries)
{
    for (const char *const *name = sanitizer_libraries; libraries && *name; name++)
        if (strstr(libraries, *name))
            return true;
    return false;
}

// Only its name and its binding.
static Elf64_Sym read_symbol(const struct elf_file *file, uint64_t index)
{
    union {
        Elf64_Sym wide;
        Elf32_Sym narrow;
    } symbol;
    size_t size = file->is_wide ? sizeof symbol.wide : sizeof symbol.narrow;
    read_at(file->fd, file->symbols + index * size, &symbol, sizeof symbol);
    return file->is_wide ? symbol.wide : (Elf64_Sym){symbol.narrow.st_name, symbol.narrow.st_info};
}

static bool exports(const struct elf_file *file, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } table;
    read_at(file->fd, file->hash_table, &table, sizeof table);
    if (!file->hash_table || !table.buckets)
        return false;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    uint64_t buckets =
        file->hash_table + sizeof table + table.filter_words * (uint64_t)(file->is_wide ? 8 : 4);
    uint64_t index = read_word(file->fd, buckets + hash % table.buckets * UINT64_C(4));
    for (int i = 0; index >= table.first_symbol && index && i < MAX_HASH_CHAIN; i++, index++) {
        uint32_t link =
            read_word(file->fd, buckets + (table.buckets + index - table.first_symbol) * 4);
        if ((link | 1) == (hash | 1)) {
            char found[64];
            read_string(file->fd, file->strings + read_symbol(file, index).st_name, found,
                        sizeof found);
            if (strcmp(found, name) == 0)
                return true;
        }
        if (link & 1)
            break;
    }
    return false;
}

// GCC's static runtimes export none of those, but import weak hooks. Imports precede the symbols
// that the hash table holds.
static bool imports_sanitizer_hook(const struct elf_file *file)
{
    static const char prefix[] = "__sanitizer_";
    uint32_t imports = file->hash_table ? read_word(file->fd, file->hash_table + 4) : 0;
    for (uint64_t index = 1; index < imports && index < MAX_IMPORTS; index++) {
        Elf64_Sym symbol = read_symbol(file, index);
        char name[sizeof prefix];
        if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK)
            continue;
        read_string(file->fd, file->strings + symbol.st_name, name, sizeof name);
        if (strcmp(name, prefix) == 0)
            return true;
    }
    return false;
}

// Calls `test` on the entries of the dynamic section until it gives true.
static bool any_dynamic_entry(struct elf_file *file, const Elf64_Phdr *dynamic,
                              bool (*test)(struct elf_file *, const Elf64_Dyn *))
{
    enum {
        BATCH = 32
    };
    union {
        Elf64_Dyn wide[BATCH];
        Elf32_Dyn narrow[BATCH];
    } entries;
    size_t size = file->is_wide ? sizeof *entries.wide : sizeof *entries.narrow;
    for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
        if (i % BATCH == 0)
            read_at(file->fd, dynamic->p_offset + i * size, &entries, sizeof entries);
        const Elf32_Dyn *narrow = &entries.narrow[i % BATCH];
        Elf64_Dyn entry = file->is_wide ? entries.wide[i % BATCH]
                                        : (Elf64_Dyn){narrow->d_tag, {narrow->d_un.d_val}};
        if (entry.d_tag == DT_NULL)
            break;
        if (test(file, &entry))
            return true;
    }
    return false;
}

static bool note_table(struct elf_file *file, const Elf64_Dyn *entry)
{
    if (entry->d_tag == DT_STRTAB)
        file->strings = file_offset(file, entry->d_un.d_ptr);
    else if (entry->d_tag == DT_SYMTAB)
        file->symbols = file_offset(file, entry->d_un.d_ptr);
    else if (entry->d_tag == DT_GNU_HASH)
        file->hash_table = file_offset(file, entry->d_un.d_ptr);
    return false;
}

static bool needs_sanitizer(struct elf_file *file, const Elf64_Dyn *entry)
{
    char name[EXECUTABLE_MAX_RUNTIME];
    if (entry->d_tag == DT_PREINIT_ARRAY) // few other programs have one
        return imports_sanitizer_hook(file);
    if (entry->d_tag != DT_NEEDED)
        return false;
    read_string(file->fd, file->strings + entry->d_un.d_val, name, sizeof name);
    if (!names_sanitizer(name))
        return false;
    memcpy(file->runtime, name, sizeof name);
    return true;
}

static bool has_sanitizer(struct elf_file *file, const Elf64_Phdr *dynamic)
{
    any_dynamic_entry(file, dynamic, note_table);
    if (any_dynamic_entry(file, dynamic, needs_sanitizer))
        return true;
    for (const char *const *name = sanitizer_symbols; *name; name++)
        if (exports(file, *name))
            return true;
    return false;
}

// A note would be quicker to find, but reproducible builds leave it out.
static bool has_go_sections(int fd, const Elf64_Ehdr *header)
{
    static const char wanted[] = ".go.buildinfo";
    union {
        Elf64_Shdr wide;
        Elf32_Shdr narrow;
    } both;
    char names[4 * HEAD_SIZE];
    read_at(fd, header->e_shoff + (uint64_t)header->e_shstrndx * header->e_shentsize, &both,
            sizeof both);
    Elf64_Shdr table =
        header->e_ident[EI_CLASS] == ELFCLASS64
            ? both.wide
            : (Elf64_Shdr){.sh_offset = both.narrow.sh_offset, .sh_size = both.narrow.sh_size};
    read_string(fd, table.sh_offset, names, sizeof names);
    size_t size = header->e_shoff ? MIN(table.sh_size, sizeof names) : 0;
    for (size_t at = 0; at < size; at += strlen(names + at) + 1)
        if (strcmp(names + at, wanted) == 0)
            return true;
    return false;
}

static enum unmeasured_reason classify_program(int fd, const Elf64_Ehdr *header, char *runtime)
{
    if (has_go_sections(fd, header))
        return UNMEASURED_GO;
    struct elf_file file = {fd, header->e_ident[EI_CLASS] == ELFCLASS64, .runtime = runtime};
    file.segment_count = header->e_phnum < MAX_SEGMENTS ? header->e_phnum : MAX_SEGMENTS;
    read_at(fd, header->e_phoff, file.segments, file.segment_count * sizeof *file.segments);
    for (size_t i = file.segment_count; !file.is_wide && i--;)
        file.segments[i] = elf_widen_segment((const Elf32_Phdr *)(void *)file.segments + i);

    enum unmeasured_reason reason = UNMEASURED_STATIC;
    const Elf64_Phdr *dynamic = NULL;
    for (size_t i = 0; i < file.segment_count; i++) {
        const Elf64_Phdr *segment = &file.segments[i];
        if (segment->p_type == PT_DYNAMIC)
            dynamic = segment;
        if (segment->p_type == PT_INTERP) {
            char loader[2 * HEAD_SIZE];
            read_string(fd, segment->p_offset, loader, sizeof loader);
            reason = is_glibc_loader(loader) ? UNMEASURED_NOT : UNMEASURED_MUSL;
        }
    }
    return !reason && dynamic && has_sanitizer(&file, dynamic) ? UNMEASURED_SANITIZER : reason;
}

static enum unmeasured_reason classify_elf(int fd, struct executable_needs *needs)
{
    Elf64_Ehdr header;
    read_at(fd, 0, &header, sizeof header);
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        header = elf_widen_header(&header);
    bool is_twin = header.e_ident[EI_CLASS] != ELF_OWN_CLASS;
    if (header.e_machine != (is_twin ? ARCH_TWIN_MACHINE : ARCH_ELF_MACHINE) || !header.e_machine ||
        header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (header.e_machine == EM_MIPS && header.e_flags & EF_MIPS_ABI2))
        return UNMEASURED_FOREIGN;
    enum unmeasured_reason reason = classify_program(fd, &header, needs->runtime);
    needs->twin_agent = is_twin;
    return reason && is_twin ? UNMEASURED_FOREIGN
                             : reason; // the external sampler has one word size
}

// The loader of such a program ignores the preload, which its children would then inherit.
static bool gains_privilege(const char *path, const struct stat *status)
{
    return (status->st_mode & S_ISUID && status->st_uid != sys_getuid()) ||
           (status->st_mode & S_ISGID && status->st_gid != sys_getgid()) ||
           (SYS(SYS_getxattr, path, "security.capability", NULL, 0) > 0 && sys_getuid() != 0);
}

static enum unmeasured_reason classify_file(const char *path, struct executable_needs *needs)
{
    char head[HEAD_SIZE];
    for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
        struct stat status = {0};
        if (sys_stat(AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode))
            break;
        bool privileged = gains_privilege(path, &status);
        int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
        if (fd < 0)
            return privileged ? UNMEASURED_SET_ID : UNMEASURED_UNREADABLE;
        read_string(fd, 0, head, sizeof head);
        bool is_elf = memcmp(head, ELFMAG, SELFMAG) == 0;
        enum unmeasured_reason reason =
            is_elf && !privileged ? classify_elf(fd, needs) : UNMEASURED_SET_ID;
        sys_close(fd);
        if (is_elf)
            return reason;
        if (head[0] != '#' || head[1] != '!') {
            if (sizeof(void *) == 8)
                break;
            strcpy(head, "#!/bin/sh"); // which execvp falls back on, and is likely to be 64-bit
        }
        char *interpreter = head + 2 + strspn(head + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return UNMEASURED_NOT;
}

enum unmeasured_reason executable_classify(const char *path, char *const *environment,
                                           struct executable_needs *needs)
{
    *needs->runtime = '\0';
    needs->twin_agent = false;
    enum unmeasured_reason reason = classify_file(path, needs);
    if (reason || !names_sanitizer(environment_find(environment, "LD_PRELOAD")))
        return reason;
    return needs->twin_agent ? UNMEASURED_FOREIGN : UNMEASURED_SANITIZER;
}
