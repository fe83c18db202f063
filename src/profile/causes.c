#include "profile/causes.h"

#include <sys/param.h>

#include "binary/binary.h"
#include "profile/constructs.h"

enum {
    MOST_PAIRED = 1 << 18
};

// Nobody is helped by hearing that a rank was in clock_gettime or exp.
static bool is_system_module(const struct profile *profile, uint32_t module)
{
    static const char *const stems[] = {"libc.so", "libc-",      "libm.so",   "libm-",
                                        "libmvec", "libpthread", "ld-linux-", BINARY_VDSO_NAME};
    const char *name = profile_module_name(profile, module);
    for (size_t i = 0; name && i < COUNT_OF(stems); i++)
        if (string_starts_with(name, stems[i]))
            return true;
    return name && module == profile->kernel.module;
}

static bool is_system(const struct profile *profile, const struct site *site)
{
    return is_system_module(profile, site->module) ||
           (site->module != NONE && site->module == profile->sync.module);
}

uint32_t *causes_own_calls(const struct profile *profile, const struct calltree *tree)
{
    uint32_t *owners = NEW_ARRAY(uint32_t, tree->calls.count);
    for (uint32_t i = 1; i < tree->calls.count; i++) {
        const struct call *call = &tree->calls.items[i];
        bool passes_on =
            call->parent && is_system_module(profile, profile->functions.items[call->key].module);
        owners[i] = passes_on ? owners[call->parent] : i;
    }
    return owners;
}

uint32_t *causes_own_functions(const struct profile *profile, const struct calltree *tree)
{
    uint32_t *functions = causes_own_calls(profile, tree);
    for (size_t i = 0; i < tree->calls.count; i++)
        functions[i] = tree->calls.items[functions[i]].key;
    return functions;
}

struct causes causes_create(struct profile *profile)
{
    struct causes causes = {profile, .places = NEW_ARRAY(uint64_t, profile->threads.count),
                            .sites = NEW_ARRAY(uint32_t, profile->nodes.count),
                            .calls = NEW_ARRAY(uint32_t, profile->nodes.count)};
    causes.sites[NODE_ROOT] = SITE_UNKNOWN;
    causes.calls[NODE_ROOT] = NONE;
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        const struct site *site = &profile->sites.items[node->site];
        causes.sites[i] = is_system(profile, site) ? causes.sites[node->parent] : node->site;
        causes.calls[i] = site->module != NONE && site->module == profile->mpi.module
                              ? constructs_index_of(site)
                              : causes.calls[node->parent];
    }
    return causes;
}

static uint64_t key_of(const struct wait *wait)
{
    return hash_pair(hash_pair(0, (uint64_t)wait->construct * WAIT_PATTERNS + wait->pattern),
                     (uint64_t)wait->cause_rank << 32 | wait->cause_site);
}

#define ADD_TO(waits, index, owner, wait)                                                     \
    do {                                                                                      \
        uint32_t place = map_intern(index, owner, key_of(&(wait)), (uint32_t)(waits)->count); \
        if (place == (waits)->count) {                                                        \
            *VECTOR_ADD(waits) = (wait);                                                      \
        } else {                                                                              \
            (waits)->items[place].count += (wait).count;                                      \
            (waits)->items[place].time += (wait).time;                                        \
        }                                                                                     \
    } while (0)

void causes_add(struct causes *causes, struct wait wait)
{
    struct profile *profile = causes->profile;
    struct mpi_data *data = &profile->mpi;
    if (data->waits.count >= MOST_PAIRED) {
        ADD_TO(&data->pooled_waits, &causes->pooled_index, 0, wait);
        if (wait.cause_site != NONE)
            return;
        wait.cause_rank = NONE;
    }
    ADD_TO(&data->waits, &causes->index, wait.thread, wait);
}

void causes_add_samples(struct causes *causes, struct wait wait, uint32_t thread, int64_t from,
                        int64_t to)
{
    const struct instants *instants = &causes->profile->mpi.instants;
    uint64_t count = instants_count(instants, thread), *place = &causes->places[thread];
    while (*place && instants_at(instants, thread, *place - 1).time > from)
        --*place;
    for (uint64_t i = *place; i < count; i++) {
        struct instant each = instants_at(instants, thread, i);
        if (each.time <= from) {
            *place = i + 1;
            continue;
        }
        int64_t overlap = MIN(each.time, to) - MAX(each.time - (int64_t)each.weight, from);
        wait.count = 0;
        wait.cause_site = causes->sites[each.node];
        wait.time = each.is_off_cpu ? (uint64_t)MAX(overlap, 0) : each.time <= to ? each.weight : 0;
        if (wait.time)
            causes_add(causes, wait);
        if (each.time > to)
            break;
    }
}

void causes_drop(struct causes *causes)
{
    map_drop(&causes->index);
    map_drop(&causes->pooled_index);
    free(causes->places);
    free(causes->sites);
    free(causes->calls);
}
