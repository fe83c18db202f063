#include "events/generic.h"

#include <stdio.h>
#include <strings.h>

#include "events/pmu.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic {
    const char *name, *alias;
    uint32_t type, config;
    const char *description;
} generics[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "processor cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "completed instructions"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "accesses, mostly to the last cache"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "those of them that missed"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "completed branches"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "cycles in which nothing was issued"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "cycles in which nothing completed"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at a constant frequency"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults that read no disk"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for a disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times that a thread left a processor"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another processor"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trapped"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions that were emulated"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "nanoseconds on a processor, by the task's clock"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "the same, by the processor's clock"},
};

// In the kernel's order. Bit N of `operations` is set if operation N exists.
static const struct {
    const char *name, *description;
    unsigned operations;
} caches[] = {
    {"L1-dcache", "the first data cache", 7},
    {"L1-icache", "the first instruction cache", 5},
    {"LLC", "the last cache", 7},
    {"dTLB", "the data TLB", 7},
    {"iTLB", "the instruction TLB", 1},
    {"branch", "the branch predictor", 1},
    {"node", "this node's memory", 7},
};
static const char *const operations[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

enum {
    RESULTS = 2,
    WAYS = COUNT_OF(operations) * RESULTS,
    CACHE_EVENTS = COUNT_OF(caches) * WAYS,
    NAME_SIZE = sizeof(((struct event_definition *)0)->meaning),
};

// False if there is no cache event of that number.
static bool describe_cache_event(unsigned number, char *name, uint32_t *config)
{
    unsigned cache = number / WAYS, operation = number % WAYS / RESULTS, result = number % RESULTS;
    snprintf(name, NAME_SIZE, "%s-%s", caches[cache].name, operations[operation][result]);
    *config = cache | operation << 8 | result << 16;
    return caches[cache].operations >> operation & 1;
}

static void define(struct event_definition *event, const char *name, uint32_t type, uint32_t config)
{
    snprintf(event->meaning, sizeof event->meaning, "%s", name);
    event->family = type == PERF_TYPE_SOFTWARE   ? FAMILY_SOFTWARE
                    : type == PERF_TYPE_HARDWARE ? FAMILY_HARDWARE
                                                 : FAMILY_CACHE;
    // Unless it names a unit in its upper half, an event counts on only one kind of core.
    uint64_t cores[EVENT_MAX_UNITS];
    size_t count = type == PERF_TYPE_SOFTWARE ? 0 : pmu_find_kinds_of_core(cores);
    for (size_t i = 0; i < count; i++)
        definition_add_unit(event, (struct event_code){type, cores[i] << 32 | config});
    if (!count)
        definition_add_unit(event, (struct event_code){type, config});
}

bool generic_find(const char *name, struct event_definition *event)
{
    for (const struct generic *each = generics; each < generics + COUNT_OF(generics); each++) {
        if (!strcasecmp(name, each->name) || (each->alias && !strcasecmp(name, each->alias))) {
            define(event, each->name, each->type, each->config);
            return true;
        }
    }
    for (unsigned number = 0; number < CACHE_EVENTS; number++) {
        char spelled[NAME_SIZE];
        uint32_t config;
        if (describe_cache_event(number, spelled, &config) && !strcasecmp(name, spelled)) {
            define(event, spelled, PERF_TYPE_HW_CACHE, config);
            return true;
        }
    }
    return false;
}

void generic_list(struct catalog *catalog)
{
    for (const struct generic *each = generics; each < generics + COUNT_OF(generics); each++) {
        enum event_family family =
            each->type == PERF_TYPE_SOFTWARE ? FAMILY_SOFTWARE : FAMILY_HARDWARE;
        *VECTOR_ADD(&catalog->entries) =
            (struct catalog_entry){each->name, each->description, family};
        if (each->alias)
            *VECTOR_ADD(&catalog->entries) =
                (struct catalog_entry){each->alias, each->description, family, true};
    }
    for (unsigned number = 0; number < CACHE_EVENTS; number++) {
        char name[NAME_SIZE];
        uint32_t config;
        if (describe_cache_event(number, name, &config))
            *VECTOR_ADD(&catalog->entries) = (struct catalog_entry){
                arena_string(&catalog->arena, name),
                arena_format(&catalog->arena, "%s %s %s", operations[number % WAYS / RESULTS][0],
                             number % RESULTS ? "that missed" : "that reached",
                             caches[number / WAYS].description),
                FAMILY_CACHE};
    }
}
