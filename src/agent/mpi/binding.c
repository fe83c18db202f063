#include "agent/mpi/binding.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/agent.h"
#include "agent/interpose.h"
#include "agent/mpi/entries.h"
#include "agent/mpi/slots.h"
#include "agent/recording.h"
#include "agent/thread.h"
#include "base/text.h"

// The loader's lock covers all of these.
static struct exports library; // has no symbols until one is found
static uint64_t library_start, library_size;
static bool is_usable, needs_adapter;
static unsigned long long loads_seen;
static size_t fortran_count;

static void *find_anywhere(void *unused, const char *name)
{
    (void)unused;
    return (void *)slots_find_first(name).address;
}

static void *find_in_library(void *unused, const char *name)
{
    (void)unused;
    return exports_find(&library, name, NULL);
}

static uint64_t fortran_entry(const struct form *form, uint64_t target)
{
    size_t number = 0;
    while (number < fortran_count &&
           (mpi_fortran_targets[number] != target || mpi_fortran_forms[number] != form))
        number++;
    if (!target || number == FORTRAN_ENTRIES)
        return 0;
    mpi_fortran_targets[number] = target;
    mpi_fortran_forms[number] = form;
    fortran_count = MAX(fortran_count, number + 1);
    return mpi_fortran_entry(number);
}

// 0 to leave it alone. Another tool that defines MPI_Send is caught where it calls PMPI_Send.
static uint64_t entry_for(const struct dl_phdr_info *object, const Elf64_Rela *slot,
                          const char *symbol, bool is_in_binding)
{
    bool is_fortran;
    const struct form *form = forms_named(symbol, &is_fortran);
    if (!form || (is_fortran && is_in_binding))
        return 0;
    struct definition meant = slots_resolve(object, slot, symbol);
    if (is_fortran)
        return fortran_entry(form, meant.address);
    return meant.address && meant.bias == library.bias ? mpi_entry_of(form) : 0;
}

static void redirect_imports(const struct dl_phdr_info *object, const struct exports *exports)
{
    bool is_binding =
        exports_find(exports, "pmpi_init_", NULL) || exports_find(exports, "mpi_init_f08_", NULL);
    for (size_t table = 0; table < 2; table++) {
        for (size_t i = 0; i < exports->relocations[table].count; i++) {
            const Elf64_Rela *slot = &exports->relocations[table].items[i];
            const Elf64_Sym *symbol = &exports->symbols[ELF64_R_SYM(slot->r_info)];
            uint64_t entry =
                exports_slot_is_address(slot) && symbol->st_shndx == SHN_UNDEF
                    ? entry_for(object, slot, exports->strings + symbol->st_name, is_binding)
                    : 0;
            if (entry)
                slots_overwrite(object, exports->bias + slot->r_offset, entry);
        }
    }
}

// For languages that find their functions with dlsym.
static void redirect_exports(const struct dl_phdr_info *object)
{
    for (const struct form *form = forms; form < forms + FORMS_MAX; form++) {
        char name[FORM_MAX_NAME];
        if (!form->real)
            continue;
        forms_spell(form, "MPI_", name);
        const Elf64_Sym *symbol = exports_find_symbol(&library, name, NULL);
        if (symbol && library.bias + symbol->st_value == (uintptr_t)form->real)
            slots_overwrite(object, (uintptr_t)&symbol->st_value,
                            mpi_entry_of(form) - library.bias);
    }
}

static void tell_unknown(void *error)
{
    if (recording_is_mine())
        recording_notice(NOTICE_UNKNOWN_MPI, (int)(intptr_t)error);
}

static void adopt(const struct dl_phdr_info *object)
{
    library = exports_of(object);
    const Elf64_Phdr *code =
        slots_find_segment(object, PT_LOAD, (uintptr_t)find_in_library(NULL, "PMPI_Init"));
    library_start = code ? library.bias + code->p_vaddr : 0;
    library_size = code ? code->p_memsz : 0;
    bool is_known = library_recognise(&mpi.abi, library.soname, find_anywhere, NULL);
    needs_adapter = !is_known && *agent_settings()->mpi_adapter;
    is_usable = library_find_functions(&mpi, find_in_library, NULL) && (is_known || needs_adapter);
    if (!is_usable) {
        thread_work_apart(tell_unknown, NULL);
        return;
    }
    forms_bind(find_in_library, NULL);
    redirect_exports(object);
}

// New objects come last in the loader's list.
struct census {
    size_t count, first_new, place;
    size_t libraries;
    bool has_known;
    struct dl_phdr_info latest_library;
};

static int count_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct census *census = argument;
    struct exports exports = exports_of(object);
    census->count++;
    if (exports_find(&exports, "PMPI_Init", NULL) && exports_find(&exports, "PMPI_Send", NULL)) {
        census->libraries++;
        census->has_known |= exports.symbols == library.symbols;
        census->latest_library = *object;
    }
    return 0;
}

static int redirect_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct census *census = argument;
    if (census->place++ < census->first_new)
        return 0;
    struct exports exports = exports_of(object);
    bool is_plugin = strncmp(string_base_name(object->dlpi_name), "mca_", 4) == 0; // Open MPI's
    if (exports.symbols && exports.symbols != library.symbols && !is_plugin)
        redirect_imports(object, &exports);
    return 0;
}

static int update(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    unsigned long long loads = first->dlpi_adds - loads_seen;
    loads_seen = first->dlpi_adds;
    struct census census = {0};
    if (loads)
        dl_iterate_phdr(count_object, &census);
    if (census.libraries > 1 && !needs_adapter) // there is no telling which one an object means
        thread_work_apart(tell_unknown, (void *)ENOTUNIQ);
    if (census.libraries != 1)
        return true;
    census.first_new = census.count - MIN(census.count, loads);
    if (!census.has_known)
        adopt(&census.latest_library);
    if (is_usable)
        dl_iterate_phdr(redirect_object, &census);
    return true;
}

void binding_update(void)
{
    dl_iterate_phdr(update, NULL); // for its lock
}

bool binding_adapt(void)
{
    // An adapter for another MPI brings that library with it.
    struct census census = {0};
    if (!needs_adapter || (library_adapt(&mpi.abi, agent_settings()->mpi_adapter, REAL(dlopen)) &&
                           !dl_iterate_phdr(count_object, &census) && census.libraries == 1))
        return true;
    dlerror();
    thread_work_apart(tell_unknown, (void *)ELIBBAD);
    return false;
}

bool binding_is_library(uint64_t address)
{
    return address - library_start < library_size;
}
