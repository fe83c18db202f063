#include "agent/schedule.h"

#include <errno.h>
#include <sys/shm.h>

#include "base/hash.h"
#include "base/sys.h"

// The switch's state is one word: the millisecond of the last flip, who flipped, and the position.
enum {
    PID_BITS = 22,
    TIME_SHIFT = PID_BITS + 1,
    // Another process's flip within this many milliseconds comes from the same signal.
    SAME_SIGNAL = 200,
};

#ifdef SYS_OLD_IPC
#define PRESENT_LAYOUT 0x100 // IPC_64
#else
#define PRESENT_LAYOUT 0
#endif

static uint64_t job_of(const struct settings *settings)
{
    return XXH3_64bits(settings->job, strlen(settings->job));
}

static struct toggle *attach(uint64_t id)
{
    long address = SYS(SYS_shmat, id, NULL, 0);
    return sys_failed(address) ? NULL : (struct toggle *)address;
}

// System V memory needs no descriptor and no name, and Linux lets others attach to a segment that
// is marked for removal.
int schedule_create_toggle(struct settings *settings)
{
    long id = SYS(SYS_shmget, IPC_PRIVATE, sizeof(struct toggle), 0600);
    if (id < 0)
        return (int)-id;
    struct toggle *toggle = attach((uint64_t)id);
    SYS(SYS_shmctl, id, IPC_RMID, NULL);
    if (!toggle)
        return ENOMEM;
    toggle->job = job_of(settings);
    settings->toggle_memory = (uint64_t)id;
    return 0;
}

// On another host the ID may belong to anything.
static struct toggle *find_toggle(const struct settings *settings)
{
    struct shmid_ds status = {0};
    SYS(SYS_shmctl, settings->toggle_memory, IPC_STAT | PRESENT_LAYOUT, &status);
    struct toggle *toggle =
        status.shm_segsz == sizeof *toggle ? attach(settings->toggle_memory) : NULL;
    if (!toggle || toggle->job == job_of(settings))
        return toggle;
    SYS(SYS_shmdt, toggle);
    return NULL;
}

void schedule_init(struct schedule *schedule, const struct settings *settings)
{
    *schedule = (struct schedule){.end = UINT64_MAX};
    if (!settings->begin && !settings->end && !settings->toggle_signal)
        return;
    uint64_t offset = sys_clock(CLOCK_REALTIME) - sys_clock(CLOCK_MONOTONIC);
    schedule->real_offset = offset;
    schedule->begin = settings->begin > offset ? settings->begin - offset : 0;
    if (settings->end)
        schedule->end = settings->end > offset ? settings->end - offset : 0;
    if (settings->toggle_signal && !(schedule->toggle = find_toggle(settings)))
        schedule->toggle = &schedule->own_toggle;
}

static uint64_t stamp(const struct schedule *schedule, uint64_t time)
{
    return (time + schedule->real_offset) / NS_PER_MS << TIME_SHIFT;
}

// Negative before the flip.
static int64_t ms_since_flip(uint64_t now, uint64_t state)
{
    return (int64_t)(now - (state >> TIME_SHIFT << TIME_SHIFT)) >> TIME_SHIFT;
}

void schedule_flip(struct schedule *schedule, uint64_t held_since)
{
    uint64_t now = stamp(schedule, sys_clock(CLOCK_MONOTONIC));
    uint64_t sent = held_since ? stamp(schedule, held_since) : now;
    uint64_t pid_mask = ((UINT64_C(1) << PID_BITS) - 1) << 1, me = (uint64_t)sys_getpid() << 1;
    uint64_t state = schedule->toggle->state;
    do {
        if (state && (state & pid_mask) != me && ms_since_flip(sent, state) < SAME_SIGNAL)
            return;
    } while (
        !atomic_compare_exchange_weak(&schedule->toggle->state, &state, now | me | (~state & 1)));
}

bool schedule_is_inverted(const struct schedule *schedule, uint64_t time)
{
    if (!schedule->toggle)
        return false;
    uint64_t state = atomic_load_explicit(&schedule->toggle->state, memory_order_relaxed);
    return state && (state & 1) != (ms_since_flip(stamp(schedule, time), state) < 0);
}
