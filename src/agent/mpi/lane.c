#include "agent/mpi/lane.h"

#include "agent/agent.h"
#include "agent/mpi/sums.h"
#include "agent/recording.h"
#include "base/gate.h"

THREAD_LOCAL struct lane *lane_current;
struct lane *_Atomic lanes;

static struct lane *create(struct thread *thread)
{
    struct lane *lane = sys_map_zeroed(sizeof *lane);
    if (!lane)
        return NULL;
    SYS(SYS_madvise, lane, sizeof *lane, MADV_NOHUGEPAGE);
    lane->thread = thread;
    stream_init(&lane->events, recording_file(), STREAM_EVENTS, thread->samples.writer);
    stream_init(&lane->sums, recording_file(), STREAM_SUMS, thread->samples.writer);
    lane->events.max_size = (uint32_t)agent_settings()->buffer_size;
    lane->next = lanes;
    while (!atomic_compare_exchange_weak(&lanes, &lane->next, lane))
        ;
    return lane;
}

static void enrol(void *unused)
{
    (void)unused;
    struct thread *thread = thread_current;
    if (!recording_is_mine())
        return;
    sums_start();
    struct lane *lane = thread->lane = thread->lane ? thread->lane : create(thread);
    if (!lane)
        return;
    lane->lacks_origin = true;
    lane->events.thread = lane->sums.thread = thread->number;
    sums_adopt(lane);
    lane_current = lane;
}

struct lane *lane_enrol(void)
{
    if (thread_current && !gate_is_closed())
        thread_work_apart(enrol, NULL);
    return lane_current;
}
