#include "agent/sync/origins.h"

#include <sys/param.h>

#include "agent/recording.h"
#include "agent/sync/entries.h"
#include "agent/sync/splice.h"
#include "agent/thread.h"

enum {
    MAX_ORIGINS = TASK_STUBS,
    SPARE_ORIGINS = 256, // for sites that have none yet
    MAX_FRAMES = 256,    // of one
    ALL_FRAMES = 1 << 16,
    MAX_MEMOS = 8192,
    MAX_VARIANTS = 32, // of one site and parent
    MAX_CHECKS = 16,
    BUCKETS = 1024,
    GROWTH = 512 * 1024,
};

// How to know a stack again.
struct memo {
    const struct site *site;
    const struct origin *parent, *origin;
    struct memo *next;
    uint32_t check_count;
    uint32_t offsets[MAX_CHECKS]; // from the stack pointer, rising
    uint64_t words[MAX_CHECKS];
};

static struct origin origins[MAX_ORIGINS];
static uint64_t frames[ALL_FRAMES];
static struct memo memos[MAX_MEMOS];
static struct memo *_Atomic buckets[BUCKETS];
static const struct origin *_Atomic latest[SITES_MAX];
static uint32_t origin_count, frame_count;
static _Atomic uint32_t memo_count;

const struct origin *origins_numbered(uint32_t number)
{
    return &origins[number];
}

static bool fits(const struct memo *memo, uint64_t sp, uint64_t room)
{
    for (uint32_t i = 0; i < memo->check_count; i++)
        if (memo->offsets[i] >= room ||
            return_address_of(*(const uint64_t *)(sp + memo->offsets[i])) != memo->words[i])
            return false;
    return true;
}

// Recursion would make ever more of them, so a task that a function creates inside one of its own
// stands beside that one.
static void fold_recursion(struct origin *model, uint64_t *own_frames)
{
    for (const struct origin *outer = model->parent; outer; outer = outer->parent) {
        if (outer->site->function != model->site->function)
            continue;
        model->parent = outer->parent;
        model->frame_count = outer->frame_count;
        memcpy(own_frames, outer->frames, outer->frame_count * sizeof *own_frames);
        own_frames[0] = model->site->frame;
        return;
    }
}

static const struct origin *intern(struct origin model)
{
    size_t size = model.frame_count * sizeof *frames;
    for (const struct origin *each = origins; each < origins + origin_count; each++)
        if (each->site == model.site && each->parent == model.parent &&
            each->frame_count == model.frame_count && !memcmp(each->frames, model.frames, size))
            return each;
    uint32_t spare = latest[model.site->number] ? SPARE_ORIGINS : 0;
    if (origin_count + spare >= MAX_ORIGINS ||
        frame_count + model.frame_count + spare * MAX_CHECKS > ALL_FRAMES)
        return NULL;
    model.frames = memcpy(frames + frame_count, model.frames, size);
    model.number = origin_count;
    frame_count += model.frame_count;
    origins[origin_count] = model;
    latest[model.site->number] = &origins[origin_count];
    return &origins[origin_count++];
}

static void find_checks(struct memo *memo, struct stack *stack, const struct caller *caller,
                        size_t start, size_t end)
{
    for (size_t depth = start + 1; depth <= end && memo->check_count < MAX_CHECKS; depth++) {
        uint64_t slot = stack_return_slot(stack, caller, depth);
        if (!slot)
            return;
        memo->offsets[memo->check_count] = (uint32_t)(slot - caller->sp);
        memo->words[memo->check_count++] = return_address_of(*(const uint64_t *)slot);
    }
}

struct lesson {
    struct memo memo;
    struct memo *_Atomic *bucket;
    const struct caller *caller;
    bool is_last; // variant
};

static void learn(void *argument)
{
    struct lesson *lesson = argument;
    if (!recording_is_mine())
        return;
    struct memo memo = lesson->memo;
    const struct caller *caller = lesson->caller;
    struct stack *stack = &thread_current->stack;
    struct segment segment = splice_find_segment(caller, memo.site);
    uint64_t own_frames[MAX_FRAMES] = {memo.site->frame};
    size_t first = memo.site->is_tail_call,
           count = MIN(segment.end - segment.start, MAX_FRAMES - 1);
    memcpy(own_frames + first, stack->frames + segment.start, count * sizeof *own_frames);
    struct origin model = {memo.site, memo.parent, own_frames, (uint32_t)MAX(first + count, 1)};
    fold_recursion(&model, own_frames);
    find_checks(&memo, stack, caller, segment.start, segment.end);

    lock_acquire(&sync_lock);
    const struct origin *own = intern(model);
    memo.origin = own ? own : latest[memo.site->number];
    if (memo_count < MAX_MEMOS) {
        memo.next = *lesson->bucket;
        memos[memo_count] = memo;
        *lesson->bucket = &memos[memo_count++];
    }
    lock_release(&sync_lock);
    if (!own || lesson->is_last || memo_count == MAX_MEMOS)
        recording_notice(NOTICE_TOO_MANY_ORIGINS, 0);
    lesson->memo = memo;
}

const struct origin *origins_find(struct member *member, const struct site *site,
                                  const struct caller *caller)
{
    const struct origin *parent = member_top(member)->origin;
    const struct stack *stack = &member->thread->stack;
    // Nothing else lies so close below the first thread's stack.
    uint64_t low = stack->low - (stack->grows ? GROWTH : 0);
    uint64_t room = caller->sp >= low && caller->sp < stack->high ? stack->high - caller->sp : 0;
    struct memo *_Atomic *bucket =
        &buckets[hash_pair((uintptr_t)site, (uintptr_t)parent) % BUCKETS];
    const struct memo *like = NULL;
    size_t variants = 0;
    for (const struct memo *memo = *bucket; memo; memo = memo->next) {
        if (memo->site != site || memo->parent != parent)
            continue;
        if (fits(memo, caller->sp, room))
            return memo->origin;
        like = memo;
        variants++;
    }
    if (memo_count == MAX_MEMOS && latest[site->number])
        return like ? like->origin : latest[site->number];
    if (variants >= MAX_VARIANTS)
        return like->origin;
    struct lesson lesson = {{site, parent}, bucket, caller, variants + 1 == MAX_VARIANTS};
    thread_work_apart(learn, &lesson);
    return lesson.memo.origin;
}
