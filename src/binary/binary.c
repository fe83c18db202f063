#include "binary/binary.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "binary/binary_state.h"
#include "binary/cuda/cubin.h"
#include "binary/cuda/sass.h"
#include "binary/debug_file.h"
#include "binary/debuginfod.h"

static const char *open_recorded(struct binary *binary, const char *path,
                                 const struct module_id *id)
{
    int error = elf_file_open(&binary->file, path);
    if (error)
        return error == ENOEXEC || error == EINVAL ? "is no longer a valid ELF file"
               : error == ENOENT
                   ? "is gone"
                   : arena_format(binary->arena, "cannot be read (%s)", strerror(error));
    if (module_id_equal(&binary->file.id, id))
        return NULL;
    elf_file_drop(&binary->file);
    return "has changed since the recording";
}

static const char *open_original_or_copy(struct binary *binary, const char *path, const char *copy,
                                         const struct module_id *id)
{
    // A hash of the code does not prove that the file at the path has the recorded names, and
    // stripping keeps a build ID.
    if (copy && (id->from_content || files_is_smaller(path, copy)) &&
        !open_recorded(binary, copy, id))
        return NULL;
    const char *fault = open_recorded(binary, path, id);
    return fault && copy && !open_recorded(binary, copy, id) ? NULL : fault;
}

struct binary *binary_open(const char *path, struct binary_copies copies, const char *name,
                           const struct module_id *id, struct arena *arena)
{
    struct binary *binary = NEW(struct binary);
    binary->path = path;
    binary->name = name;
    binary->arena = arena;
    binary->copies = copies;
    const char *fault = open_original_or_copy(binary, path, copies.code, id);
    binary->file.original = path;
    if (!elf_file_has_section(&binary->file, ".debug_line") &&
        !elf_file_has_section(&binary->file, ".zdebug_line"))
        debug_file_find(&binary->debug, &binary->file, path, copies.debug, id);
    bool named = symbols_add(&binary->symbols, &binary->debug) ||
                 symbols_add(&binary->symbols, &binary->file);
    if (!binary->symbols.complete)
        debug_file_open_embedded(&binary->embedded, &binary->file);
    named |= binary->embedded.elf && symbols_add(&binary->symbols, &binary->embedded);
    symbols_finish(&binary->symbols);
    binary->machine = machine_code_open(instruction_set_of(&binary->file), &binary->file,
                                        binary->debug.elf ? &binary->debug : &binary->file);
    if (fault && !named)
        binary->problem = arena_format(
            arena,
            "%s %s, so its code is shown as addresses; put the recorded file back, or record again",
            path, fault);
    else if (!binary->debug.elf && elf_file_is_damaged(&binary->file))
        binary->problem = arena_format(arena,
                                       "%s has damaged section headers, so names and lines may be "
                                       "missing; use an intact build",
                                       path);
    else if (!named)
        binary->problem = arena_format(arena,
                                       "%s has no readable symbol table, so its code is shown as "
                                       "addresses; use an intact build",
                                       path);
    binary->is_fortran = binary->symbols.saw_fortran ||
                         elf_file_needs(&binary->file, "libgfortran") ||
                         elf_file_needs(&binary->file, "libifcore");
    return binary;
}

struct binary *binary_open_cubin(const char *path, struct binary_copies copies, const char *name,
                                 const struct cubin *cubin, struct arena *arena)
{
    struct binary *binary = NEW(struct binary);
    struct open_cubin opened;
    const char *fault = cubin_open(&opened, cubin);
    *binary = (struct binary){.path = path,
                              .name = name,
                              .arena = arena,
                              .copies = copies,
                              .file = opened.linked,
                              .debug = opened.debug};
    binary->file.path = string_copy(path);
    binary->debug.path = string_copy(path);
    symbols_add(&binary->symbols, &binary->file);
    symbols_finish(&binary->symbols);
    binary->machine = machine_code_open(&set_sass, &binary->file, &binary->file);
    sass_attach(&binary->machine, opened.original);
    if (fault)
        binary->problem =
            arena_format(arena, "%s has damaged GPU code for %s: %s; use an intact build", path,
                         cubin->architecture, fault);
    return binary;
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

uint64_t binary_written(const struct binary *binary, uint64_t recorded)
{
    struct stat status;
    if (!binary->file.path || stat(binary->file.path, &status))
        return 0;
    bool is_copy = strcmp(binary->file.path, binary->path) != 0;
    return MIN(sys_nanoseconds(status.st_mtim), is_copy && recorded ? recorded : UINT64_MAX);
}

char *binary_find_source(const struct binary *binary, const char *recorded)
{
    const struct binary_copies *copies = &binary->copies;
    return copies->find_source ? copies->find_source(copies->profile, copies->module, recorded)
                               : NULL;
}

const char *binary_problem(const struct binary *binary)
{
    return binary->problem;
}

const struct code_module *binary_code(const struct binary *binary)
{
    return &binary->file.code;
}

struct machine_code *binary_machine(struct binary *binary)
{
    return &binary->machine;
}

bool binary_is_decodable(const struct binary *binary)
{
    return binary->machine.set->decode;
}

static const struct elf_file *file_with_dwarf(const struct binary *binary)
{
    return binary->debug.elf ? &binary->debug : &binary->file;
}

static struct units *units_of(struct binary *binary)
{
    if (!binary->has_units)
        units_open(&binary->units, file_with_dwarf(binary), NULL, binary->arena);
    binary->has_units = true;
    return &binary->units;
}

uint64_t binary_dwarf_size(const struct binary *binary)
{
    GElf_Shdr header;
    return elf_file_find_section(file_with_dwarf(binary), ".debug_info", &header) ||
                   elf_file_find_section(file_with_dwarf(binary), ".zdebug_info", &header)
               ? header.sh_size
               : 0;
}

uint64_t binary_fingerprint(const struct binary *binary)
{
    return XXH3_64bits_withSeed(
        binary->name, strlen(binary->name),
        hash_pair(elf_file_fingerprint(&binary->file), elf_file_fingerprint(&binary->debug)));
}

void binary_evict_dwarf(const struct binary *binary)
{
    elf_file_evict_dwarf(file_with_dwarf(binary));
    elf_file_evict_dwarf(&binary->units.file.shared_file);
}

bool binary_prepare_twins(struct binary *binary)
{
    if (binary->machine.listing) // which is filled on first use
        return false;
    units_of(binary);
    symbols_prepare(&binary->symbols);
    // For the other class libdw decompresses, and writes to the section headers that twins share.
    return gelf_getclass(file_with_dwarf(binary)->elf) == ELFCLASS64;
}

struct binary *binary_twin(const struct binary *original, struct arena *arena)
{
    struct binary *twin = NEW(struct binary);
    *twin = (struct binary){.path = original->path,
                            .name = original->name,
                            .arena = arena,
                            .copies = original->copies,
                            .machine = original->machine,
                            .symbols = original->symbols,
                            .is_fortran = original->is_fortran,
                            .has_units = true,
                            .is_twin = true};
    elf_file_borrow(&twin->file, &original->file);
    elf_file_borrow(&twin->debug, &original->debug);
    twin->machine.file = &twin->file;
    units_open(&twin->units, file_with_dwarf(twin), &original->units, arena);
    return twin;
}

void binary_hear_twin(struct binary *binary, const struct binary *twin)
{
    if (twin->machine.problem)
        binary->machine.problem = twin->machine.problem;
    binary->units.file.is_damaged |= twin->units.file.is_damaged;
    binary->inlining.scopes.is_damaged |= twin->inlining.scopes.is_damaged;
    binary->inlining.scopes.lacks_split_unit |= twin->inlining.scopes.lacks_split_unit;
}

struct binary_files binary_files(struct binary *binary)
{
    const struct dwarf_file *dwarf = &units_of(binary)->file;
    return (struct binary_files){binary->file.path, binary->debug.path, dwarf->shared_file.path,
                                 dwarf->shared_id, dwarf->has_split_units};
}

struct source_line binary_line(struct binary *binary, uint64_t address)
{
    return line_table_find(units_of(binary), address, false);
}

struct source_line binary_entry_line(struct binary *binary, uint64_t entry)
{
    return line_table_find(units_of(binary), entry, true);
}

const struct inlined_call *binary_inlined_call(struct binary *binary, uint64_t address)
{
    return inlining_find(&binary->inlining, units_of(binary), address, binary->is_fortran);
}

const struct scope *binary_scope(struct binary *binary, uint64_t address)
{
    return scopes_find(&binary->inlining.scopes, units_of(binary), address);
}

struct units *binary_units(struct binary *binary)
{
    return units_of(binary);
}

bool binary_inlined_name(struct binary *binary, uint64_t address, struct code_name *name)
{
    return inlining_name_compiled(&binary->inlining, units_of(binary), address, binary->is_fortran,
                                  name);
}

struct source_line binary_call_line(struct binary *binary, const struct inlined_call *call)
{
    return inlining_call_line(units_of(binary), call);
}

struct source_line binary_callee_line(struct binary *binary, const struct inlined_call *call)
{
    return inlining_callee_line(units_of(binary), call);
}

const char *binary_any_problem(const struct binary *binary)
{
    if (binary->problem)
        return binary->problem;
    if (binary->machine.problem && binary->file.elf)
        return arena_format(binary->arena, "%s %s", binary->path, binary->machine.problem);
    const struct dwarf_file *dwarf = &binary->units.file;
    const char *fault =
        dwarf->is_damaged || binary->inlining.scopes.is_damaged
            ? "has damaged DWARF, so lines and inlined functions may be missing; use an intact "
              "build"
        : dwarf->shared && !dwarf->shared->dwarf
            ? "needs the file that dwz made for it, so names of inlined functions are missing; "
              "install the whole debug package"
        : dwarf->has_supplement
            ? "was made by 'dwz -5', so its inlined functions cannot be shown; run dwz without -5"
        : binary->inlining.scopes.lacks_split_unit
            ? "needs its .dwo files to show inlined functions; put back those of this build"
        : !dwarf->dwarf && binary->has_units && binary->file.path && !binary->machine.listing &&
                debuginfod_lacks_library()
            ? "has no debug information, and DEBUGINFOD_URLS cannot be used; install libdebuginfod"
            : NULL;
    return fault ? arena_format(binary->arena, "%s %s", file_with_dwarf(binary)->path, fault)
                 : NULL;
}

void binary_close(struct binary *binary)
{
    inlining_drop(&binary->inlining);
    units_drop(&binary->units);
    bare_code_drop(&binary->bare);
    plt_drop(&binary->plt);
    if (!binary->is_twin) {
        symbols_drop(&binary->symbols);
        machine_code_drop(&binary->machine);
    }
    elf_file_drop(&binary->embedded);
    elf_file_drop(&binary->debug);
    elf_file_drop(&binary->file);
    free(binary);
}
