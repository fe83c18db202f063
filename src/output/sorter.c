#include "output/sorter.h"

#include <sys/param.h>

#include "profile/constructs.h"
#include "profile/mpi_calls.h"

enum {
    LASTING = 2 // times its weight, within which a sample's stack is taken to last until the next
};

struct queued {
    struct happening happening;
    uint64_t order;
};

struct open_period {
    struct happening begun;
    bool has_ended;
};

struct thread_state {
    VECTOR(struct open_period) calls;
    VECTOR(struct happening) frames;
    uint64_t next_instant;
    struct instant next; // the first from there on that the filter keeps
};

struct sorter {
    const struct profile *profile;
    const struct timeline_reader *reader;
    VECTOR(struct queued) heap;
    uint64_t added, now;
    size_t next_call;
    struct thread_state *threads;
    VECTOR(uint32_t) path;
    struct map names;
    struct arena arena;
    const char *omp_names[CONSTRUCT_KINDS][1 << CONSTRUCT_ROLE_BITS];
};

static bool is_before(const struct queued *a, const struct queued *b)
{
    return a->happening.time != b->happening.time ? a->happening.time < b->happening.time
                                                  : a->order < b->order;
}

uint64_t sorter_add(struct sorter *sorter, struct happening happening)
{
    struct queued added = {happening, ++sorter->added};
    if (happening.kind == HAPPENING_BEGIN)
        added.happening.serial = added.order;
    size_t place = sorter->heap.count;
    (void)VECTOR_ADD(&sorter->heap);
    struct queued *heap = sorter->heap.items;
    for (; place && is_before(&added, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = added;
    return added.order;
}

static struct happening take_first(struct sorter *sorter)
{
    struct queued *heap = sorter->heap.items, last = heap[--sorter->heap.count];
    struct happening first = heap[0].happening;
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < sorter->heap.count; place = child) {
        child += child + 1 < sorter->heap.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return first;
}

static uint64_t start_of(const struct instant *instant)
{
    uint64_t time = (uint64_t)instant->time;
    return instant->is_off_cpu ? time - MIN(instant->weight, time) : time;
}

// NULL if there is none left.
static const struct instant *find_next(struct sorter *sorter, uint32_t number)
{
    const struct profile *profile = sorter->profile;
    struct thread_state *thread = &sorter->threads[number];
    for (; thread->next_instant < instants_count(&profile->mpi.instants, number);
         thread->next_instant++) {
        thread->next = instants_at(&profile->mpi.instants, number, thread->next_instant);
        if (thread->next.node != NONE && mpi_calls_keeps(profile, number, thread->next.time))
            return &thread->next;
    }
    return NULL;
}

// Each thread has one in the heap at a time: its next, or the end of its last.
static void queue_instant(struct sorter *sorter, uint32_t thread, const struct instant *last)
{
    const struct instant *next = find_next(sorter, thread);
    if (last &&
        (!next ||
         start_of(next) > (uint64_t)last->time +
                              LASTING * (last->is_off_cpu ? 0 : MAX(last->weight, next->weight))))
        sorter_add(sorter, (struct happening){HAPPENING_SAMPLE, start_of(last) + last->weight,
                                              thread, .node = NONE});
    else if (next)
        sorter_add(sorter, (struct happening){HAPPENING_SAMPLE, start_of(next), thread,
                                              .node = next->node});
}

struct sorter *sorter_create(const struct profile *profile, const struct timeline_reader *reader)
{
    struct sorter *sorter = NEW(struct sorter);
    *sorter = (struct sorter){profile, reader,
                              .threads = NEW_ARRAY(struct thread_state, profile->threads.count)};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (thread_is_listed(&profile->threads.items[thread], &profile->filter))
            queue_instant(sorter, thread, NULL);
    return sorter;
}

static void pass_on(struct sorter *sorter, struct happening *happening)
{
    happening->time = sorter->now;
    if (happening->kind == HAPPENING_BEGIN)
        happening->name_number =
            map_intern_string(&sorter->names, happening->name, (uint32_t)sorter->names.count);
    sorter->reader->take(sorter->reader->context, happening);
}

static void end(struct sorter *sorter, struct happening *begun)
{
    begun->kind = HAPPENING_END;
    pass_on(sorter, begun);
}

// One that seems to end inside a later one ends with that.
static void end_call(struct sorter *sorter, struct thread_state *thread, uint64_t serial)
{
    for (size_t i = thread->calls.count; i--;) {
        if (thread->calls.items[i].begun.serial == serial) {
            thread->calls.items[i].has_ended = true;
            break;
        }
    }
    while (thread->calls.count && thread->calls.items[thread->calls.count - 1].has_ended)
        end(sorter, &thread->calls.items[--thread->calls.count].begun);
}

static void change_stack(struct sorter *sorter, uint32_t number, uint32_t node)
{
    const struct profile *profile = sorter->profile;
    struct thread_state *thread = &sorter->threads[number];
    sorter->path.count = 0;
    for (; node != NONE && node != NODE_ROOT; node = profile->nodes.items[node].parent)
        *VECTOR_ADD(&sorter->path) = profile->sites.items[profile->nodes.items[node].site].function;
    size_t same = 0, depth = sorter->path.count;
    while (same < MIN(depth, thread->frames.count) &&
           thread->frames.items[same].node == sorter->path.items[depth - 1 - same])
        same++;
    while (thread->frames.count > same)
        end(sorter, &thread->frames.items[--thread->frames.count]);
    for (; same < depth; same++) {
        uint32_t function = sorter->path.items[depth - 1 - same];
        struct happening *frame = VECTOR_ADD(&thread->frames);
        *frame =
            (struct happening){HAPPENING_BEGIN, .thread = number, .track = TRACK_STACKS,
                               .name = profile->functions.items[function].name, .node = function};
        pass_on(sorter, frame);
    }
}

static void process(struct sorter *sorter, struct happening happening)
{
    struct thread_state *thread = &sorter->threads[happening.thread];
    sorter->now = MAX(sorter->now, happening.time);
    if (happening.kind == HAPPENING_END) {
        end_call(sorter, thread, happening.serial);
        return;
    }
    bool is_pause = happening.kind == HAPPENING_SAMPLE && happening.node == NONE;
    if (!is_pause)
        pass_on(sorter, &happening);
    if (happening.kind == HAPPENING_BEGIN)
        VECTOR_ADD(&thread->calls)->begun = happening;
    if (happening.kind != HAPPENING_SAMPLE)
        return;
    change_stack(sorter, happening.thread, happening.node);
    struct instant last = thread->next;
    thread->next_instant += !is_pause;
    queue_instant(sorter, happening.thread, is_pause ? NULL : &last);
}

static const char *name_of(struct sorter *sorter, const struct traced_call *call)
{
    static const char *const parts[] = {"", " body", " join", " end"};
    const struct construct_site *site = &sorter->profile->sync.sites.items[call->construct];
    if (site->construct == CONSTRUCT_POSIX)
        return site->call;
    size_t part = site->closes ? COUNT_OF(parts) - 1 : call->role;
    const char **name = &sorter->omp_names[site->construct][part];
    return *name ? *name
                 : (*name = arena_format(&sorter->arena, "omp %s%s",
                                         construct_names[site->construct], parts[part]));
}

static void queue_call(struct sorter *sorter, const struct traced_call *call)
{
    uint64_t serial = sorter_add(
        sorter, (struct happening){HAPPENING_BEGIN, call->time, call->thread, TRACK_CALLS,
                                   name_of(sorter, call),
                                   .site = &sorter->profile->sync.sites.items[call->construct]});
    sorter_add(sorter, (struct happening){HAPPENING_END, call->time + call->duration, call->thread,
                                          .serial = serial});
}

// Of those that begin at once the longest is the outermost, and comes last in the profile.
static void queue_calls(struct sorter *sorter)
{
    const struct sync_data *sync = &sorter->profile->sync;
    size_t first = sorter->next_call;
    while (sorter->next_call < sync->calls.count &&
           sync->calls.items[sorter->next_call].time == sync->calls.items[first].time)
        sorter->next_call++;
    for (size_t i = sorter->next_call; i-- > first;)
        queue_call(sorter, &sync->calls.items[i]);
}

void sorter_flush(struct sorter *sorter, uint64_t before)
{
    const struct sync_data *sync = &sorter->profile->sync;
    for (;;) {
        uint64_t first = sorter->heap.count ? sorter->heap.items[0].happening.time : UINT64_MAX;
        if (sorter->next_call < sync->calls.count &&
            sync->calls.items[sorter->next_call].time <= MIN(first, before))
            queue_calls(sorter);
        else if (sorter->heap.count && (first < before || before == UINT64_MAX))
            process(sorter, take_first(sorter));
        else
            return;
    }
}

uint64_t sorter_finish(struct sorter *sorter)
{
    sorter_flush(sorter, UINT64_MAX);
    for (size_t i = 0; i < sorter->profile->threads.count; i++) {
        VECTOR_FREE(&sorter->threads[i].calls);
        VECTOR_FREE(&sorter->threads[i].frames);
    }
    uint64_t last = sorter->now;
    free(sorter->threads);
    VECTOR_FREE(&sorter->heap);
    VECTOR_FREE(&sorter->path);
    map_drop(&sorter->names);
    arena_deinit(&sorter->arena);
    free(sorter);
    return last;
}
