#include "output/pgomp.h"

#include <inttypes.h>

#include "base/sys.h"
#include "profile/construct_names.h"

#define SECONDS "%" PRIu64 ".%09" PRIu64
#define IN_SECONDS(time) (time) / NS_PER_SECOND, (time) % NS_PER_SECOND

// The name of the call as GCC's C would make it; NULL for one that PGOMP does not cover.
static const char *name_of(const struct construct_site *site, bool closes)
{
    static const char *const names[CONSTRUCT_KINDS][2] = {
        [CONSTRUCT_PARALLEL] = {"GOMP_parallel_start", "GOMP_parallel_end"},
        [CONSTRUCT_BARRIER] = {"GOMP_barrier"},
        [CONSTRUCT_CRITICAL] = {"GOMP_critical_start", "GOMP_critical_end"},
        [CONSTRUCT_SINGLE] = {"GOMP_single_start"},
        [CONSTRUCT_LOCK] = {"omp_set_lock", "omp_unset_lock"},
        [CONSTRUCT_NEST_LOCK] = {"omp_set_nest_lock", "omp_unset_nest_lock"},
        [CONSTRUCT_LOCK_TEST] = {"omp_test_lock", "omp_unset_lock"},
        [CONSTRUCT_NEST_LOCK_TEST] = {"omp_test_nest_lock", "omp_unset_nest_lock"},
        [CONSTRUCT_LOCK_INIT] = {"omp_init_lock"},
        [CONSTRUCT_LOCK_DESTROY] = {"omp_destroy_lock"}};
    if (site->construct == CONSTRUCT_CRITICAL && strstr(site->call, "_name_"))
        return closes ? "GOMP_critical_name_end" : "GOMP_critical_name_start";
    return names[site->construct][closes];
}

// A site is the last byte of its call.
static uint64_t return_address(const struct construct_site *site, bool of_closer)
{
    bool has_closer = site->closer && name_of(site, true);
    return (of_closer && has_closer ? site->closer : site->address) + 1;
}

struct error *pgomp_check(const struct profile *profile, bool as_trace)
{
    if (as_trace && !(profile->sync.interception & INTERCEPT_TRACE))
        return error_failure("the experiment has only totals; record with --trace, or export "
                             "pgomp-aggregate");
    uint32_t first = NONE;
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        uint32_t process = profile->threads.items[encounter->thread].process;
        if (!construct_is_omp(profile->sync.sites.items[encounter->construct].construct))
            continue;
        if (first != NONE && process != first)
            return error_usage("PGOMP's layouts hold one process, but %" PRIu32 " and %" PRIu32
                               " use OpenMP; choose one with --process",
                               first, process);
        first = process;
    }
    const char *reason = construct_names_absence(profile);
    return first != NONE ? NULL
                         : error_failure("there is no OpenMP construct to export: %s",
                                         reason ? reason : "'sonde report omp' tells why");
}

void pgomp_write_trace(FILE *stream, const struct profile *profile)
{
    VECTOR_EACH(call, &profile->sync.calls) {
        const struct construct_site *site = &profile->sync.sites.items[call->construct];
        bool joins = call->role == CONSTRUCT_JOIN;
        const char *name =
            call->role == CONSTRUCT_BODY ? NULL : name_of(site, joins || site->closes);
        if (name)
            fprintf(stream, "%s 0x%" PRIx64 " %" PRIu32 " " SECONDS " " SECONDS "\n", name,
                    return_address(site, joins), profile->threads.items[call->thread].number,
                    IN_SECONDS(call->time), IN_SECONDS(call->time + call->duration));
    }
}

static void write_row(FILE *stream, const struct construct_site *site, bool closes, uint32_t thread,
                      const uint64_t *sums)
{
    fprintf(stream,
            "%s 0x%" PRIx64 " 0x%" PRIx64 " %" PRIu32 " " SECONDS " " SECONDS " %" PRIu64 "\n",
            name_of(site, closes), return_address(site, closes), return_address(site, true), thread,
            IN_SECONDS(sums[TALLY_WAIT]), IN_SECONDS(sums[TALLY_EXEC]), sums[TALLY_COUNT]);
}

void pgomp_write_aggregate(FILE *stream, const struct profile *profile)
{
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        const struct construct_site *site = &profile->sync.sites.items[encounter->construct];
        uint32_t thread = profile->threads.items[encounter->thread].number;
        const uint64_t *sums = encounter->sums;
        if (site->closes || !name_of(site, false))
            continue;
        if (site->construct != CONSTRUCT_PARALLEL) {
            write_row(stream, site, false, thread, sums);
        } else if (sums[TALLY_COUNT]) { // only the opener makes these calls
            write_row(
                stream, site, false, thread,
                (uint64_t[]){[TALLY_COUNT] = sums[TALLY_COUNT], [TALLY_EXEC] = sums[TALLY_EXEC]});
            write_row(stream, site, true, thread,
                      (uint64_t[]){sums[TALLY_COUNT], sums[TALLY_WAIT], [TALLY_EXEC] = 0});
        }
    }
}
