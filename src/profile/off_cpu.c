#include "profile/off_cpu.h"

#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "profile/kernel.h"
#include "profile/quality.h"
#include "profile/slicer.h"

#define BLOCKED "blocked"

enum {
    NEARBY = 100 * NS_PER_MS // a CPU sample within this of a preemption can tell where it was
};

// In the order of their sources.
enum {
    KIND_BLOCKED,
    KIND_PREEMPTED,
    KINDS
};

// One thread of the image.
struct placing {
    struct off_cpu *off;
    struct image *image;
    const struct image_file *file;
    const struct ranges *recorded;
    struct ledger *ledgers; // of both metrics
    uint32_t thread, first_tally;
    struct map entries;
    uint64_t early[KINDS], placed[KINDS]; // before the thread's record and after it
};

void off_cpu_declare(struct profile *profile, const struct survey *survey, struct map *metrics)
{
    static const char *const names[] = {BLOCKED, "preempted"};
    for (uint32_t i = 0; survey->run.blocked && i < COUNT_OF(names); i++) {
        uint32_t index = profile_metric(profile, names[i], true);
        profile->metrics.items[index].runs++;
        map_intern(metrics, 0, SOURCE_BLOCKED + i, index);
    }
}

// From the monitor's clock to that of the image, which may be in another time namespace.
static uint64_t image_time(const struct image_file *watch, const struct image_file *file,
                           uint64_t time)
{
    return time - watch->start.time_offset + file->start.time_offset;
}

static const struct image_file *find_watch(const struct survey *survey,
                                           const struct image_file *file, uint64_t end)
{
    size_t rank = VECTOR_RANK(&survey->watches, start.pid, file->start.pid);
    for (; rank && survey->watches.items[rank - 1].start.pid == file->start.pid; rank--) {
        const struct image_file *watch = &survey->watches.items[rank - 1];
        if (watch->start.pid_namespace == file->start.pid_namespace &&
            strcmp(watch->start.boot_id.chars, file->start.boot_id.chars) == 0 &&
            image_time(watch, file, watch->start.time) <= end &&
            (!watch->end.time || image_time(watch, file, watch->end.time) >= file->start.time))
            return watch;
    }
    return NULL;
}

static int by_thread_then_time(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    int order = COMPARE(a->thread, b->thread);
    order = order ? order : COMPARE(a->time, b->time);
    return order ? order : COMPARE(a->node, b->node);
}

// How many of the sorted moments come before that time of that thread.
static size_t rank_of(const struct image *image, uint64_t thread, uint64_t time)
{
    size_t low = 0, high = image->moments.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct moment *moment = &image->moments.items[middle];
        if (moment->thread < thread || (moment->thread == thread && moment->time < time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_id_then_time(const void *left, const void *right)
{
    const struct image_thread *a = left, *b = right;
    int order = COMPARE(a->start.tid, b->start.tid);
    return order ? order : COMPARE(a->start.time, b->start.time);
}

void off_cpu_drop(struct off_cpu *off)
{
    image_drop(&off->watch);
}

static void read_watch(struct off_cpu *off, const struct image_file *watch)
{
    if (watch == off->file)
        return;
    off_cpu_drop(off);
    off->file = watch;
    off->watch = (struct image){.keeps_moments = true};
    if (!watch)
        return;
    image_read(&off->watch, off->profile, off->experiment, watch);
    VECTOR_EACH(moment, &off->watch.moments)
        moment->thread = (uint32_t)off->watch.threads.items[moment->thread].start.tid;
    VECTOR_SORT(&off->watch.moments, by_thread_then_time);
    VECTOR_SORT(&off->watch.threads, by_id_then_time);
}

// An ID may be used again.
static const struct image_thread *find_watched(const struct off_cpu *off,
                                               const struct image_file *file,
                                               const struct record_thread *start)
{
    const struct image_thread *threads = off->watch.threads.items, *found = NULL;
    for (size_t rank = VECTOR_RANK(&off->watch.threads, start.tid, start->tid);
         threads && rank && threads[rank - 1].start.tid == start->tid; rank--) {
        const struct image_thread *thread = &threads[rank - 1];
        if (!found || image_time(off->file, file, thread->clock.time) >= start->time)
            found = thread;
    }
    return found;
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct record_pause *)a)->time, ((const struct record_pause *)b)->time);
}

// The times outside pauses.
static struct ranges find_recorded(const struct off_cpu *off, struct image *image,
                                   const struct image_file *file)
{
    VECTOR_EACH(pause, &image->pauses) // the first tells how the image began
        if (pause == image->pauses.items)
            pause->time = 0;
    VECTOR_EACH(pause, &off->watch.pauses)
        *VECTOR_ADD(&image->pauses) = (struct record_pause){
            pause->time == off->file->start.time ? 0 : image_time(off->file, file, pause->time),
            pause->cause, pause->holds};
    VECTOR_SORT(&image->pauses, by_time);
    *VECTOR_ADD(&image->pauses) = (struct record_pause){UINT64_MAX};
    struct ranges recorded = {0};
    bool holds[PAUSE_CAUSES] = {0};
    uint64_t since = 0;
    VECTOR_EACH(pause, &image->pauses) {
        if (!holds[PAUSE_BY_TIME] && holds[PAUSE_BY_PROGRAM] == holds[PAUSE_INVERTED] &&
            pause->time > since)
            *VECTOR_ADD(&recorded.each) = (struct range){since, pause->time};
        since = pause->time;
        if (pause->cause < PAUSE_CAUSES)
            holds[pause->cause] = pause->holds;
    }
    ranges_join(&recorded);
    return recorded;
}

// The thread's CPU sample that is nearest in time, or NULL.
static const struct moment *find_nearest(const struct placing *placing, uint64_t time)
{
    const struct image *image = placing->image;
    size_t rank = rank_of(image, placing->thread, time);
    const struct moment *after = rank < image->moments.count ? &image->moments.items[rank] : NULL;
    const struct moment *before = rank ? &image->moments.items[rank - 1] : NULL;
    after = after && after->thread == placing->thread ? after : NULL;
    before = before && before->thread == placing->thread ? before : NULL;
    return !after || (before && time - before->time < after->time - time) ? before : after;
}

// A runnable thread's stack cannot be read, but it is much like that of its neighbouring samples.
static uint32_t node_of(struct profile *profile, const struct moment *wait,
                        const struct moment *nearest, uint64_t time)
{
    if (wait->node != NONE)
        return wait->node;
    if (wait->source == SOURCE_BLOCKED || !nearest || nearest->node == NONE ||
        MAX(nearest->time, time) - MIN(nearest->time, time) > NEARBY + wait->weight)
        return profile_node(profile, NODE_ROOT, SITE_UNSAMPLED);
    const struct node *nodes = profile->nodes.items;
    uint32_t node = nearest->node;
    while (kernel_has_site(profile, &profile->sites.items[nodes[node].site]))
        node = nodes[node].parent;
    return node;
}

static void place_piece(struct placing *placing, const struct moment *wait, struct range piece)
{
    struct image *image = placing->image;
    const struct record_thread *start = &image->threads.items[placing->thread].start;
    const struct moment *nearest = find_nearest(placing, piece.end);
    uint32_t node = node_of(placing->off->profile, wait, nearest, piece.end);
    node = constructs_fold_mpi(placing->off->profile, &image->constructs, node);
    uint32_t kind = wait->source - SOURCE_BLOCKED, tally = placing->first_tally + kind;
    uint64_t weight = piece.end - piece.start,
             early = start->thread ? 0 : MIN(excess(start->time, piece.start), weight);
    placing->early[kind] += early;
    placing->placed[kind] += weight - early;
    image->tallies.items[tally].samples++;
    struct ledger *ledger = &placing->ledgers[kind];
    uint32_t index = map_intern(&placing->entries, kind, node, (uint32_t)ledger->entries.count);
    if (index == ledger->entries.count)
        *VECTOR_ADD(&ledger->entries) = (struct entry){placing->thread, node};
    ledger->entries.items[index].weight += weight;
    mpi_calls_add_instant(
        placing->off->profile,
        (struct instant){placing->thread, node, (int64_t)piece.end, weight, true});
    if (image->slicer)
        slicer_add_sample(
            image->slicer,
            &(struct sighting){placing->file, placing->thread, node, start->thread, piece.end},
            &(struct record_sample){
                .cpu = nearest ? nearest->processor : 0, .source = wait->source, .count = weight});
}

static void place_waits(struct placing *placing, struct range life)
{
    const struct off_cpu *off = placing->off;
    const struct record_thread *start = &placing->image->threads.items[placing->thread].start;
    // A short thread's one sighting stands for more than its life, and for its siblings.
    uint64_t tid = start->tid, earliest = start->thread ? 0 : life.start;
    uint64_t shift = image_time(off->file, placing->file, 0);
    for (size_t i = rank_of(&off->watch, tid, life.start - shift);
         i < off->watch.moments.count && off->watch.moments.items[i].thread == tid; i++) {
        const struct moment *wait = &off->watch.moments.items[i];
        uint64_t end = MIN(wait->time + shift, life.end);
        uint64_t time = MAX(excess(wait->time + shift, wait->weight), earliest);
        for (uint64_t until; time < end && wait->source; time = until) {
            until = end;
            if (ranges_hold(placing->recorded, time, &until))
                place_piece(placing, wait, (struct range){time, until});
        }
    }
}

// If the thread was asleep when it was last seen, the clocks tell for how much longer.
static void place_last_sleep(struct placing *placing, const struct record_thread_clock *seen)
{
    const struct off_cpu *off = placing->off;
    const struct image_thread *thread = &placing->image->threads.items[placing->thread];
    uint64_t time = image_time(off->file, placing->file, seen->time);
    uint64_t rest = excess(excess(thread->clock.time, time),
                           excess(thread->clock.cpu, seen->cpu) +
                               excess(thread->clock.run_delay, seen->run_delay));
    for (size_t i = rank_of(&off->watch, thread->start.tid, seen->time);
         rest && time > thread->start.time && i < off->watch.moments.count &&
         off->watch.moments.items[i].thread == thread->start.tid;
         i++) {
        const struct moment *wait = &off->watch.moments.items[i];
        if (wait->source == SOURCE_BLOCKED && wait->time == seen->time) {
            place_piece(placing, wait, (struct range){time, time + rest});
            return;
        }
    }
}

// Leaves in `placed` what the thread's clocks say. Time that a hypervisor takes from a running
// thread is on none of them, so what no sighting explains is preempted, as far as the machine's own
// account makes that credible.
static void square_with_clocks(struct placing *placing, struct range life,
                               const struct record_thread_clock *last)
{
    const struct record_thread *start = &placing->image->threads.items[placing->thread].start;
    const struct record_run_end *end = &placing->off->survey->end;
    uint64_t cpu = excess(last->cpu, start->cpu);
    uint64_t off = excess(life.end - life.start, cpu);
    uint64_t delay = last->run_delay ? excess(last->run_delay, start->run_delay)
                                     : placing->placed[KIND_PREEMPTED];
    double stolen =
        2.0 * (double)cpu * (double)end->machine_stolen / ((double)end->machine_busy + 1);
    uint64_t blocked = excess(off, delay);
    blocked -= (uint64_t)MIN(stolen, (double)excess(blocked, placing->placed[KIND_BLOCKED]));
    placing->placed[KIND_BLOCKED] = blocked;
    placing->placed[KIND_PREEMPTED] = off - blocked;
}

// Cuts the samples down where they have more than their thread's clocks, as those of CPU time are.
static void settle(struct image *image, struct ledger *ledger, uint32_t first_tally)
{
    ledger_balance(ledger);
    VECTOR_EACH(entry, &ledger->entries)
        *VECTOR_ADD(&image->counted) =
            (struct counted){first_tally + KINDS * entry->thread, entry->node, entry->weight};
    ledger_drop(ledger);
}

static void add_thread(struct placing *placing, uint64_t first_begins)
{
    struct image *image = placing->image;
    const struct off_cpu *off = placing->off;
    struct image_thread *thread = &image->threads.items[placing->thread];
    const struct image_thread *watched = find_watched(off, placing->file, &thread->start);
    // Without a last reading, the thread was killed or is still there.
    bool is_final = thread->clock.time && (thread->clock.ended || placing->file->end.how);
    struct range life = {thread->start.time, thread->clock.time};
    if (!is_final)
        life.end =
            watched ? image_time(off->file, placing->file, watched->clock.time) : image->last_time;
    life.end = MAX(life.end, life.start);
    struct range whole = {thread->start.thread ? life.start : MIN(first_begins, life.start),
                          life.end};
    if (watched)
        place_waits(placing, whole);
    uint64_t until = life.end;
    bool is_unbroken = ranges_hold(placing->recorded, life.start, &until) && until == life.end &&
                       (off->file || !off->survey->run.delay);
    const struct record_run *run = &off->survey->run;
    if (run->duration)
        is_unbroken &=
            survey_run_time(off->survey, placing->file, life.end) < run->delay + run->duration;
    if (is_final && is_unbroken) {
        if (watched && off->file->end.time) // else the monitor was killed, or is still at work
            place_last_sleep(placing, &watched->clock);
        square_with_clocks(placing, life, &thread->clock);
    } else if (watched && is_unbroken) { // the monitor's reading is the last
        square_with_clocks(placing, life, &(struct record_thread_clock){.cpu = watched->clock.cpu});
    } else if (watched) { // its first sighting may stand for time before it began
        uint64_t running =
            excess(watched->clock.cpu, thread->start.cpu) + placing->placed[KIND_PREEMPTED];
        placing->placed[KIND_BLOCKED] = MIN(placing->placed[KIND_BLOCKED],
                                            excess(life.end - life.start, is_final ? 0 : running));
    }
    thread->life = whole.end - whole.start;
}

void off_cpu_add(struct off_cpu *off, struct image *image, const struct image_file *file,
                 bool continues)
{
    uint64_t end = MAX(image->last_time, file->end.time);
    read_watch(off, find_watch(off->survey, file, file->end.how ? end : UINT64_MAX));
    VECTOR_SORT(&image->moments, by_thread_then_time);
    SCOPED(ranges) recorded = find_recorded(off, image, file);
    // The first thread was there for the exec and the loader too.
    uint64_t begins = file->start.flags & (IMAGE_START_UNKNOWN | IMAGE_FORKED) ? file->start.time
                      : continues                                              ? off->reached
                      : off->file ? image_time(off->file, file, off->file->start.time)
                                  : file->start.time;
    struct ledger ledgers[KINDS] = {{.period = NEARBY}, {.period = NEARBY}};
    uint32_t first_tally = (uint32_t)image->tallies.count;
    for (uint32_t i = 0; i < image->threads.count; i++) {
        const struct record_thread *start = &image->threads.items[i].start;
        struct placing placing = {off, image, file, &recorded, ledgers, i, first_tally + KINDS * i};
        for (uint32_t kind = 0; kind < KINDS; kind++)
            *VECTOR_ADD(&image->tallies) = (struct tally){i, SOURCE_BLOCKED + kind};
        if (start->time)
            add_thread(&placing, begins);
        for (uint32_t kind = 0; kind < KINDS; kind++) {
            uint64_t total = placing.early[kind] + placing.placed[kind];
            image->tallies.items[placing.first_tally + kind].reading.value = total;
            *VECTOR_ADD(&ledgers[kind].accounts) =
                (struct account){start->thread ? start->routine + 1 : 0, total};
        }
        map_drop(&placing.entries);
    }
    for (uint32_t kind = 0; kind < KINDS; kind++)
        settle(image, &ledgers[kind], first_tally + kind);
    off->reached = end;
}

void off_cpu_warn(struct profile *profile)
{
    uint32_t metric, node = map_find(&profile->node_index, NODE_ROOT, SITE_UNSAMPLED);
    struct error *error = profile_find_metric(profile, BLOCKED, &metric);
    uint64_t all = error ? 0 : profile_total(profile, metric), unsampled = 0;
    error_destroy(error);
    VECTOR_EACH(cost, &profile->costs)
        unsampled += all && cost->metric == metric && cost->node == node ? cost->weight : 0;
    if (!profile->facts.imported && unsampled > MAX(all / 5, NOTABLE_CPU))
        profile_warn(
            profile,
            "%.0f%% of the blocked time is <unsampled>: its sleeps or threads were too short to be "
            "seen, or were beyond the reach of 'sonde record', as daemons and processes "
            "on other hosts are",
            100.0 * (double)unsampled / (double)all);
}
