#include "agent/modules.h"

#include <link.h>
#include <sys/auxv.h>

#include "agent/loader.h"
#include "agent/recording.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "format/kept.h"

enum {
    MAX_MODULES = 4096,
    PATHS_SIZE = 1 << 20
};

struct module {
    struct code_module code;
    _Atomic bool loaded;
    bool permanent, known_to_loader, is_system;
    uint32_t flags;
    uint64_t first_address;
    uint64_t opened_as;          // its `loader_object_name`
    _Atomic uint64_t generation; // the loader's, when this was last seen to be loaded
    struct module_id id;
    const char *path;
};

// Entries are only added, and published by `count`, so readers need no lock.
static struct table {
    _Atomic size_t count;
    size_t paths_used;
    struct module modules[MAX_MODULES];
    char paths[PATHS_SIZE];
} * table;
static struct lock lock;
static const char *experiment;
static uint64_t launchers_view;
static enum keep_policy keep_policy;

bool modules_init(const struct settings *settings)
{
    experiment = settings->experiment;
    launchers_view = settings->file_system_view;
    keep_policy = (enum keep_policy)settings->keep;
    table = sys_map_zeroed(sizeof *table);
    return table != NULL;
}

static bool covers(const struct code_module *code, uint64_t address)
{
    return address - code->start < code->size;
}

static bool has_its_build_id(const struct module *module)
{
    uint64_t note = (uintptr_t)module->id.note;
    bool surely_mapped = module->known_to_loader &&
                         note + module->id.size - module->first_address <= sys_page_size();
    return (surely_mapped || sys_range_is_readable(note, module->id.size)) &&
           memcmp(module->id.note, module->id.bytes, module->id.size) == 0;
}

static bool is_still_there(const struct module *module, uint64_t address)
{
    if (module->permanent)
        return true;
    if (!module->loaded ||
        (module->known_to_loader && loader_object_start(address) != module->first_address))
        return false;
    if (module->id.from_content) // too slow to compute in every sample
        return module->generation == loader_generation() &&
               (module->known_to_loader || sys_page_is_readable(module->first_address));
    return has_its_build_id(module);
}

static struct module *find_known(uint64_t address)
{
    for (size_t i = table->count; i--;) {
        struct module *module = &table->modules[i];
        if (!covers(&module->code, address) || !module->loaded)
            continue;
        if (is_still_there(module, address))
            return module;
        module->loaded = false;
    }
    return NULL;
}

static void write_module(const struct module *module)
{
    struct record_module record = {.space = module->code.space,
                                   .flags = module->flags,
                                   .path = bytes_of(module->path),
                                   .id = {(const char *)module->id.bytes, module->id.size},
                                   .bias = module->code.bias,
                                   .start = module->code.start,
                                   .end = module->code.start + module->code.size};
    recording_write(RECORD_MODULE, &record);
}

struct keeping {
    const struct module *module;
    const struct mapping *mapping;
    pid_t copier;
};

static void keep_vdso(void *argument)
{
    const struct module *module = ((const struct keeping *)argument)->module;
    const ElfW(Ehdr) *elf = (const void *)(uintptr_t)module->first_address;
    kept_add_bytes(&(struct kept_module){experiment, &module->id, NULL}, elf,
                   elf->e_shoff + (size_t)elf->e_shnum * elf->e_shentsize, DEFFILEMODE);
}

static void keep_file(void *argument)
{
    struct keeping *keeping = argument;
    const struct module *module = keeping->module;
    keeping->copier = sys_gettid();
    int fd = mappings_open_file(keeping->mapping);
    if (fd < 0)
        return;
    kept_add_file(&(struct kept_module){experiment, &module->id, string_base_name(module->path)},
                  fd);
    sys_close(fd);
}

// A large copy takes longer than many periods. On the sampled thread's own clocks that time would
// be taken for the program's, or be paid for with seconds of skipped samples.
static void keep_file_in_helper(struct keeping *keeping)
{
    enum {
        MAX_WAITS = 1000
    };
    descriptors_count_threads(1);
    descriptors_isolate(keep_file, keeping);
    descriptors_count_threads(-1);
    // The helper lingers for a moment, and unshare and setns refuse a process with two threads.
    for (int i = 0; i < MAX_WAITS && keeping->copier != sys_gettid() &&
                    SYS(SYS_tgkill, sys_getpid(), keeping->copier, 0) == 0;
         i++)
        sys_sleep(20 * NS_PER_US);
}

// The vDSO is no file, and a report may run under another kernel. Nor does a report see the files
// of another mount namespace, which the program can enter at any time.
static void keep_if_needed(const struct module *module, const struct mapping *mapping)
{
    struct keeping keeping = {.module = module, .mapping = mapping};
    if (module->flags & MODULE_VDSO)
        descriptors_isolate(keep_vdso, &keeping);
    else if (!(module->flags & MODULE_AGENT) &&
             (kept_is_wanted(keep_policy, module->path) ||
              kept_file_system_view() != launchers_view) &&
             !kept_exists(
                 &(struct kept_module){experiment, &module->id, string_base_name(module->path)}))
        keep_file_in_helper(&keeping);
}

static const uint8_t *read_in_memory(const void *context, const Elf64_Phdr *segment)
{
    const struct loaded_object *object = context;
    uint64_t start = object->bias + segment->p_vaddr;
    // An object that the loader has not finished, or did not map, may be incomplete.
    bool mapped =
        object->permanent || object->known_to_loader ||
        (sys_page_is_readable(start) && sys_page_is_readable(start + segment->p_filesz - 1));
    return mapped && segment->p_flags & PF_R ? (const uint8_t *)(uintptr_t)start : NULL;
}

static uint32_t flags_of(const struct module *module)
{
    return (covers(&module->code, getauxval(AT_ENTRY)) ? MODULE_EXECUTABLE : 0) |
           (covers(&module->code, (uintptr_t)modules_find) ? MODULE_AGENT : 0) |
           (module->first_address == getauxval(AT_SYSINFO_EHDR) ? MODULE_VDSO : 0) |
           (module->id.from_content ? MODULE_CONTENT_ID : 0);
}

// A library that comes back to the same place keeps its number, its recipes and its paths.
static struct module *find_earlier_instance(const struct module *found)
{
    for (size_t i = 0; i < table->count; i++) {
        struct module *module = &table->modules[i];
        if (module->code.bias == found->code.bias && module_id_equal(&module->id, &found->id) &&
            module->known_to_loader == found->known_to_loader &&
            strcmp(module->path, found->path) == 0)
            return module;
    }
    return NULL;
}

static struct module *add(const struct module *found, const struct mapping *mapping)
{
    size_t path_size = strlen(found->path) + 1;
    if (table->count == MAX_MODULES || path_size > PATHS_SIZE - table->paths_used) {
        recording_notice(NOTICE_TOO_MANY_MODULES, 0);
        return NULL;
    }
    struct module *module = &table->modules[table->count];
    *module = *found;
    module->code.space = (uint32_t)(FRAME_FIRST_MODULE + table->count);
    module->path = memcpy(table->paths + table->paths_used, found->path, path_size);
    table->paths_used += path_size;
    module->flags = flags_of(module);
    module->is_system = module->flags & MODULE_VDSO ||
                        module->first_address == getauxval(AT_BASE) ||
                        covers(&module->code, (uintptr_t)getauxval) ||
                        string_base_name(module->path) == strstr(module->path, "libpthread");
    keep_if_needed(module, mapping);
    write_module(module);
    table->count++;
    return module;
}

// Spares a program that swaps its plugins all the time a search of its mappings for each.
static struct module *find_returned(uint64_t address)
{
    uint64_t start = loader_object_start(address), name = loader_object_name(address);
    for (size_t i = 0; start && i < table->count; i++) {
        struct module *module = &table->modules[i];
        if (module->known_to_loader && module->first_address == start &&
            module->opened_as == name && covers(&module->code, address) &&
            !module->id.from_content && has_its_build_id(module)) {
            module->loaded = true;
            return module;
        }
    }
    return NULL;
}

static struct module *discover(uint64_t address)
{
    uint64_t generation = loader_generation();
    struct loaded_object object;
    if (!loader_describe(address, &object))
        return NULL;
    struct module found = {.permanent = object.permanent,
                           .known_to_loader = object.known_to_loader,
                           .first_address = object.start,
                           .opened_as = loader_object_name(address),
                           .path = object.mapping.path};
    code_module_init(&found.code, object.headers, object.header_count, object.bias, read_in_memory,
                     &object);
    if (!covers(&found.code, address))
        return NULL;
    module_id_compute(&found.id, object.headers, object.header_count, read_in_memory, &object);
    struct module *module = find_earlier_instance(&found);
    if (module || (module = add(&found, &object.mapping))) {
        module->generation = generation;
        module->loaded = true;
    }
    return module;
}

static struct module *find_or_discover(uint64_t address)
{
    struct module *module = find_known(address);
    if (module || !loader_may_know(address))
        return module;
    lock_acquire(&lock);
    module = find_known(address);
    if (!module)
        module = find_returned(address);
    if (!module)
        module = discover(address);
    lock_release(&lock);
    return module;
}

const struct code_module *modules_find(struct module_memo *memo, uint64_t address)
{
    uint32_t place = 0, filled = memo->count < MODULE_MEMO_SIZE ? memo->count : MODULE_MEMO_SIZE;
    while (place < filled && !covers(&memo->modules[place]->code, address))
        place++;
    if (place == filled ||
        !(memo->checked >> place & 1 || is_still_there(memo->modules[place], address))) {
        struct module *module = find_or_discover(address);
        if (!module)
            return NULL;
        if (place == filled)
            place = memo->count++ % MODULE_MEMO_SIZE;
        memo->modules[place] = module;
    }
    memo->checked |= UINT32_C(1) << place;
    return &memo->modules[place]->code;
}

bool modules_is_system(uint64_t space)
{
    return space >= FRAME_FIRST_MODULE && table->modules[space - FRAME_FIRST_MODULE].is_system;
}

void modules_after_fork(void)
{
    lock = (struct lock){0};
    for (size_t i = 0; i < table->count; i++)
        write_module(&table->modules[i]);
}
