#include "profile/ranks.h"

#include <inttypes.h>
#include <sys/param.h>

#include "mpi/rank.h"

enum {
    MAX_LISTED_RANGES = 8
};

struct kin {
    uint32_t rank;
    bool is_launchers, has_world;
    uint64_t job; // what the nearest launcher above it tells of that, or 0
};

static bool is_launcher(const struct image_file *file)
{
    return !file->world.size && !(file->start.flags & IMAGE_IMPORTED) &&
           (rank_is_launcher(file->start.name.chars) ||
            rank_is_launcher(string_base_name(file->start.executable.chars)));
}

static uint64_t host_of(const struct image_file *file)
{
    return clock_key(file->start.boot_id.chars, file->start.pid_namespace);
}

static uint64_t job_of_launcher(const struct image_file *file)
{
    const char *port = rank_control_port(file->start.command.chars, file->start.command.size);
    return port ? XXH64(port, strlen(port), 0) : 0;
}

// What MPI says holds over the environment, in a process's children too.
static struct kin judge(const struct image_file *first, const struct image_file *end,
                        const struct kin *parent)
{
    struct kin kin = {NONE};
    for (const struct image_file *file = first; file < end; file++) {
        if (file->world.size)
            kin = (struct kin){(uint32_t)file->world.rank, .has_world = true};
        else if (!kin.has_world && file->start.rank && file->start.rank <= RANK_LIMIT)
            kin.rank = (uint32_t)file->start.rank - 1;
    }
    if (!kin.has_world && is_launcher(end - 1))
        return (struct kin){NONE, .is_launchers = true};
    if (!kin.has_world && parent && (kin.rank == NONE || parent->has_world))
        return *parent;
    return kin;
}

// False if there is no rank at all.
static bool judge_all(struct survey *survey, bool *is_launchers)
{
    SCOPED(map) latest = {0}; // gives the index of the first image of a host's PID
    SCOPED_FREE struct kin *kins = NEW_ARRAY(struct kin, survey->images.count);
    struct image_file *images = survey->images.items;
    bool has_ranks = false;
    for (size_t first = 0, end; first < survey->images.count; first = end) {
        for (end = first + 1;
             end < survey->images.count && image_file_continues(images + end - 1, images + end);)
            end++;
        uint64_t host = host_of(images + first);
        uint32_t parent = map_find(&latest, (uint32_t)images[first].start.parent_pid, host);
        kins[first] = judge(images + first, images + end, parent == NONE ? NULL : &kins[parent]);
        kins[first].job = kins[first].is_launchers ? job_of_launcher(images + end - 1)
                          : parent == NONE         ? 0
                                                   : kins[parent].job;
        map_remove(&latest, (uint32_t)images[first].start.pid, host);
        map_intern(&latest, (uint32_t)images[first].start.pid, host, (uint32_t)first);
        has_ranks |= kins[first].rank != NONE;
        for (size_t i = first; i < end; i++) {
            images[i].rank = kins[first].rank;
            images[i].world.job = images[i].world.job ? images[i].world.job : kins[first].job;
            is_launchers[i] = kins[first].is_launchers ||
                              (is_launcher(images + i) && (i == first || is_launchers[i - 1]));
        }
    }
    return has_ranks;
}

static void leave_out(struct survey *survey, const bool *is_launchers)
{
    struct image_file *images = survey->images.items;
    size_t kept = 0;
    for (size_t i = 0; i < survey->images.count; i++) {
        if (is_launchers[i])
            continue;
        if (i && is_launchers[i - 1] && image_file_continues(images + i - 1, images + i))
            images[i].start.flags |= IMAGE_START_UNKNOWN;
        images[kept++] = images[i];
    }
    survey->lacks_launcher = kept < survey->images.count;
    survey->images.count = kept;
}

static int by_start(const void *left, const void *right)
{
    const struct image_file *a = *(struct image_file *const *)left,
                            *b = *(struct image_file *const *)right;
    return a->start.real_time != b->start.real_time
               ? COMPARE(a->start.real_time, b->start.real_time)
               : COMPARE(a, b);
}

// A script may start several jobs. Where not all have a name, or names come again, each rank's nth
// world of a size is taken to be the others' too.
static void find_worlds(struct survey *survey, struct profile *profile)
{
    VECTOR(struct image_file *) order = {0};
    VECTOR_EACH(file, &survey->images)
        if (file->world.size)
            *VECTOR_ADD(&order) = file;
    VECTOR_SORT(&order, by_start);
    bool have_names = true;
    VECTOR_EACH(each, &order)
        have_names &= (*each)->world.job != 0;
    SCOPED(map) ranks = {0};
    SCOPED(map) worlds = {0};
    SCOPED_FREE uint32_t *turns = NEW_ARRAY(uint32_t, order.count);
    VECTOR_EACH(each, &order) {
        const struct record_world *own = &(*each)->world;
        uint64_t job = hash_pair(have_names ? own->job : 0, own->size);
        uint32_t turn =
            turns[map_intern(&ranks, (uint32_t)own->rank, job, (uint32_t)ranks.count)]++;
        (*each)->world_index = map_intern(&worlds, turn, job, (uint32_t)profile->mpi.worlds.count);
        if ((*each)->world_index == profile->mpi.worlds.count)
            VECTOR_ADD(&profile->mpi.worlds)->size = (uint32_t)own->size;
    }
    VECTOR_FREE(&order);
}

static void warn_of_missing(const struct survey *survey, struct profile *profile)
{
    uint64_t size = 0, count = 0;
    SCOPED(map) present = {0};
    VECTOR_EACH(file, &survey->images) {
        size = MAX(size, file->world.size ? file->world.size : MIN(file->start.ranks, RANK_LIMIT));
        map_intern(&present, 0, file->rank, 0);
    }
    SCOPED(ranges) missing = {0};
    struct bytes only = survey->run.only_ranks;
    for (uint32_t rank = 0; rank < size; rank++) {
        bool is_chosen = !only.size || rank_is_listed(only.chars, rank);
        profile->mpi.has_chosen_ranks |= !is_chosen;
        if (!is_chosen || map_find(&present, 0, rank) != NONE)
            continue;
        struct range *last = count++ ? &missing.each.items[missing.each.count - 1] : NULL;
        if (last && last->end == rank)
            last->end++;
        else
            *VECTOR_ADD(&missing.each) = (struct range){rank, rank + 1};
    }
    profile->mpi.missing_ranks += count;
    if (!count)
        return;
    SCOPED(text) list = {0};
    bool is_cut = missing.each.count > MAX_LISTED_RANGES;
    missing.each.count = MIN(missing.each.count, MAX_LISTED_RANGES);
    ranges_describe(&list, &missing);
    SCOPED_FREE char *remedy =
        survey->run.stage.size
            ? survey_stage_advice(survey)
            : string_copy("each must run under Sonde, and reach Sonde and the experiment by the "
                          "same paths");
    profile_warn(profile, "%" PRIu64 " of %" PRIu64 " ranks %s missing (%s%s); %s", count, size,
                 count == 1 ? "is" : "are", list.chars, is_cut ? ",..." : "", remedy);
}

void ranks_assign(struct survey *survey, struct profile *profile)
{
    SCOPED_FREE bool *is_launchers = NEW_ARRAY(bool, survey->images.count);
    if (!judge_all(survey, is_launchers) && !survey->run.only_ranks.size)
        return;
    leave_out(survey, is_launchers);
    find_worlds(survey, profile);
    warn_of_missing(survey, profile);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct rank_list ranks_list(const struct profile *profile)
{
    struct rank_list list = {0};
    SCOPED(map) seen = {0};
    VECTOR_EACH(thread, &profile->threads) {
        uint32_t fresh = (uint32_t)seen.count;
        if (thread->rank != NONE && !thread->is_left_out &&
            map_intern(&seen, 0, thread->rank, fresh) == fresh)
            *VECTOR_ADD(&list.numbers) = thread->rank;
    }
    VECTOR_SORT(&list.numbers, by_number);
    return list;
}

void rank_list_drop(struct rank_list *list)
{
    VECTOR_FREE(&list->numbers);
}

size_t ranks_count(const struct profile *profile)
{
    SCOPED(rank_list) list = ranks_list(profile);
    return list.numbers.count;
}
