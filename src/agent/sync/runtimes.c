#include "agent/sync/runtimes.h"

#include "agent/interpose.h"
#include "agent/loader.h"
#include "agent/sync/entries.h"
#include "agent/sync/exports.h"
#include "agent/sync/gomp_table.h"
#include "agent/sync/jumps.h"
#include "base/fixed_text.h"
#include "base/memory.h"

// A copy of what the loader tells of an object. Its `dlpi_phdr` is NULL if there is none.
struct object {
    struct dl_phdr_info info;
    size_t order; // of loading
};

struct search {
    const struct entry *entry; // unless it is NULL, the object must define it
    uint64_t address;
    const char *soname;
    size_t skips; // how many objects to pass over
    struct object found;
};

static bool holds(const struct dl_phdr_info *info, uint64_t address)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (search->found.order++ < search->skips || (search->address && !holds(info, search->address)))
        return false;
    struct exports exports = search->entry ? exports_of(info) : (struct exports){0};
    if (search->entry && (holds(info, (uintptr_t)visit) ||
                          (search->soname && strcmp(exports.soname, search->soname) != 0) ||
                          !exports_find(&exports, search->entry->name, search->entry->version)))
        return false;
    search->found.info =
        (struct dl_phdr_info){info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
    return true;
}

static struct object find(struct search search)
{
    dl_iterate_phdr(visit, &search);
    return search.found;
}

static bool exists(const struct object *object)
{
    return object->info.dlpi_phdr != NULL;
}

static struct object definer_at(const struct entry *entry, uint64_t address)
{
    return address ? find((struct search){.entry = entry, .address = address}) : (struct object){0};
}

static void *function_in(const struct object *object, const char *name, const char *version)
{
    struct exports exports = exports_of(&object->info);
    return exports_find(&exports, name, version);
}

// It has room for one module, which is all that following one call needs.
struct reader {
    struct code_reader interface;
    struct code_module module;
};

static const uint8_t *read_in_memory(const void *info, const Elf64_Phdr *segment)
{
    return (const uint8_t *)(((const struct dl_phdr_info *)info)->dlpi_addr + segment->p_vaddr);
}

static const struct code_module *find_module(struct code_reader *interface, uint64_t address)
{
    struct code_module *module = &((struct reader *)interface)->module;
    struct dl_phdr_info info = find((struct search){.address = address}).info;
    code_module_init(module, info.dlpi_phdr, info.dlpi_phnum, info.dlpi_addr, read_in_memory,
                     &info);
    return module;
}

// None if it is not sure. Any function may have jumped on to another module's, so a section is
// left where it was entered unless the call is direct.
static struct object find_caller(const struct entry *entry, const struct clues *clues)
{
    struct reader reader = {{find_module}};
    uint64_t address =
        clues->body ? clues->body : jumps_callee(&reader.interface, clues->return_address);
    if (entries_at(address))
        return find((struct search){.address = clues->return_address});
    if (!address || entry_leaves(entry))
        return (struct object){0};
    struct object caller = find((struct search){.address = address});
    struct exports imports = exports_of(&caller.info);
    return entry_passes_body(entry) || entry->shape == SHAPE_FORK ||
                   exports_expected_runtime(&imports)
               ? caller
               : (struct object){0};
}

// Binding the call would have made the caller depend on it. Without that it could be unloaded, and
// a worker that binds another of its functions would wait for the loader's lock.
static struct object pinned(struct object runtime)
{
    REAL(dlopen)(runtime.info.dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return runtime;
}

// The loader prefers a runtime that was opened with RTLD_GLOBAL before it bound the caller, and
// else takes the caller's own. What it has bound already tells for sure.
static struct object choose(const struct entry *entry, const struct clues *clues,
                            struct object caller)
{
    struct object chosen;
    struct exports imports = exports_of(&caller.info);
    bool is_lazy = false;
    uint64_t value;
    for (size_t place = 0; exports_next_runtime_slot(&imports, &place, &value);) {
        is_lazy |= holds(&caller.info, value);
        chosen = definer_at(entry, value);
        if (exists(&chosen))
            return chosen;
    }
    const char *soname = exports_expected_runtime(&imports);
    chosen = definer_at(entry, clues->hint);
    if (exists(&chosen) && (!soname || holds(&caller.info, clues->region_body)))
        return chosen;
    chosen = definer_at(entry, (uintptr_t)dlvsym(RTLD_NEXT, entry->name, entry->version));
    if (!exists(&chosen))
        dlerror(); // the program must not see a failure of ours
    else if (is_lazy || chosen.order < caller.order)
        return pinned(chosen);
    return find((struct search){.entry = entry, .soname = soname});
}

static _Noreturn void fail(const struct entry *entry)
{
    char buffer[128];
    struct fixed_text text = fixed_text_in(buffer, sizeof buffer);
    fixed_text_add(&text, "symbol lookup error: undefined symbol: ");
    fixed_text_add(&text, entry->name);
    fixed_text_add(&text, "\n");
    sys_call(SYS_write, STDERR_FILENO, (long)buffer, (long)text.length, 0, 0, 0);
    _exit(127);
}

// What precedes the agent has had its turn.
static struct object find_next(const struct entry *entry)
{
    size_t skips = find((struct search){.address = (uintptr_t)visit}).order;
    struct object next = find((struct search){.entry = entry, .skips = skips});
    if (!exists(&next))
        fail(entry);
    return next;
}

static struct object find_runtime(const struct entry *entry, const struct clues *clues,
                                  bool *follows_hint)
{
    struct object first = find_next(entry);
    struct object second = find((struct search){.entry = entry, .skips = first.order});
    if (!exists(&second) ||
        loader_is_permanent((uintptr_t)function_in(&first, entry->name, entry->version)))
        return first;
    struct object caller = find_caller(entry, clues);
    *follows_hint = !exists(&caller);
    struct object chosen =
        exists(&caller) ? choose(entry, clues, caller) : definer_at(entry, clues->hint);
    // A body that no wrapper has called returns to its runtime.
    struct object returns_to = definer_at(entry, clues->return_address);
    if (exists(&returns_to) && *follows_hint && !entry_leaves(entry))
        return returns_to;
    return exists(&chosen) ? chosen : first;
}

// libgomp's are such if it was built for futexes, which only trying one tells.
static bool has_word_locks(const struct object *runtime, const struct entry *set)
{
    void (*act[LOCK_FAMILY_SIZE])(void *);
    if (!strstr(exports_of(&runtime->info).soname, "libgomp"))
        return false;
    for (size_t i = 0; i < COUNT_OF(act); i++)
        if (!(act[i] = function_in(runtime, set[i].name, set->version)))
            return false;
    _Alignas(max_align_t) int words[32] = {-1, -1}; // room for any other kind of lock
    act[LOCK_INIT](words);
    bool is_word = words[0] == 0;
    act[0](words);
    is_word &= words[0] == 1;
    act[LOCK_UNSET](words);
    is_word &= words[0] == 0 && words[1] == -1;
    act[LOCK_DESTROY](words);
    return is_word;
}

struct callees runtimes_resolve(const struct entry *entry, const struct clues *clues)
{
    bool follows_hint = false;
    struct object runtime = find_runtime(entry, clues, &follows_hint);
    struct callees callees = {
        function_in(&runtime, entry->name, entry->version),
        .runtime = (uintptr_t)exports_of(&runtime.info).symbols, .follows_hint = follows_hint,
        .has_tool_interface = function_in(&runtime, "__kmpc_fork_call", NULL) != NULL};
    if (entry->shape == SHAPE_SET) {
        callees.helper = function_in(&runtime, entry[LOCK_TEST].name, entry->version);
        callees.closer = function_in(&runtime, entry[LOCK_UNSET].name, entry->version);
        callees.lock_is_word = entry->construct == CONSTRUCT_LOCK && !callees.has_tool_interface &&
                               has_word_locks(&runtime, entry);
    } else if (entry->construct == CONSTRUCT_PARALLEL) {
        callees.helper = function_in(&runtime, "omp_get_num_threads", NULL);
    }
    return callees;
}

void *runtimes_function_beside(uint64_t address, const char *name)
{
    struct object runtime = find((struct search){.address = address});
    return function_in(&runtime, name, NULL);
}

void *runtimes_next_function(const char *name)
{
    struct object next = find_next(&(struct entry){name});
    return function_in(&next, name, NULL);
}
