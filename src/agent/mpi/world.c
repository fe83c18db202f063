#include "agent/mpi/world.h"

#include "agent/agent.h"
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
static bool syncs_clocks;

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

void world_open(void)
{
    uint64_t interception = agent_settings()->interception;
    int rank = 0, size = 0, threads = 0;
    mpi.Comm_rank(mpi.abi.world, &rank);
    mpi.Comm_size(mpi.abi.world, &size);
    mpi.Query_thread(&threads);
    syncs_clocks = interception & INTERCEPT_SYNC_CLOCKS;
    if (syncs_clocks) {
        exchange = (struct exchange){&mpi, identity_clock(), recording_now, .patience = PATIENCE};
        exchange_open(&exchange, lane_current != NULL);
        compare_clocks();
    }
    if (!lane_current)
        return;
    heap_is_shared = threads >= mpi.abi.thread_multiple;
    thread_work_apart(write_world,
                      &(struct record_world){recording_now(), (uint64_t)rank, (uint64_t)size});
    communicators_start(interception & INTERCEPT_TRACE);
    thread_work_apart(set_running, &exchange);
    world_is_open = true;
}

void world_close(void)
{
    if (atomic_exchange(&world_is_open, false) && lane_current)
        thread_work_apart(set_running, NULL);
    if (!syncs_clocks)
        return;
    syncs_clocks = false;
    compare_clocks();
    exchange_close(&exchange);
}
