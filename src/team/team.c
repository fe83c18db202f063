#include "team/team.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/param.h>

#include "record/installation.h"

enum {
    MAX_MESSAGE = 1 << 30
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

struct error *team_join(struct team *team, struct rank rank, const char *library,
                        const char *adapter)
{
    struct mpi_library *mpi = &team->library;
    TRY(load(mpi, rank, library, adapter));
    if (mpi->Init(NULL, NULL))
        return error_failure("MPI did not start; use the launcher that belongs to its library");
    mpi->Comm_rank(mpi->abi.world, &team->rank);
    mpi->Comm_size(mpi->abi.world, &team->size);
    if (!rank.size || (uint32_t)team->size == rank.size)
        return NULL;
    team_leave(team);
    return error_failure(
        "the MPI library that was found does not belong to this launcher; name the "
        "right one with --mpi-library FILE");
}

static void send_bytes(const struct team *team, int to, const struct text *bytes)
{
    const struct mpi_library *mpi = &team->library;
    uint64_t size = bytes->length;
    mpi->Send(&size, sizeof size, mpi->abi.byte, to, 0, mpi->abi.world);
    for (size_t at = 0; at < size; at += MAX_MESSAGE)
        mpi->Send(bytes->chars + at, (int)MIN(size - at, MAX_MESSAGE), mpi->abi.byte, to, 0,
                  mpi->abi.world);
}

static void receive_bytes(const struct team *team, int from, struct text *bytes)
{
    const struct mpi_library *mpi = &team->library;
    uint64_t size = 0;
    mpi->Recv(&size, sizeof size, mpi->abi.byte, from, 0, mpi->abi.world, mpi->abi.status_ignore);
    bytes->length = 0;
    text_repeat(bytes, '\0', size);
    for (size_t at = 0; at < size; at += MAX_MESSAGE)
        mpi->Recv(bytes->chars + at, (int)MIN(size - at, MAX_MESSAGE), mpi->abi.byte, from, 0,
                  mpi->abi.world, mpi->abi.status_ignore);
}

void team_broadcast(const struct team *team, struct text *bytes)
{
    for (int known = 1; known < team->size; known *= 2) {
        if (team->rank < known && team->rank + known < team->size)
            send_bytes(team, team->rank + known, bytes);
        else if (team->rank >= known && team->rank < 2 * known)
            receive_bytes(team, team->rank - known, bytes);
    }
}

void team_reduce(const struct team *team, void (*code)(struct codec *codec, void *value),
                 void *value, struct arena *arena)
{
    for (int step = 1; step < team->size; step *= 2) {
        SCOPED(codec) out = {0};
        if (team->rank & step) {
            code(&out, value);
            send_bytes(team, team->rank - step, &out.out);
            return;
        }
        if (team->rank + step >= team->size)
            continue;
        receive_bytes(team, team->rank + step, &out.out);
        struct codec in = codec_reader(out.out.chars, out.out.length, arena);
        code(&in, value);
    }
}

void team_leave(const struct team *team)
{
    if (team->library.Finalize)
        team->library.Finalize();
}
