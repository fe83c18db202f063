// The tool through which LLVM's and Intel's runtimes report their constructs.
#include "agent/agent.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/sync/entries.h"
#include "agent/sync/holds.h"
#include "agent/sync/ompt_locks.h"
#include "agent/sync/ompt_sites.h"
#include "agent/sync/origins.h"
#include "agent/sync/regions.h"
#include "agent/sync/sync.h"
#include "unwind/frame_pointer.h"

// The frame that the runtime names is that of its entry, which returns to `address`. Without that,
// the workers' stacks end at the site. Where it does not tell the stack pointer, our own entry
// does.
static struct caller find_opener(const struct ompt_frame *frame, uint64_t address)
{
    if (!FRAME_RECORD_ENDS_FRAME)
        return regions_announcer.pc == address ? regions_announcer : (struct caller){address};
    const uint64_t *entry = frame ? frame->enter_frame.pointer : NULL;
    bool is_on_stack = entry > (const uint64_t *)__builtin_frame_address(0);
    return is_on_stack && entry[1] == address
               ? (struct caller){address, (uintptr_t)(entry + 2), entry[0]}
               : (struct caller){address};
}

static void on_parallel_begin(union ompt_data *task, const struct ompt_frame *frame,
                              union ompt_data *parallel, unsigned size, int flags,
                              const void *address)
{
    (void)task, (void)size;
    uint64_t body = regions_announced_body;
    regions_announced_body = 0;
    // The runtime opens one of its own in each team of a league.
    bool is_programs = !(flags & OMPT_PARALLEL_LEAGUE) &&
                       (body || (address && !sites_in_runtime((uintptr_t)address)));
    struct member *member = is_programs ? member_self() : NULL;
    struct site *site =
        member ? ompt_find_site(member, &ompt_openers[CONSTRUCT_PARALLEL], (uintptr_t)address, body)
               : NULL;
    struct region *region =
        site && site->is_measured
            ? regions_open(member, site, find_opener(frame, site->return_address))
            : NULL;
    if (region)
        region->data = (void *)address;
    parallel->pointer = region;
}

static void end_own_body(struct member *member)
{
    if (member && member_top(member)->activity == ACTIVITY_BODY && !member->excess)
        regions_end_body(member);
}

static void on_parallel_end(union ompt_data *parallel, union ompt_data *task, int flags,
                            const void *address)
{
    (void)task, (void)flags, (void)address;
    struct member *member = member_current;
    if (!member || !parallel->pointer || member_top(member)->region != parallel->pointer)
        return;
    end_own_body(member);
    regions_close(member, parallel->pointer);
}

// A worker hears of its end only when the next region begins, so its barrier stands for that.
static void on_implicit_task(int endpoint, union ompt_data *parallel, union ompt_data *task,
                             unsigned size, unsigned index, int flags)
{
    (void)index;
    struct member *member = flags & OMPT_TASK_INITIAL ? NULL : member_self();
    if (member && endpoint == OMPT_BEGIN && parallel && parallel->pointer) {
        regions_begin_body(member, parallel->pointer, size);
        task->pointer = NULL;
    }
}

// Older runtimes tell that only by the address: the region's for its opener, and none for a worker.
static bool ends_region(const struct member *member, int kind, const void *address)
{
    const struct activation *top = member_top(member);
    if (kind != OMPT_BARRIER_IMPLICIT)
        return kind == OMPT_BARRIER_IMPLICIT_PARALLEL || kind == OMPT_BARRIER_TEAMS;
    return top->activity == ACTIVITY_BODY && top->region->opener == member
               ? address == top->region->data
               : !address;
}

static void begin_wait(struct member *member, int kind, const void *address)
{
    const struct activation *top = member_top(member);
    if (ends_region(member, kind, address)) {
        end_own_body(member);
        return;
    }
    const struct hold *group = kind == OMPT_TASKGROUP ? holds_find(member, HOLD_TASKGROUP) : NULL;
    if (kind != OMPT_TASKGROUP && kind != OMPT_TASKWAIT) // a single of GCC's has no end of its own
        holds_end(member, HOLD_WORKSHARE + (uintptr_t)top, NULL);
    const struct site *site = group ? group->site
                                    : ompt_count_at(kind == OMPT_TASKWAIT    ? CONSTRUCT_TASKWAIT
                                                    : kind == OMPT_TASKGROUP ? CONSTRUCT_TASKGROUP
                                                                             : CONSTRUCT_BARRIER,
                                                    address);
    if (site)
        member_begin_wait(member, site, 0);
}

static void end_wait(struct member *member)
{
    const struct activation *top = member_top(member);
    if (top->activity != ACTIVITY_WAIT && !member->excess)
        return;
    member_trace(member, sites_numbered(top->site), top->began);
    member_end_wait(member);
}

static void on_wait(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                    const void *address)
{
    (void)parallel, (void)task;
    struct member *member = kind == OMPT_REDUCTION ? NULL : member_self();
    if (member && endpoint == OMPT_BEGIN)
        begin_wait(member, kind, address);
    else if (member)
        end_wait(member);
}

static void begin_span(enum construct construct, uint64_t subject, const void *address)
{
    struct site *site = ompt_count_at(construct, address);
    if (!site)
        return;
    member_trace(member_current, site, 0);
    holds_begin(member_current, site, subject);
}

static void on_sync_region(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                           const void *address)
{
    (void)parallel, (void)task;
    if (kind == OMPT_TASKGROUP && endpoint == OMPT_BEGIN)
        begin_span(CONSTRUCT_TASKGROUP, HOLD_TASKGROUP, address);
    else if (kind == OMPT_TASKGROUP && member_current)
        holds_end(member_current, HOLD_TASKGROUP, NULL);
}

static void on_taskloop(struct member *member, int endpoint, const void *address)
{
    const struct site *site =
        endpoint == OMPT_BEGIN ? ompt_count_at(CONSTRUCT_TASKLOOP, address) : NULL;
    if (site) {
        member_prepare(member, ACTIVITY_CALL, site);
        member_push(member);
    } else if (endpoint != OMPT_BEGIN && member_top(member)->activity == ACTIVITY_CALL) {
        member_pop(member);
    }
}

static void on_work(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                    uint64_t count, const void *address)
{
    (void)parallel, (void)task, (void)count;
    struct member *member = member_self();
    if (!member || kind == OMPT_WORK_DISTRIBUTE || kind == OMPT_WORK_SCOPE)
        return;
    uint64_t subject = HOLD_WORKSHARE + (uintptr_t)member_top(member);
    if (kind == OMPT_WORK_TASKLOOP) {
        on_taskloop(member, endpoint, address);
        return;
    }
    holds_end(member, subject, NULL);
    if (endpoint == OMPT_BEGIN)
        begin_span(kind == OMPT_WORK_SECTIONS ? CONSTRUCT_SECTIONS
                   : kind == OMPT_WORK_SINGLE_EXECUTOR || kind == OMPT_WORK_SINGLE_OTHER
                       ? CONSTRUCT_SINGLE
                       : CONSTRUCT_LOOP,
                   subject, address);
}

static void on_task_create(union ompt_data *creator, const struct ompt_frame *frame,
                           union ompt_data *task, int flags, int has_dependences,
                           const void *address)
{
    (void)creator, (void)frame, (void)has_dependences;
    struct member *member =
        flags & (OMPT_TASK_EXPLICIT | OMPT_TASK_TASKWAIT) ? member_self() : NULL;
    if (member && flags & OMPT_TASK_TASKWAIT)
        begin_wait(member, OMPT_TASKWAIT, address);
    if (!member || flags & OMPT_TASK_TASKWAIT)
        return;
    const struct activation *top = member_top(member);
    // The runtime splits a taskloop by itself, also in the tasks that it has made of it.
    if (top->activity == ACTIVITY_TASK && sites_in_runtime((uintptr_t)address) &&
        top->origin->site->entry->construct == CONSTRUCT_TASKLOOP) {
        task->pointer = (void *)top->origin;
        return;
    }
    const struct site *site = top->activity == ACTIVITY_CALL
                                  ? sites_numbered(top->site)
                                  : ompt_count_at(CONSTRUCT_TASK, address);
    if (!site)
        return;
    struct caller caller = OWN_CALLER();
    task->pointer = (void *)origins_find(member, site, &caller);
    member_trace(member, site, 0);
}

static void on_task_schedule(union ompt_data *prior, int status, union ompt_data *next)
{
    struct member *member = member_self();
    if (member && status == OMPT_TASKWAIT_COMPLETE)
        end_wait(member);
    if (!member || !next)
        return;
    const struct activation *top = member_top(member);
    bool starts = status == OMPT_TASK_SWITCH || status == OMPT_TASK_YIELD;
    if (member->excess ? !starts && prior->pointer
                       : top->activity == ACTIVITY_TASK && top->subject == (uintptr_t)next &&
                             prior->pointer == top->origin)
        member_end_task(member);
    else if (starts && next->pointer)
        member_begin_task(member, next->pointer, (uintptr_t)prior);
}

static int initialize(ompt_lookup *lookup, int device, union ompt_data *tool_data)
{
    (void)device, (void)tool_data;
    ompt_set_callback *set = lookup("ompt_set_callback");
    if (!set)
        return false;
    uint64_t mask = signals_block_all();
    if (recording_is_mine())
        sites_note_runtime((uintptr_t)lookup);
    signals_set_mask(mask);
    set(OMPT_PARALLEL_BEGIN, on_parallel_begin);
    set(OMPT_PARALLEL_END, on_parallel_end);
    set(OMPT_IMPLICIT_TASK, on_implicit_task);
    set(OMPT_SYNC_REGION_WAIT, on_wait);
    set(OMPT_SYNC_REGION, on_sync_region);
    set(OMPT_WORK, on_work);
    set(OMPT_TASK_CREATE, on_task_create);
    set(OMPT_TASK_SCHEDULE, on_task_schedule);
    ompt_locks_subscribe(set, (uintptr_t)lookup);
    return true;
}

static void finalize(union ompt_data *tool_data)
{
    (void)tool_data;
}

// A runtime takes one tool. The program's own goes first, and so does the one that keeps
// ThreadSanitizer from false alarms, which the runtime looks for after this.
EXPORT struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime);
EXPORT struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct ompt_tool tool = {initialize, finalize};
    agent_start();
    __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct ompt_tool *other = next ? next(version, runtime) : NULL;
    const char *listed = environment_find(environ, "OMP_TOOL_LIBRARIES");
    bool gives_way = other || (listed && *listed) || dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror();
    if (!(sync_interception & INTERCEPT_OMP))
        return other;
    uint64_t mask = signals_block_all();
    if (gives_way && recording_is_mine())
        recording_notice(NOTICE_OTHER_OMP_TOOL, 0);
    signals_set_mask(mask);
    return gives_way ? other : &tool;
}
