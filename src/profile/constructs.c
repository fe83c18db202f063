#include "profile/constructs.h"

#include <math.h>
#include <sys/param.h>

#include "profile/slicer.h"

#define X(NAME, text) text,
const char *const construct_names[CONSTRUCT_KINDS] = {CONSTRUCTS(X)};
#undef X

// A filter keeps fractions.
struct partial_encounter {
    uint32_t thread, construct;
    double sums[TALLY_FIELDS];
};

void constructs_declare(struct profile *profile, const struct survey *survey, struct map *metrics)
{
    profile->sync.interception |= (unsigned)survey->run.interception;
    if (!survey->has_constructs)
        return;
    uint32_t index = profile_metric(profile, "idle", true);
    profile->metrics.items[index].runs++;
    map_intern(metrics, 0, SOURCE_IDLE, index);
}

uint32_t constructs_intern(struct profile *profile, struct construct_site site, struct bytes call)
{
    struct sync_data *sync = &profile->sync;
    uint64_t key = XXH3_64bits_withSeed(call.chars, call.size, hash_pair(site.site, site.body));
    uint32_t index = map_intern(&sync->index, site.construct << 1 | site.closes, key,
                                (uint32_t)sync->sites.count);
    if (index == sync->sites.count) {
        site.call = arena_copy(&profile->arena, call.chars, call.size);
        *VECTOR_ADD(&sync->sites) = site;
    }
    if (site.closer)
        sync->sites.items[index].closer = site.closer;
    return index;
}

void constructs_define(struct profile *profile, struct image_constructs *own,
                       const struct record_site *record, uint32_t site, uint32_t body)
{
    if (record->construct < CONSTRUCT_FIRST_CALL || record->construct >= CONSTRUCT_KINDS)
        return;
    struct construct_site found = {.construct = (enum construct)record->construct,
                                   .closes = record->flags & SITE_CLOSES,
                                   .is_indirect = record->flags & SITE_INDIRECT,
                                   .kind = record->kind < CALL_KINDS ? (enum call_kind)record->kind
                                                                     : CALL_OTHER,
                                   .site = site,
                                   .body = body,
                                   .address = frame_address(record->frame),
                                   .closer = frame_address(record->closer)};
    map_intern(&own->numbers, 0, record->site, constructs_intern(profile, found, record->call));
    if (found.construct == CONSTRUCT_MPI && site != NONE && record->site < NONE)
        map_intern(&own->mpi_calls, 0, site, (uint32_t)record->site);
}

uint32_t constructs_without_call(struct profile *profile, enum construct construct)
{
    return constructs_intern(
        profile, (struct construct_site){construct, .site = NONE, .body = NONE}, bytes_of(""));
}

// NONE if its record is missing.
static uint32_t index_of(struct profile *profile, const struct image_constructs *own,
                         uint64_t number)
{
    return number >= CONSTRUCT_FIRST_CALL
               ? map_find(&own->numbers, 0, number)
               : constructs_without_call(profile, (enum construct)number);
}

uint32_t constructs_marker(struct profile *profile, struct image_constructs *own, uint64_t address)
{
    uint64_t number = address >> CONSTRUCT_ROLE_BITS, index = index_of(profile, own, number);
    bool is_mpi = number >= MPI_FIRST_SITE;
    uint32_t *module = is_mpi ? &profile->mpi.module : &profile->sync.module;
    const char *name = is_mpi ? "[mpi]" : "[openmp]";
    if (*module == NONE)
        *module = profile_module(profile, name, name, &(struct module_id){0});
    if (index == NONE)
        index = constructs_without_call(profile, is_mpi ? CONSTRUCT_MPI : CONSTRUCT_RUNTIME);
    return profile_site(profile, *module,
                        index << CONSTRUCT_ROLE_BITS | constructs_role_of(address));
}

// After a tail call the site also calls other functions, so the callee must be in MPI's library.
static uint32_t find_mpi_call(const struct profile *profile, const struct image_constructs *own,
                              const struct node *callee)
{
    uint32_t site = profile->nodes.items[callee->parent].site,
             number = map_find(&own->mpi_calls, 0, site),
             module = profile->sites.items[callee->site].module;
    return number != NONE && module != NONE && module != profile->sites.items[site].module &&
                   strstr(profile_module_name(profile, module), "mpi")
               ? number
               : NONE;
}

uint32_t constructs_fold_mpi(struct profile *profile, struct image_constructs *own, uint32_t node)
{
    uint32_t caller = NONE, number = NONE;
    for (uint32_t at = node; own->mpi_calls.count && at != NODE_ROOT;
         at = profile->nodes.items[at].parent) {
        const struct node *callee = &profile->nodes.items[at];
        uint32_t found = callee->parent == NODE_ROOT ? NONE : find_mpi_call(profile, own, callee);
        if (found != NONE) {
            caller = callee->parent;
            number = found;
        }
    }
    return caller == NONE ? node
                          : profile_node(profile, caller,
                                         constructs_marker(profile, own,
                                                           (uint64_t)number << CONSTRUCT_ROLE_BITS |
                                                               CONSTRUCT_INSIDE));
}

double constructs_kept_share(const struct construct_reading *reading, uint64_t end,
                             uint64_t duration)
{
    const struct image *image = reading->image;
    return image->slicer
               ? slicer_share_of(image->slicer, reading->file,
                                 image->threads.items[reading->thread].start.thread, end, duration)
               : 1;
}

void constructs_add_sums(const struct construct_reading *reading, uint32_t construct,
                         const uint64_t *sums, double share)
{
    struct image_constructs *own = &reading->image->constructs;
    enum construct kind = reading->profile->sync.sites.items[construct].construct;
    if (kind != CONSTRUCT_POSIX && kind != CONSTRUCT_TEAMS && kind != CONSTRUCT_MPI)
        own->waited += sums[TALLY_WAIT];
    uint32_t index =
        map_intern(&own->index, reading->thread, construct, (uint32_t)own->encounters.count);
    if (index == own->encounters.count)
        *VECTOR_ADD(&own->encounters) = (struct partial_encounter){reading->thread, construct};
    for (int field = 0; field < TALLY_FIELDS; field++)
        own->encounters.items[index].sums[field] += share * (double)sums[field];
}

bool constructs_read_tallies(const struct construct_reading *reading,
                             const struct record_tallies *record)
{
    struct cursor entries = cursor_over(record->entries.chars, record->entries.size);
    double share = constructs_kept_share(reading, record->time, record->duration);
    while (cursor_left(&entries)) {
        uint32_t construct =
            index_of(reading->profile, &reading->image->constructs, cursor_uleb(&entries));
        uint64_t sums[TALLY_FIELDS];
        for (int field = 0; field < TALLY_FIELDS; field++)
            sums[field] = cursor_uleb(&entries);
        if (construct != NONE && !entries.failed)
            constructs_add_sums(reading, construct, sums, share);
    }
    return !entries.failed;
}

bool constructs_read_calls(const struct construct_reading *reading,
                           const struct record_calls *record)
{
    struct profile *profile = reading->profile;
    struct cursor entries = cursor_over(record->entries.chars, record->entries.size);
    while (profile->sync.keeps_calls && cursor_left(&entries)) {
        uint64_t marker = cursor_uleb(&entries), entered = record->time - cursor_uleb(&entries);
        uint64_t duration = cursor_uleb(&entries);
        uint32_t construct =
            index_of(profile, &reading->image->constructs, marker >> CONSTRUCT_ROLE_BITS);
        if (construct != NONE && !entries.failed && constructs_kept_share(reading, entered, 0) > 0)
            *VECTOR_ADD(&profile->sync.calls) = (struct traced_call){
                reading->thread, construct, constructs_role_of(marker), entered, duration};
    }
    return !entries.failed;
}

// The samples give the shares, and may be raised by three standard errors. The rest of the waiting
// has no sample, as when serial code sleeps.
static void settle_idle(struct image *image)
{
    uint64_t left = image->constructs.waited;
    double sampled = 0, samples = 0;
    VECTOR_EACH(entry, &image->counted)
        sampled +=
            image->tallies.items[entry->tally].source == SOURCE_IDLE ? (double)entry->weight : 0;
    VECTOR_EACH(tally, &image->tallies) {
        if (tally->source != SOURCE_IDLE)
            continue;
        samples += (double)tally->samples;
        tally->after_reading = tally->reading.value = 0;
    }
    double scale = sampled > 0 ? MIN((double)left / sampled, 1 + 3 / sqrt(samples)) : 0;
    VECTOR_EACH(entry, &image->counted) {
        struct tally *tally = &image->tallies.items[entry->tally];
        if (tally->source != SOURCE_IDLE)
            continue;
        entry->weight = MIN((uint64_t)MIN((double)entry->weight * scale + 1, 0x1p63), left);
        tally->reading.value += entry->weight;
        left -= entry->weight;
    }
    uint32_t first = 0;
    for (uint32_t i = 0; i < image->threads.count; i++)
        first = image->threads.items[i].start.thread ? first : i;
    if (left)
        *VECTOR_ADD(&image->tallies) = (struct tally){first, SOURCE_IDLE, .reading.value = left};
}

void constructs_add(struct profile *profile, struct image *image, const struct survey *survey,
                    const struct image_file *file, const uint32_t *threads)
{
    settle_idle(image);
    VECTOR_EACH(partial, &image->constructs.encounters) {
        struct encounter whole = {threads[partial->thread], partial->construct};
        uint64_t any = 0;
        for (int field = 0; field < TALLY_FIELDS; field++)
            any |= whole.sums[field] = (uint64_t)MIN(partial->sums[field] + 0.5, 0x1p53);
        if (any)
            *VECTOR_ADD(&profile->sync.encounters) = whole;
    }
    for (size_t i = image->constructs.first_call; i < profile->sync.calls.count; i++) {
        struct traced_call *call = &profile->sync.calls.items[i];
        call->thread = threads[call->thread];
        call->time = survey_run_time(survey, file, call->time);
    }
}

static int by_thread(const void *left, const void *right)
{
    const struct encounter *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->construct, b->construct);
}

static int by_time(const void *left, const void *right)
{
    const struct traced_call *a = left, *b = right;
    int order = a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->thread, b->thread);
    return order ? order : COMPARE(a->duration, b->duration);
}

void constructs_sort(struct profile *profile)
{
    // The processes are in order already, and there may be millions.
    struct encounter *all = profile->sync.encounters.items;
    const struct thread *threads = profile->threads.items;
    for (size_t first = 0, end, count = profile->sync.encounters.count; first < count;
         first = end) {
        bool is_sorted = true;
        for (end = first + 1;
             end < count && threads[all[end].thread].process == threads[all[first].thread].process;
             end++)
            is_sorted &= by_thread(&all[end - 1], &all[end]) <= 0;
        if (!is_sorted)
            vector_sort(all + first, end - first, sizeof *all, by_thread);
    }
    VECTOR_SORT(&profile->sync.calls, by_time);
}

void image_constructs_drop(struct image_constructs *own)
{
    map_drop(&own->numbers);
    map_drop(&own->mpi_calls);
    map_drop(&own->index);
    VECTOR_FREE(&own->encounters);
}
