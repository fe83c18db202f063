#include "agent/mpi/world.h"

#include <unistd.h>

#include "agent/agent.h"
#include "agent/environment.h"
#include "agent/identity.h"
#include "agent/mpi/communicators.h"
#include "agent/mpi/heap.h"
#include "agent/mpi/sums.h"
#include "agent/recording.h"
#include "mpi/exchange.h"

// Ranks that share a processor take milliseconds for each trip.
#define PATIENCE (250 * NS_PER_MS)

_Atomic bool world_is_open;

static struct exchange exchange;

static void write_world(void *world)
{
    if (recording_is_mine())
        recording_write(RECORD_WORLD, world);
}

static void write_exchanges(void *exchanges)
{
    if (recording_is_mine())
        recording_write(RECORD_EXCHANGES, exchanges);
}

static void set_running(void *is_running)
{
    if (recording_is_mine())
        sums_set_running(is_running != NULL);
}

static void compare_clocks(void)
{
    static struct clock_point points[EXCHANGE_POINTS];
    struct record_exchanges record = {.points = {(const char *)points}};
    record.points.size =
        sizeof *points * exchange_run(&exchange, points, EXCHANGE_POINTS, &record.other_clock);
    if (record.points.size)
        thread_work_apart(write_exchanges, &record);
}

static int refuse_copy(handle comm, int key, void *state, void *value, void *copy, int *is_copied)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *is_copied = false;
    return 0;
}

static int compare_clocks_again(void)
{
    compare_clocks();
    exchange_close(&exchange);
    return 0;
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, latest first. So the last exchange
// follows the program's own callbacks, whose messages another rank may be waiting for.
static void sync_clocks(void)
{
    exchange = (struct exchange){&mpi, identity_clock(), recording_now, .patience = PATIENCE};
    exchange_open(&exchange, lane_current != NULL);
    compare_clocks();
    int key;
    if (!mpi.Comm_create_keyval(refuse_copy, compare_clocks_again, &key, NULL))
        mpi.Comm_set_attr(mpi.abi.self, key, NULL);
}

// Ranks of one world arrive at the same number. 0 if the launcher gives them no name.
static uint64_t identify_world(void)
{
    const char *name = environment_find(environ, "PMIX_NAMESPACE");
    return name ? XXH64(name, strlen(name), 0) : 0;
}

void world_open(void)
{
    uint64_t interception = agent_settings()->interception;
    int rank = 0, size = 0, threads = 0;
    mpi.Comm_rank(mpi.abi.world, &rank);
    mpi.Comm_size(mpi.abi.world, &size);
    mpi.Query_thread(&threads);
    if (interception & INTERCEPT_SYNC_CLOCKS)
        sync_clocks();
    if (!lane_current)
        return;
    heap_is_shared = threads >= mpi.abi.thread_multiple;
    thread_work_apart(write_world, &(struct record_world){recording_now(), (uint64_t)rank,
                                                          (uint64_t)size, identify_world()});
    communicators_start(interception & INTERCEPT_TRACE);
    thread_work_apart(set_running, &exchange);
    world_is_open = true;
}

void world_close(void)
{
    if (atomic_exchange(&world_is_open, false) && lane_current)
        thread_work_apart(set_running, NULL);
}
