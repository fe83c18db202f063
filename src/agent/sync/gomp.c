// What is done around each of libgomp's functions, by its shape.
#include "agent/sync/gomp_sites.h"
#include "agent/sync/holds.h"
#include "agent/sync/origins.h"
#include "agent/sync/regions.h"

enum {
    // For so many more entries after a wait, the clock is read even if the way looks free.
    ALERT = 1000,
    GUARDS = 64,
    // Each activation takes some of the program's stack, so tasks and waits past this are only
    // counted.
    MAX_FRAMES = 256,
    CACHE_LINE = 64,
};

// One call that is measured.
struct visit {
    struct call *call;
    struct site *site;
    struct member *member;
    uint64_t entered; // if it is traced
};

// Critical sections cannot be tried, so their holders leave a sign.
static struct {
    _Alignas(CACHE_LINE) _Atomic bool is_held;
} guards[GUARDS];

typedef uint64_t word;
#define SIX(words) (words)[0], (words)[1], (words)[2], (words)[3], (words)[4], (words)[5]
#define SIX_WORDS word, word, word, word, word, word

// A function takes no notice of the arguments that it does not have.
static word forward(const struct visit *visit)
{
    return ((word(*)(SIX_WORDS))visit->site->callees.real)(SIX(visit->call->arguments));
}

static word forward_twelve(const struct visit *visit)
{
    const struct call *call = visit->call;
    return ((word(*)(SIX_WORDS, SIX_WORDS))visit->site->callees.real)(SIX(call->arguments),
                                                                      SIX(call->further));
}

// It takes an index for each loop of a nest, and no nest is deeper.
static word forward_indexes(const struct visit *visit)
{
    const word *further = visit->call->further;
    return ((word(*)(word, ...))visit->site->callees.real)(SIX(visit->call->arguments),
                                                           SIX(further), SIX(further + 6),
                                                           SIX(further + 12), SIX(further + 18));
}

static void count(const struct visit *visit)
{
    member_sums(visit->member, visit->site)[TALLY_COUNT]++;
}

static struct outcome finish(const struct visit *visit, word result)
{
    member_trace(visit->member, visit->site, visit->entered);
    return (struct outcome){result};
}

static struct outcome pass_on(const struct visit *visit)
{
    return members_trace ? finish(visit, forward_twelve(visit))
                         : (struct outcome){.jump = visit->site->callees.real};
}

static word wait_in(const struct visit *visit, const struct site *site, word subject,
                    word (*call)(const struct visit *))
{
    member_begin_wait(visit->member, site, subject);
    word result = call(visit);
    member_end_wait(visit->member);
    return result;
}

static struct outcome wait(const struct visit *visit, word (*call)(const struct visit *))
{
    count(visit);
    return finish(visit, wait_in(visit, visit->site, 0, call));
}

// Those of regions and tasks inside it end first, so one subject serves all of a kind.
static word span_of(const struct site *site)
{
    return site->entry->construct == CONSTRUCT_TASKGROUP ? HOLD_TASKGROUP : HOLD_WORKSHARE;
}

static const struct site *site_of_span(const struct visit *visit)
{
    const struct hold *hold = holds_find(visit->member, span_of(visit->site));
    return hold ? hold->site : visit->site;
}

static word section_of(const struct visit *visit)
{
    enum shape shape = visit->site->entry->shape;
    return shape == SHAPE_ENTER_NAMED || shape == SHAPE_LEAVE_NAMED
               ? visit->call->arguments[0]
               : holds_subject_of(visit->site->entry->construct);
}

static _Atomic bool *guard_of(word section)
{
    return &guards[(section * HASH_GOLDEN >> 32) % GUARDS].is_held;
}

static struct outcome enter(const struct visit *visit)
{
    struct member *member = visit->member;
    struct tally *tally = &member->tallies[visit->site->number];
    word section = section_of(visit);
    bool is_ordered = visit->site->entry->construct == CONSTRUCT_ORDERED;
    bool is_held = atomic_load_explicit(guard_of(section), memory_order_relaxed);
    uint64_t number = tally->sums[TALLY_COUNT]++, waited = tally->sums[TALLY_WAIT];
    if (is_ordered || is_held || number < tally->calm_from + ALERT) {
        // An ordered section waits for the earlier iterations, whether or not they are inside.
        wait_in(visit, visit->site, is_ordered ? 0 : section, forward);
        if (is_held || tally->sums[TALLY_WAIT] - waited > ticks_per_microsecond) {
            tally->calm_from = number;
            tally->sums[TALLY_CONTENDED]++;
        }
    } else {
        forward(visit);
    }
    atomic_store_explicit(guard_of(section), !is_ordered, memory_order_relaxed);
    struct outcome outcome = finish(visit, 0);
    holds_begin(member, visit->site, section);
    return outcome;
}

static struct outcome leave(const struct visit *visit)
{
    word section = section_of(visit);
    holds_end(visit->member, section, visit->site);
    atomic_store_explicit(guard_of(section), false, memory_order_relaxed);
    return pass_on(visit);
}

static struct outcome test_lock(const struct visit *visit)
{
    count(visit);
    word result = forward(visit);
    if ((int)result)
        holds_begin(visit->member, visit->site, visit->call->arguments[0]);
    else
        member_sums(visit->member, visit->site)[TALLY_CONTENDED]++;
    return finish(visit, result);
}

static void begin_body(struct member *member, struct region *region)
{
    int (*count_threads)(void) = region->site->callees.helper;
    regions_begin_body(member, region, count_threads ? (uint32_t)count_threads() : 1);
    if (region->inner) {
        member_sums(member, region->inner)[TALLY_COUNT]++;
        holds_begin(member, region->inner, HOLD_WORKSHARE);
    }
}

static void run_body(struct region *region)
{
    struct member *member = member_self();
    if (!member || member_top(member) >= &member->activations[MEMBER_MAX_DEPTH - 2]) {
        ((void (*)(void *))region->site->body)(region->data);
        return;
    }
    begin_body(member, region);
    entries_call_body(region->data, region->site->body);
    regions_end_body(member);
}

// The loop or the sections of a combined construct have no call of their own.
static struct site *inner_site(const struct site *outer)
{
    static const struct entry loop = {"", NULL, SHAPE_BEGIN, CONSTRUCT_LOOP},
                              sections = {"", NULL, SHAPE_BEGIN, CONSTRUCT_SECTIONS};
    enum shape shape = outer->entry->shape;
    if (shape == SHAPE_REGION_WITH_LOOP || shape == SHAPE_OPEN_WITH_LOOP)
        return sites_twin(outer, &loop);
    return shape == SHAPE_REGION_WITH_SECTIONS || shape == SHAPE_OPEN_WITH_SECTIONS
               ? sites_twin(outer, &sections)
               : NULL;
}

static struct outcome open_region(const struct visit *visit, bool is_own_body)
{
    word *arguments = visit->call->arguments;
    struct site *inner = inner_site(visit->site);
    struct region *region = regions_open(visit->member, visit->site, call_caller(visit->call));
    visit->member->unseen_regions += !region && is_own_body;
    if (!region)
        return (struct outcome){.jump = visit->site->callees.real};
    region->data = (void *)arguments[1];
    region->inner = inner;
    region->is_own_body = is_own_body;
    if (visit->site->entry->shape == SHAPE_REGION_WITH_REDUCTIONS)
        region->reductions = *(const word *)region->data;
    arguments[0] = (uintptr_t)run_body;
    arguments[1] = (uintptr_t)region;
    word result = forward_twelve(visit);
    if (is_own_body)
        begin_body(visit->member, region);
    else
        regions_close(visit->member, region);
    return (struct outcome){result};
}

static struct outcome close_region(const struct visit *visit)
{
    struct member *member = visit->member;
    const struct activation *top = member_top(member);
    struct region *region = top->region;
    if (member->unseen_regions || top->activity != ACTIVITY_BODY || !region->is_own_body ||
        region->opener != member) {
        member->unseen_regions -= member->unseen_regions != 0;
        return (struct outcome){.jump = visit->site->callees.real};
    }
    sites_note_closer((struct site *)region->site, visit->site);
    regions_end_body(member);
    forward(visit);
    regions_close(member, region);
    return (struct outcome){0};
}

__attribute__((used)) void gomp_run_task(void *data, uint32_t stub)
{
    const struct origin *origin = origins_numbered(stub);
    struct member *member = member_self();
    if (!member) {
        ((void (*)(void *))origin->site->body)(data);
        return;
    }
    member_begin_task(member, origin, 0);
    entries_call_body(data, origin->site->body);
    member_end_task(member);
}

// Such a task runs at once, when it may.
static bool must_wait_for_dependences(const struct call *call)
{
    enum {
        IF_CLAUSE = 5,
        DEPEND = 8
    };
    return !(uint8_t)call->arguments[IF_CLAUSE] && call->further[0] & DEPEND;
}

// Only the function is exchanged, for one that tells the origin. The runtime copies, aligns and
// writes into a task's data, which therefore stay as they are.
static struct outcome create_tasks(const struct visit *visit, bool waits)
{
    struct member *member = visit->member;
    struct caller caller = call_caller(visit->call);
    const struct origin *origin = origins_find(member, visit->site, &caller);
    if (origin)
        visit->call->arguments[0] = entries_task_stub(origin->number);
    if (waits || must_wait_for_dependences(visit->call))
        return wait(visit, forward_twelve);
    count(visit);
    member_prepare(member, ACTIVITY_CALL, visit->site);
    member_push(member);
    forward_twelve(visit);
    member_pop(member);
    return finish(visit, 0);
}

static struct outcome end_group(const struct visit *visit)
{
    word result = wait_in(visit, site_of_span(visit), 0, forward);
    holds_end(visit->member, HOLD_TASKGROUP, visit->site);
    return finish(visit, result);
}

static struct outcome handle(const struct visit *visit)
{
    switch (visit->site->entry->shape) {
    case SHAPE_BEGIN:
        holds_begin(visit->member, visit->site, span_of(visit->site));
        __attribute__((fallthrough));
    case SHAPE_COUNT:
        count(visit);
        return pass_on(visit);
    case SHAPE_END_AND_WAIT:
        holds_end(visit->member, HOLD_WORKSHARE, visit->site);
        __attribute__((fallthrough));
    case SHAPE_WAIT:
        return wait(visit, forward);
    case SHAPE_WAIT_VARIADIC:
        return wait(visit, forward_indexes);
    case SHAPE_NEXT:
        return finish(visit, wait_in(visit, site_of_span(visit), 0, forward));
    case SHAPE_END:
        holds_end(visit->member, HOLD_WORKSHARE, visit->site);
        return pass_on(visit);
    case SHAPE_END_GROUP:
        return end_group(visit);
    case SHAPE_ENTER:
    case SHAPE_ENTER_NAMED:
        return enter(visit);
    case SHAPE_LEAVE:
    case SHAPE_LEAVE_NAMED:
        return leave(visit);
    case SHAPE_TEST:
        return test_lock(visit);
    case SHAPE_CLOSE:
        return close_region(visit);
    case SHAPE_TASK:
    case SHAPE_TASKLOOP:
        return create_tasks(visit, visit->site->entry->shape == SHAPE_TASKLOOP);
    default:
        return open_region(visit, visit->site->entry->shape >= SHAPE_OPEN);
    }
}

__attribute__((used)) struct outcome gomp_dispatch(struct call *call, const struct entry *entry)
{
    word body = entry->shape == SHAPE_FORK ? call->arguments[2]
                : entry_passes_body(entry) ? call->arguments[0]
                                           : 0;
    struct site *site = gomp_site(entry, call->return_address, body);
    struct visit visit = {call, site, gomp_member(site)};
    if (!visit.member) {
        if (body && entry->construct == CONSTRUCT_PARALLEL) {
            regions_announced_body = body;
            regions_announcer = call_caller(call);
        }
        return (struct outcome){.jump = site->callees.real};
    }
    if (member_top(visit.member) > &visit.member->activations[MAX_FRAMES] &&
        (entry->shape == SHAPE_WAIT || entry->shape >= SHAPE_TASK)) {
        count(&visit);
        return (struct outcome){.jump = site->callees.real};
    }
    visit.entered = member_trace_time();
    return handle(&visit);
}
