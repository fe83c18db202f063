#include "profile/causes.h"

#include <sys/param.h>

#include "binary/binary.h"
#include "profile/constructs.h"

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
    struct causes causes = {profile,
                            .first_instants = NEW_ARRAY(size_t, profile->threads.count + 1),
                            .sites = NEW_ARRAY(uint32_t, profile->nodes.count),
                            .calls = NEW_ARRAY(uint32_t, profile->nodes.count)};
    VECTOR_EACH(instant, &profile->mpi.instants)
        causes.first_instants[instant->thread + 1]++;
    for (size_t i = 0; i < profile->threads.count; i++)
        causes.first_instants[i + 1] += causes.first_instants[i];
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

void causes_add(struct causes *causes, struct wait wait)
{
    struct mpi_data *data = &causes->profile->mpi;
    uint64_t key = hash_pair(hash_pair(0, (uint64_t)wait.construct * WAIT_PATTERNS + wait.pattern),
                             (uint64_t)wait.cause_rank << 32 | wait.cause_site);
    uint32_t index = map_intern(&causes->index, wait.thread, key, (uint32_t)data->waits.count);
    if (index == data->waits.count) {
        *VECTOR_ADD(&data->waits) = wait;
        return;
    }
    data->waits.items[index].count += wait.count;
    data->waits.items[index].time += wait.time;
}

void causes_add_samples(struct causes *causes, struct wait wait, uint32_t thread, int64_t from,
                        int64_t to)
{
    const struct instant *instants = causes->profile->mpi.instants.items;
    size_t first = causes->first_instants[thread], end = causes->first_instants[thread + 1];
    if (first == end)
        return;
    first += vector_rank(instants + first, end - first, sizeof *instants,
                         offsetof(struct instant, time), (uint64_t)MAX(from, 0));
    for (const struct instant *each = instants + first; each < instants + end; each++) {
        int64_t overlap = MIN(each->time, to) - MAX(each->time - (int64_t)each->weight, from);
        wait.count = 0;
        wait.cause_site = causes->sites[each->node];
        wait.time = each->is_off_cpu   ? (uint64_t)MAX(overlap, 0)
                    : each->time <= to ? each->weight
                                       : 0;
        if (wait.time)
            causes_add(causes, wait);
        if (each->time > to)
            break;
    }
}

void causes_drop(struct causes *causes)
{
    map_drop(&causes->index);
    free(causes->first_instants);
    free(causes->sites);
    free(causes->calls);
}
