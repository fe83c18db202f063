#include "events/presets.h"

#include <strings.h>

#include "events/generic.h"
#include "events/native.h"

// Each takes the first of its events that has a name here.
static const struct preset {
    const char *name, *description, *events[4];
} presets[] = {
    {"PAPI_TOT_CYC", "total cycles", {"cycles"}},
    {"PAPI_REF_CYC", "reference cycles", {"ref-cycles"}},
    {"PAPI_TOT_INS", "completed instructions", {"instructions"}},
    {"PAPI_LD_INS", "loads", {"L1-dcache-loads"}},
    {"PAPI_SR_INS", "stores", {"L1-dcache-stores"}},
    {"PAPI_BR_INS", "branches", {"branches"}},
    {"PAPI_BR_MSP", "mispredicted branches", {"branch-misses"}},
    {"PAPI_BR_CN",
     "conditional branches",
     {"BR_INST_RETIRED:CONDITIONAL", "BR_INST_RETIRED:COND",
      "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"}},
    {"PAPI_BR_TKN",
     "taken branches",
     {"BR_INST_RETIRED:COND_TAKEN", "RETIRED_TAKEN_BRANCH_INSTRUCTIONS"}},
    {"PAPI_STL_ICY", "cycles that issue nothing", {"stalled-cycles-frontend"}},
    {"PAPI_RES_STL",
     "cycles stalled on a resource",
     {"RESOURCE_STALLS:ANY", "stalled-cycles-backend"}},
    {"PAPI_L1_DCM", "level 1 data cache misses", {"L1-dcache-load-misses"}},
    {"PAPI_L1_DCR", "level 1 data cache reads", {"L1-dcache-loads"}},
    {"PAPI_L1_DCW", "level 1 data cache writes", {"L1-dcache-stores"}},
    {"PAPI_L1_LDM", "level 1 load misses", {"L1-dcache-load-misses"}},
    {"PAPI_L1_STM", "level 1 store misses", {"L1-dcache-store-misses"}},
    {"PAPI_L1_ICM", "level 1 instruction cache misses", {"L1-icache-load-misses"}},
    {"PAPI_L1_ICA", "level 1 instruction cache accesses", {"L1-icache-loads"}},
    {"PAPI_L2_TCM", "level 2 cache misses", {"L2_RQSTS:MISS", "L2_CACHE_MISS:ALL"}},
    {"PAPI_L2_TCA", "level 2 cache accesses", {"L2_RQSTS:REFERENCES", "REQUESTS_TO_L2:ALL"}},
    {"PAPI_L2_DCM",
     "level 2 data cache misses",
     {"CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", "L2_CACHE_MISS:DATA"}},
    {"PAPI_L3_TCM", "last cache misses", {"cache-misses"}},
    {"PAPI_L3_TCA", "last cache accesses", {"cache-references"}},
    {"PAPI_L3_LDM", "last cache load misses", {"LLC-load-misses"}},
    {"PAPI_L3_STM", "last cache store misses", {"LLC-store-misses"}},
    {"PAPI_L3_DCR", "last cache reads", {"LLC-loads"}},
    {"PAPI_L3_DCW", "last cache writes", {"LLC-stores"}},
    {"PAPI_TLB_DM", "data TLB misses", {"dTLB-load-misses"}},
    {"PAPI_TLB_IM", "instruction TLB misses", {"iTLB-load-misses"}},
    {"PAPI_FP_OPS",
     "floating-point operations",
     {"RETIRED_SSE_AVX_FLOPS:ANY", "RETIRED_SSE_OPERATIONS:ALL"}},
};

static struct error *define(const struct preset *preset, struct event_definition *event)
{
    for (const char *const *name = preset->events; *name; name++) {
        if (!generic_find(*name, event))
            error_destroy(native_find(*name, event));
        event->family = FAMILY_PRESET;
        if (event->spec.unit_count)
            return NULL;
    }
    return error_failure("%s", native_absence()
                                   ? native_absence()
                                   : "no single counter of this processor measures it; 'sonde "
                                     "events native' lists what there is");
}

struct error *presets_find(const char *name, struct event_definition *event)
{
    for (const struct preset *each = presets; each < presets + COUNT_OF(presets); each++)
        if (strcasecmp(name, each->name) == 0)
            return define(each, event);
    return NULL;
}

void presets_list(struct catalog *catalog)
{
    for (const struct preset *each = presets; each < presets + COUNT_OF(presets); each++)
        *VECTOR_ADD(&catalog->entries) =
            (struct catalog_entry){each->name, each->description, FAMILY_PRESET};
}
