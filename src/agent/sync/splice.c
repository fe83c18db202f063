#include "agent/sync/splice.h"

#include "agent/recording.h"
#include "agent/sync/entries.h"
#include "agent/sync/gomp_locks.h"
#include "agent/sync/origins.h"
#include "agent/sync/regions.h"
#include "agent/thread.h"

static uint64_t body_frame; // that of `entries_call_body`
static uint64_t own_bias;

void splice_configure(void)
{
    uint64_t address = (uintptr_t)entries_body_return - 1;
    const struct code_module *agent = modules_find(&(struct module_memo){0}, address);
    body_frame = agent ? frame_make(agent->space, address - agent->bias) : 0;
    own_bias = agent ? agent->bias : 0;
}

static bool is_ours(uint64_t frame)
{
    return frame_space(frame) == frame_space(body_frame);
}

static bool is_runtime(uint64_t frame)
{
    return is_ours(frame) ? gomp_locks_do_work_at(frame_address(frame) + own_bias)
                          : sites_is_runtime(frame);
}

// What a runtime calls for itself, and what starts threads.
static bool is_system(uint64_t frame)
{
    return modules_is_system(frame_space(frame));
}

static bool is_program(uint64_t frame)
{
    return !is_ours(frame) && !is_system(frame) && !sites_is_runtime(frame) &&
           frame_space(frame) != FRAME_ROOT;
}

// A stretch of frames that holds the runtime's, and none of the program's.
struct run {
    size_t start, end; // both are the stack's last frame if there is none
    bool calls_body;
};

// The first from `from` on. It starts with a frame of the runtime's or of ours.
static struct run find_run(const struct stack *stack, size_t from)
{
    const uint64_t *frames = stack->frames;
    size_t last = stack->count - 1;
    for (size_t start = from; start < last; start++) {
        if (!is_ours(frames[start]) && !sites_is_runtime(frames[start]))
            continue;
        struct run run = {start, start};
        bool has_runtime = false;
        for (size_t i = start; i < last && !is_program(frames[i]); i++) {
            has_runtime |= is_runtime(frames[i]);
            run.calls_body |= frames[i] == body_frame;
            run.end = is_system(frames[i]) ? run.end : i + 1;
        }
        if (has_runtime)
            return run;
        start = run.end - 1;
    }
    return (struct run){last, last};
}

static bool exists(struct run run)
{
    return run.end > run.start;
}

static bool has_program(const struct stack *stack, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++)
        if (is_program(stack->frames[i]))
            return true;
    return false;
}

static bool add(struct stack *stack, uint64_t frame)
{
    return stack_replace(stack, stack->count, stack->count, &frame, 1);
}

// A body that has left by a jump gets its frame back.
static bool add_link(struct stack *stack, const struct site *site, enum construct_role role)
{
    bool lacks_body =
        role == CONSTRUCT_BODY && site->body_size &&
        (!stack->count || stack->frames[stack->count - 1] - site->body_frame >= site->body_size);
    return (!lacks_body || add(stack, site->body_frame)) &&
           add(stack, site_marker(site->number, role));
}

static bool add_origins(struct stack *stack, const struct origin *origin)
{
    for (; origin; origin = origin->parent)
        if (!add_link(stack, origin->site, CONSTRUCT_BODY) ||
            !stack_replace(stack, stack->count, stack->count, origin->frames, origin->frame_count))
            return false;
    return true;
}

// Whether no frame of the runtime's lies between this thread's code and the region's opening.
static bool runs_own_body(const struct member *member, const struct region *region,
                          const struct origin *task)
{
    return region->is_own_body && region->opener == member && !task;
}

// Goes on in the thread that opened the region, and in those that opened the ones around it.
static bool add_openers(struct stack *stack, const struct region *region, enum construct_role role)
{
    for (;; role = CONSTRUCT_BODY, region = region->parent) {
        const struct site *site = region->site;
        if (!add_link(stack, site, role) || (site->is_tail_call && !add(stack, site->frame)))
            return false;
        size_t start = stack->count;
        if (!stack_continue(stack, &region->opener->thread->stack, &region->caller))
            return false;
        struct run run = find_run(stack, start);
        if (!region->parent || runs_own_body(region->opener, region->parent, region->origin) ||
            !exists(run))
            return true;
        stack->count = run.start;
        if (!add_origins(stack, region->origin))
            return false;
    }
}

// The opener has called the body itself, so its stack lacks only the mark.
static bool mark_own_body(struct stack *stack, const struct region *region)
{
    size_t count = stack->count;
    if (!stack_continue(stack, stack, &region->caller))
        return false;
    size_t outer = stack->count - count;
    stack->count = count;
    if (outer >= count)
        return true;
    stack->count -= outer;
    return add_openers(stack, region, CONSTRUCT_BODY);
}

static bool splice_rest(struct member *member, struct stack *stack)
{
    struct region *region = member->activations->region;
    if (region && regions_pin(region, member->rest_serial)) {
        stack->count = 0;
        bool has_room = add_openers(stack, region, CONSTRUCT_JOIN);
        regions_unpin(region);
        return has_room;
    }
    const struct member *pool = member->pool;
    size_t count = pool->trunk_count;
    uint64_t idle = site_marker(CONSTRUCT_IDLE, CONSTRUCT_INSIDE);
    if (!count || pool->life != member->pool_life)
        return stack_replace(stack, 0, find_run(stack, 0).end, &idle, 1);
    stack->count = 0;
    return add(stack, idle) && stack_replace(stack, 1, 1, pool->trunk, count);
}

// Puts a mark in the place of the call into the runtime that the thread is in, if any. Returns the
// run that has called the body around it.
static struct run fold_call(struct stack *stack, const struct activation *top, bool *has_room)
{
    struct run run = find_run(stack, 0);
    bool is_inside = top->activity >= ACTIVITY_CALL,
         has_callback = has_program(stack, 0, run.start);
    bool has_body = (top->region || top->origin) && top->activity != ACTIVITY_RESTING;
    if (!exists(run) ||
        (has_body && !is_inside && (has_callback || stack->frames[run.start] == body_frame)))
        return run;
    // After a tail call, one run has both called the body and been called by it.
    bool is_last =
        run.calls_body || (!exists(find_run(stack, run.end)) && has_body && top->region &&
                           !runs_own_body(member_current, top->region, top->origin));
    const struct site *site = is_inside ? sites_numbered(top->site)
                              : is_last ? NULL
                                        : sites_at_frame(stack->frames[run.end]);
    uint64_t marks[] = {site_marker(site ? site->number : CONSTRUCT_RUNTIME, CONSTRUCT_INSIDE),
                        site ? site->frame : 0};
    size_t start = has_callback ? run.start : 0, count = 1 + (site && site->is_tail_call);
    *has_room = stack_replace(stack, start, is_last ? run.start : run.end, marks, count);
    return find_run(stack, start + count);
}

bool splice_stack(struct member *member, struct stack *stack)
{
    const struct activation *top = member_top(member);
    if (is_ours(stack->frames[0]) && !is_runtime(stack->frames[0]) &&
        stack->count > 2) // so the time is Sonde's
        return stack_replace(stack, 1, stack->count - 1, NULL, 0);
    if (top->activity == ACTIVITY_RESTING && !has_program(stack, 0, stack->count))
        return splice_rest(member, stack);
    if ((top->activity == ACTIVITY_OPEN || top->activity == ACTIVITY_JOIN) &&
        !has_program(stack, 0, find_run(stack, 0).start)) {
        stack->count = 0;
        return add_openers(stack, top->region,
                           top->activity == ACTIVITY_JOIN ? CONSTRUCT_JOIN : CONSTRUCT_INSIDE);
    }
    bool has_room = true;
    struct run caller = fold_call(stack, top, &has_room);
    if (!has_room || top->activity == ACTIVITY_RESTING ||
        (top->region && !regions_is_open(top->region)))
        return has_room;
    if (!top->region) { // a task outside any region runs where it is created
        for (; exists(caller); caller = find_run(stack, caller.start))
            stack_replace(stack, caller.start, caller.end, NULL, 0);
        return true;
    }
    if (runs_own_body(member, top->region, top->origin))
        return mark_own_body(stack, top->region);
    if (!exists(caller))
        return true;
    stack->count = caller.start;
    return add_origins(stack, top->origin) && add_openers(stack, top->region, CONSTRUCT_BODY);
}

// Of the calling thread; NULL if that fails.
static struct stack *walk_from(const struct caller *caller)
{
    struct stack *stack = &thread_current->stack;
    stack->count = 0;
    return recording_is_mine() && stack_continue(stack, stack, caller) ? stack : NULL;
}

struct segment splice_find_segment(const struct caller *caller, const struct site *site)
{
    const struct stack *stack = walk_from(caller);
    if (!stack)
        return (struct segment){0};
    struct run run = find_run(stack, 0);
    if (run.start || site->is_from_body)
        return (struct segment){0, run.start};
    return (struct segment){run.end, find_run(stack, run.end).start};
}

static void note_trunk(void *caller)
{
    const struct stack *stack = walk_from(caller);
    size_t count = 3; // the outermost frame is the entry point, which may be the program's
    if (!stack || stack->count < count)
        return;
    while (count < stack->count && count < MEMBER_MAX_TRUNK &&
           !is_program(stack->frames[stack->count - count]))
        count++;
    struct member *member = member_current;
    member->trunk_count = 0;
    memcpy(member->trunk, stack->frames + stack->count - count, count * sizeof *member->trunk);
    atomic_thread_fence(memory_order_release);
    member->trunk_count = count;
}

void splice_note_trunk(struct caller caller)
{
    thread_work_apart(note_trunk, &caller);
}

// Leaves the place of the return address in `sp`.
static void leave_runtime(void *argument)
{
    struct caller *caller = argument;
    struct stack *stack = walk_from(caller);
    caller->sp = stack ? stack_return_slot(stack, caller, find_run(stack, 0).end) : 0;
}

uint64_t splice_find_return(struct caller caller)
{
    thread_work_apart(leave_runtime, &caller);
    return caller.sp ? return_address_of(*(const uint64_t *)caller.sp) : 0;
}
