#include "clock/sampling.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "agent/identity.h"
#include "base/sys.h"
#include "base/text.h"
#include "record/installation.h"

struct batch {
    uint64_t clock, other, count;
    struct clock_point points[];
};

static void *find(void *library, const char *name)
{
    return dlsym(library, name);
}

// Open MPI's plugins need its symbols to be global.
static void *open_library(const char *name, int flags)
{
    return dlopen(name, flags | RTLD_GLOBAL);
}

// Each family works only under its own launcher, or under Slurm's.
static void *guess_library(struct rank rank)
{
    static const char *const names[] = {"libmpi.so.40", "libmpi.so.20", "libmpich.so.12",
                                        "libmpi.so.12", "libmpi_cray.so.12"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool is_mpich = string_ends_with(names[i], ".12");
        void *library = string_starts_with(rank.variable, is_mpich ? "OMPI_" : "PMI_")
                            ? NULL
                            : open_library(names[i], RTLD_LAZY);
        if (library)
            return library;
    }
    return NULL;
}

static struct error *load(struct mpi_library *mpi, struct rank rank, const char *name,
                          const char *adapter)
{
    SCOPED_FREE char *path =
        !adapter ? NULL : string_format(strchr(adapter, '/') ? "%s" : "./%s", adapter);
    name = path ? path : name; // an adapter brings its library
    void *library = name ? open_library(name, RTLD_LAZY) : guess_library(rank);
    if (!library)
        return error_failure("cannot load MPI: %s; load its module, or name its library with "
                             "--mpi-library FILE",
                             dlerror());
    struct link_map *map = NULL;
    dlinfo(library, RTLD_DI_LINKMAP, &map);
    SCOPED_FREE char *file = map ? realpath(map->l_name, NULL) : NULL;
    if (library_find_functions(mpi, find, library) &&
        (path ? library_adapt(&mpi->abi, path, open_library)
              : library_recognise(&mpi->abi, file ? string_base_name(file) : "", find, library)))
        return NULL;
    SCOPED_FREE char *recipe = installation_adapter_recipe();
    return error_failure("%s is no MPI that Sonde knows; build an adapter by \"%s\", and give it "
                         "with --mpi-adapter",
                         file ? file : "the library", recipe);
}

struct error *sampling_start(struct sampling *sampling, const char *library, const char *adapter)
{
    struct rank rank = rank_find(environ);
    struct mpi_library *mpi = &sampling->library;
    if (!rank.variable)
        return error_usage(
            "'sonde clock' compares the hosts of an MPI job; start it on each, as in "
            "'mpirun --map-by node sonde clock -o FILE'");
    TRY(load(mpi, rank, library, adapter));
    if (mpi->Init(NULL, NULL))
        return error_failure("MPI did not start; use the launcher that belongs to its library");
    mpi->Comm_rank(mpi->abi.world, &sampling->rank);
    mpi->Comm_size(mpi->abi.world, &sampling->size);
    if (!rank.size || (uint32_t)sampling->size == rank.size)
        return NULL;
    sampling_end(sampling);
    return error_failure(
        "the MPI library that was found does not belong to this launcher; name the "
        "right one with --mpi-library FILE");
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return sys_nanoseconds(time);
}

void sampling_run(struct sampling *sampling, size_t points, uint64_t delay, uint32_t series,
                  struct clock_pairs *pairs)
{
    const struct mpi_library *mpi = &sampling->library;
    struct exchange *exchange = &sampling->exchange;
    *exchange = (struct exchange){mpi, identity_clock(), now, delay};
    int size = (int)(sizeof(struct batch) + points * sizeof(struct clock_point));
    SCOPED_FREE struct batch *batch = memory_array(1, (size_t)size);
    exchange_open(exchange, true);
    batch->clock = exchange->clock;
    batch->count = exchange_run(exchange, batch->points, points, &batch->other);
    if (exchange->speaker)
        mpi->Send(batch, size, mpi->abi.byte, 0, 0, exchange->speakers);
    for (int speaker = 1; !sampling->rank && speaker < exchange->speaker_count; speaker++) {
        mpi->Recv(batch, size, mpi->abi.byte, speaker, 0, exchange->speakers,
                  mpi->abi.status_ignore);
        struct clock_pair *pair = clock_pairs_get(pairs, batch->clock, batch->other);
        for (size_t i = 0; i < batch->count && i < points; i++)
            *VECTOR_ADD(&pair->samples) = (struct clock_sample){batch->points[i], series};
    }
    exchange_close(exchange);
}

void sampling_end(struct sampling *sampling)
{
    sampling->library.Finalize();
}
