#include "binary/binary.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "binary/bare_code.h"
#include "binary/cuda/cubin.h"
#include "binary/cuda/sass.h"
#include "binary/debug_file.h"
#include "binary/debuginfod.h"
#include "binary/dwarf_names.h"
#include "binary/inlining.h"
#include "binary/names.h"
#include "binary/outlined.h"
#include "binary/plt.h"
#include "binary/symbols.h"
#include "unwind/eh_frame.h"

struct binary {
    const char *path, *name, *problem;
    struct arena *arena;
    struct binary_copies copies;
    struct elf_file file, debug, embedded;
    struct machine_code machine;
    struct symbols symbols;
    struct plt plt;
    struct bare_code bare;
    struct units units;
    struct inlining inlining;
    bool is_fortran, has_plt, has_units, is_twin;
    const struct symbol *last_symbol;
    struct code_name last_name;
};

static const char *open_recorded(struct binary *binary, const char *path,
                                 const struct module_id *id)
{
    int error = elf_file_open(&binary->file, path);
    if (error)
        return error == ENOEXEC || error == EINVAL ? "is no longer a valid ELF file"
               : error == ENOENT
                   ? "is gone"
                   : arena_format(binary->arena, "cannot be read (%s)", strerror(error));
    if (binary->file.id.size == id->size && memcmp(binary->file.id.bytes, id->bytes, id->size) == 0)
        return NULL;
    elf_file_drop(&binary->file);
    return "has changed since the recording";
}

static bool is_larger(const char *path, const char *other)
{
    struct stat first, second;
    return !stat(path, &first) && !stat(other, &second) && first.st_size > second.st_size;
}

static const char *open_original_or_copy(struct binary *binary, const char *path, const char *copy,
                                         const struct module_id *id)
{
    // A hash of the code does not prove that the file at the path has the recorded names, and
    // stripping keeps a build ID.
    if (copy && (id->from_content || is_larger(copy, path)) && !open_recorded(binary, copy, id))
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

static const char *demangle(struct binary *binary, const char *symbol, size_t length,
                            const char *suffix)
{
    SCOPED_FREE char *name = name_demangle(symbol, length, binary->is_fortran);
    return arena_format(binary->arena, "%s%s", name, suffix);
}

// The function that a clone was made of; the clone itself if that is gone.
static const struct symbol *find_origin(struct binary *binary, const struct symbol *clone,
                                        size_t length)
{
    // A clone is always private to its file, though its origin need not be.
    const struct symbol *origin =
        symbols_named(&binary->symbols, clone->name, length, clone->scope);
    if (!origin)
        origin = symbols_named(&binary->symbols, clone->name, length, 0);
    return origin ? origin : clone;
}

static uint64_t distinction_of(const struct symbol *symbol, size_t length, bool is_clone)
{
    if (name_is_unique(symbol->name))
        return 0;
    // C++ has several symbols for one constructor, which must stay one function.
    size_t start =
        string_starts_with(symbol->name, "_Z") ? name_source_length(symbol->name, length) : 0;
    // `strip -g` takes the names of source files away, and then only addresses tell statics apart.
    uint64_t scope =
        !symbol->scope && symbol->binding == STB_LOCAL && !is_clone ? symbol->start : symbol->scope;
    return XXH3_64bits(symbol->name + start, length - start) + scope;
}

// With DWARF, Fortran's main program has the name in its source, and a lambda of Clang's its line.
static const char *name_plain_function(struct binary *binary, const struct symbol *symbol,
                                       size_t length)
{
    const char *name = demangle(binary, symbol->name, length, "");
    SCOPED_FREE char *better = NULL;
    if (strcmp(name, "MAIN__") == 0) {
        const struct scope *scope = binary_scope(binary, symbol->start);
        while (scope && scope->parent)
            scope = scope->parent;
        Dwarf_Die program = scope ? scope->entry : (Dwarf_Die){0};
        better = scope ? dwarf_names_function(&program, true) : NULL;
    } else if (strstr(name, "$_") && strstr(name, "::operator()")) {
        better = name_lambda_by_line(name, binary_entry_line(binary, symbol->start).line);
    }
    return better ? arena_string(binary->arena, better) : name;
}

// The body of an OpenMP construct is named after the function that holds it, and its own line.
static const char *name_function(struct binary *binary, const struct symbol *symbol, size_t length)
{
    length = name_source_length(symbol->name, length);
    size_t holder_length;
    if (!name_is_outlined(symbol->name, length, &holder_length))
        return name_plain_function(binary, symbol, length);
    uint32_t line = binary_entry_line(binary, symbol->start).line;
    SCOPED_FREE char *suffix =
        line ? string_format(" [omp:%" PRIu32 "]", line) : string_copy(" [omp]");
    if (holder_length)
        return demangle(binary, symbol->name, holder_length, suffix);
    const struct symbol *holder = outlined_holder(&binary->symbols, &binary->file.code, symbol);
    bool is_clone;
    return demangle(binary, holder->name, name_origin_length(holder->name, &is_clone), suffix);
}

static struct code_name name_symbol(struct binary *binary, const struct symbol *symbol)
{
    if (symbol == binary->last_symbol)
        return binary->last_name;
    binary->last_symbol = symbol;
    bool is_clone, is_orphan = false;
    size_t length = name_origin_length(symbol->name, &is_clone);
    if (is_clone) {
        symbol = find_origin(binary, symbol, length);
        length = name_origin_length(symbol->name, &is_orphan);
    }
    return binary->last_name = (struct code_name){
               .function = name_function(binary, symbol, length),
               .unit = symbol->unit ? arena_string(binary->arena, string_base_name(symbol->unit))
                                    : NULL,
               .distinction = distinction_of(symbol, length, is_orphan),
               .entry = symbol->start,
               .is_clone = is_clone};
}

static struct code_name name_stub(struct binary *binary, const struct plt_stub *stub)
{
    const char *target = stub->target;
    if (stub->resolver) {
        uint64_t start = 0, end = 0;
        const struct symbol *label;
        const struct symbol *resolver =
            symbols_find(&binary->symbols, stub->resolver, &start, &end, &label);
        target = resolver ? resolver->name : NULL;
    }
    return (struct code_name){
        .function =
            target && *target ? demangle(binary, target, strcspn(target, "@"), "@plt") : "<plt>",
        .entry = stub->start};
}

static void narrow_to_section(const struct elf_file *file, uint64_t address, uint64_t *start,
                              uint64_t *end)
{
    for (uint32_t i = 0; i < file->code.segment_count; i++)
        if (address - file->code.segments[i].link_start < file->code.segments[i].size)
            *start = MAX(*start, file->code.segments[i].link_start);
    struct cursor rest = code_module_code(&file->code, address);
    *end = MIN(*end, address + cursor_left(&rest));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(file, section, SHT_PROGBITS, &header));) {
        if (header.sh_flags & SHF_EXECINSTR && address - header.sh_addr < header.sh_size) {
            *start = MAX(*start, header.sh_addr);
            *end = MIN(*end, header.sh_addr + header.sh_size);
        }
    }
}

// In many kernels' vDSOs each exported function only jumps to its nameless body.
static const struct symbol *find_vdso_alias(struct binary *binary, uint64_t body)
{
    uint64_t target;
    if (strcmp(binary->name, BINARY_VDSO_NAME) == 0)
        VECTOR_EACH(symbol, &binary->symbols.list)
            if (bare_code_is_jump(&binary->machine, symbol->start, &target) && target == body)
                return symbol;
    return NULL;
}

static const struct plt *plt_of(struct binary *binary)
{
    if (!binary->has_plt)
        plt_read(&binary->plt, &binary->machine);
    binary->has_plt = true;
    return &binary->plt;
}

// What holds an address. At most one of the two is set.
struct holder {
    const struct symbol *symbol;
    const struct plt_stub *stub;
    struct piece piece;
};

static struct holder find_code(struct binary *binary, uint64_t address)
{
    const struct code_module *code = &binary->file.code;
    uint64_t start = 0, end = UINT64_MAX;
    const struct symbol *label,
        *symbol = symbols_find(&binary->symbols, address, &start, &end, &label);
    // Some linkers name their stubs "sin$plt".
    const struct instruction_set *set = binary->machine.set;
    const struct plt_stub *stub = !symbol || strchr(symbol->name, '$') || set->has_stubs_in_text
                                      ? plt_find(plt_of(binary), address)
                                      : NULL;
    if (stub)
        return (struct holder){.stub = stub, .piece = {stub->start, stub->start + stub->size}};
    if (symbol)
        return (struct holder){symbol, .piece = {symbol->start, symbol->start + symbol->size}};

    uint64_t entry_start, entry_end;
    bool has_entry = eh_frame_extent(code, address, &entry_start, &entry_end);
    start = MAX(start, entry_start);
    end = MIN(end, entry_end);
    if (has_entry && set->has_stubs_in_text) { // one entry may cover them all
        struct piece gap = {start, end};
        plt_narrow(&binary->plt, address, &gap);
        start = gap.start;
        end = gap.end;
    }
    if (!binary->file.elf) {
        start = label ? label->start : address;
    } else if (code_module_code(code, address).failed) { // as when data was decoded as a call
        start = end = address;
    } else if (!has_entry) {
        narrow_to_section(&binary->file, address, &start, &end);
        struct piece stretch = {start, end};
        bool is_one = set->narrow && set->narrow(&binary->machine, address, &stretch);
        plt_narrow(&binary->plt, address, &stretch);
        start = stretch.start;
        end = stretch.end;
        // Where the symbols are complete, a label is followed by nothing but its own code.
        if (!is_one && (!label || label->start != start || !binary->symbols.complete))
            bare_code_function(&binary->bare, &binary->machine, address, &start, &end);
    }
    symbol = label && label->start == start ? label : find_vdso_alias(binary, start);
    return (struct holder){symbol, .piece = {start, end}};
}

struct code_name binary_name(struct binary *binary, uint64_t address)
{
    struct holder holder = find_code(binary, address);
    if (holder.stub || holder.symbol)
        return holder.stub ? name_stub(binary, holder.stub) : name_symbol(binary, holder.symbol);
    return (struct code_name){
        .function = arena_format(binary->arena, "%s+0x%" PRIx64, binary->name, holder.piece.start),
        .entry = holder.piece.start};
}

const struct code_module *binary_code(const struct binary *binary)
{
    return &binary->file.code;
}

static void keep_first(struct piece *first, uint64_t start, uint64_t size, uint64_t after)
{
    if (size && start + size > after && (!first->end || start < first->start))
        *first = (struct piece){start, start + size};
}

struct piece binary_next_section(const struct binary *binary, uint64_t address)
{
    const struct elf_file *file = &binary->file;
    struct piece first = {0};
    GElf_Shdr header;
    Elf_Scn *section = elf_file_next_section(file, NULL, SHT_PROGBITS, &header);
    // Without sections, the segments have to do.
    for (uint32_t i = 0; !section && i < file->code.segment_count; i++)
        if (file->code.segments[i].executable)
            keep_first(&first, file->code.segments[i].link_start, file->code.segments[i].size,
                       address);
    for (; section; section = elf_file_next_section(file, section, SHT_PROGBITS, &header)) {
        struct cursor rest = code_module_code(&file->code, header.sh_addr);
        if (header.sh_flags & SHF_EXECINSTR)
            keep_first(&first, header.sh_addr, MIN(header.sh_size, cursor_left(&rest)), address);
    }
    return first;
}

struct machine_code *binary_machine(struct binary *binary)
{
    return &binary->machine;
}

bool binary_is_decodable(const struct binary *binary)
{
    return binary->machine.set->decode;
}

bool binary_symbol_piece(const struct binary *binary, size_t index, struct piece *piece)
{
    if (index >= binary->symbols.list.count)
        return false;
    const struct symbol *symbol = &binary->symbols.list.items[index];
    *piece = (struct piece){symbol->start, symbol->start + symbol->size};
    return true;
}

struct piece binary_piece(struct binary *binary, uint64_t address)
{
    return find_code(binary, address).piece;
}

// "f" for "f.cold", and the reverse. The cold part is always private to its file.
static const struct symbol *find_other_part(struct binary *binary, const struct symbol *symbol,
                                            bool *is_cold)
{
    const char *suffix = strstr(symbol->name, ".cold");
    *is_cold = suffix != NULL;
    if (suffix)
        return find_origin(binary, symbol, (size_t)(suffix - symbol->name));
    const struct symbol *part = symbols_cold_part(&binary->symbols, symbol);
    return part ? part : symbol;
}

size_t binary_pieces(struct binary *binary, uint64_t address,
                     struct piece pieces[BINARY_MAX_PIECES], uint64_t *entry)
{
    struct holder holder = find_code(binary, address);
    bool is_cold = false;
    const struct symbol *other =
        holder.symbol ? find_other_part(binary, holder.symbol, &is_cold) : NULL;
    pieces[0] = holder.piece;
    *entry = is_cold ? other->start : holder.piece.start;
    if (other == holder.symbol || !other->size)
        return 1;
    bool is_later = other->start > holder.piece.start;
    pieces[!is_later] = holder.piece;
    pieces[is_later] = (struct piece){other->start, other->start + other->size};
    return 2;
}

const char *binary_callee_symbol(struct binary *binary, uint64_t target, bool is_slot)
{
    if (is_slot)
        return plt_slot_symbol(plt_of(binary), target);
    struct holder holder = find_code(binary, target);
    return holder.stub ? holder.stub->target : holder.symbol ? holder.symbol->name : NULL;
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
