#include "events/native.h"

#if __has_include(<perfmon/pfmlib.h>)

#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

// From pfmlib_perf_event.h, which cannot be included beside the kernel's header.
struct encoding {
    struct perf_event_attr *request;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

static struct {
    __typeof__(pfm_strerror) *explain;
    __typeof__(pfm_get_pmu_info) *describe_unit;
    __typeof__(pfm_get_event_next) *next_event;
    __typeof__(pfm_get_event_info) *describe_event;
    __typeof__(pfm_get_event_attr_info) *describe_attribute;
    __typeof__(pfm_get_os_event_encoding) *encode;
    bool was_tried, is_loaded;
} library;

static bool load(void)
{
    if (library.was_tried)
        return library.is_loaded;
    library.was_tried = true;
    void *handle = dlopen("libpfm.so.4", RTLD_LAZY);
    if (!handle)
        return false;
    __typeof__(pfm_initialize) *initialize = dlsym(handle, "pfm_initialize");
    library.explain = dlsym(handle, "pfm_strerror");
    library.describe_unit = dlsym(handle, "pfm_get_pmu_info");
    library.next_event = dlsym(handle, "pfm_get_event_next");
    library.describe_event = dlsym(handle, "pfm_get_event_info");
    library.describe_attribute = dlsym(handle, "pfm_get_event_attr_info");
    library.encode = dlsym(handle, "pfm_get_os_event_encoding");
    library.is_loaded = initialize && library.explain && library.describe_unit &&
                        library.next_event && library.describe_event &&
                        library.describe_attribute && library.encode && initialize() == PFM_SUCCESS;
    return library.is_loaded;
}

// Others count for a whole socket, or are libpfm4's copy of the kernel's names.
static bool is_in_core(int number, pfm_pmu_info_t *unit)
{
    *unit = (pfm_pmu_info_t){.size = sizeof *unit};
    return library.describe_unit((pfm_pmu_t)number, unit) == PFM_SUCCESS && unit->is_present &&
           unit->type == PFM_PMU_TYPE_CORE;
}

const char *native_absence(void)
{
    if (!load())
        return "native names need libpfm4; install the package libpfm4";
    pfm_pmu_info_t unit;
    for (int number = 0; number < PFM_PMU_MAX; number++)
        if (is_in_core(number, &unit))
            return NULL;
    return "libpfm4 has no native names for this processor; use a newer libpfm4, a generic name "
           "or a raw code";
}

static const char *meaning_of(const char *name)
{
    static const char *const twins[][2] = {
        {"UNHALTED_CORE_CYCLES", "cycles"},
        {"CPU_CLK_UNHALTED", "cycles"},
        {"CPU_CLK_UNHALTED:THREAD_P", "cycles"},
        {"CYCLES_NOT_IN_HALT", "cycles"},
        {"UNHALTED_REFERENCE_CYCLES", "ref-cycles"},
        {"INSTRUCTION_RETIRED", "instructions"},
        {"INSTRUCTIONS_RETIRED", "instructions"},
        {"INST_RETIRED:ANY_P", "instructions"},
        {"RETIRED_INSTRUCTIONS", "instructions"},
        {"BRANCH_INSTRUCTIONS_RETIRED", "branches"},
        {"BR_INST_RETIRED:ALL_BRANCHES", "branches"},
        {"RETIRED_BRANCH_INSTRUCTIONS", "branches"},
        {"MISPREDICTED_BRANCH_RETIRED", "branch-misses"},
        {"BR_MISP_RETIRED:ALL_BRANCHES", "branch-misses"},
        {"RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", "branch-misses"},
        {"RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", "branch-misses"},
        {"LONGEST_LAT_CACHE:REFERENCE", "cache-references"},
        {"LONGEST_LAT_CACHE:MISS", "cache-misses"},
    };
    const char *bare = strstr(name, "::") ? strstr(name, "::") + 2 : name;
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (strcasecmp(bare, twins[i][0]) == 0)
            return twins[i][1];
    return "";
}

struct error *native_find(const char *name, struct event_definition *event)
{
    if (!load())
        return NULL;
    struct perf_event_attr request = {.size = sizeof request};
    struct encoding encoding = {.request = &request, .size = sizeof encoding};
    int result = library.encode(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_NOINIT ||
        (result == PFM_SUCCESS && request.type == PERF_TYPE_TRACEPOINT))
        return NULL;
    if (result != PFM_SUCCESS)
        return error_usage("libpfm4 says '%s'; 'sonde events --all %.*s' lists its forms",
                           library.explain(result), (int)strcspn(name, ":"), name);
    event->family = FAMILY_NATIVE;
    snprintf(event->meaning, sizeof event->meaning, "%s", meaning_of(name));
    if (request.exclude_user != request.exclude_kernel)
        event->spec.traits = request.exclude_user ? TRAIT_IN_KERNEL : TRAIT_IN_USER;
    // On x86 it also sets bits for the modes and the interrupt, which are the kernel's to set.
    uint64_t kernels = request.type == PERF_TYPE_RAW ? 0x530000 : 0;
    definition_add_unit(event, (struct event_code){request.type, request.config & ~kernels,
                                                   request.config1, request.config2});
    return NULL;
}

static void list_event(struct catalog *catalog, const char *prefix, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (library.describe_event(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    bool needs_mask = false, has_default = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (library.describe_attribute(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        needs_mask = true;
        has_default |= mask.is_dfl;
        *VECTOR_ADD(&catalog->entries) = (struct catalog_entry){
            arena_format(&catalog->arena, "%s%s:%s", prefix, event.name, mask.name), mask.desc,
            FAMILY_NATIVE};
    }
    if (!needs_mask || has_default)
        *VECTOR_ADD(&catalog->entries) = (struct catalog_entry){
            arena_format(&catalog->arena, "%s%s", prefix, event.name), event.desc, FAMILY_NATIVE};
}

void native_list(struct catalog *catalog)
{
    pfm_pmu_info_t unit;
    size_t count = 0;
    for (int number = 0; load() && number < PFM_PMU_MAX; number++)
        count += is_in_core(number, &unit);
    for (int number = 0; count && number < PFM_PMU_MAX; number++) {
        if (!is_in_core(number, &unit))
            continue;
        SCOPED_FREE char *prefix = count > 1 ? string_format("%s::", unit.name) : string_copy("");
        for (int index = unit.first_event; index >= 0; index = library.next_event(index))
            list_event(catalog, prefix, index);
    }
}

#else

struct error *native_find(const char *name, struct event_definition *event)
{
    (void)name;
    (void)event;
    return NULL;
}

void native_list(struct catalog *catalog)
{
    (void)catalog;
}

const char *native_absence(void)
{
    return "native names need libpfm4; install the package libpfm4-dev, and build Sonde again";
}

#endif
