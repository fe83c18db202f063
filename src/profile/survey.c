#include "profile/survey.h"

#include <errno.h>
#include <sys/param.h>

#include "base/sys.h"
#include "format/explanation.h"
#include "mpi/rank.h"
#include "profile/clocks.h"
#include "profile/kernel.h"
#include "profile/notices.h"
#include "profile/ranks.h"

enum {
    MAX_LISTED_UNMEASURED = 8
};

struct pass {
    struct survey *survey;
    struct profile *profile;
    struct image_file image;
    struct map unmeasured_paths;
    struct record_run run; // the current file's
    struct record_run_end end;
    bool lacks_end; // of some rank's run
    uint32_t series;
};

// Moves a string into the profile, where it ends in a NUL.
static void keep(struct pass *pass, struct bytes *bytes)
{
    bytes->chars = arena_copy(&pass->profile->arena, bytes->chars, bytes->size);
}

static void warn_of_unmeasured(struct pass *pass, struct record_unmeasured *record)
{
    struct survey *survey = pass->survey;
    keep(pass, &record->path);
    map_intern_string(&pass->unmeasured_paths, record->path.chars, 0);
    const char *subject =
        record->reason == UNMEASURED_OTHER_USER ? "the later work and children of " : "";
    SCOPED_FREE char *why = explanation_of_unmeasured(record);
    const char *warning = arena_format(&pass->profile->arena, "%s%s %s not measured: %s", subject,
                                       record->path.chars, *subject ? "were" : "was", why);
    profile_warn(pass->profile, "%s",
                 pass->unmeasured_paths.count <= MAX_LISTED_UNMEASURED
                     ? warning
                     : "more programs were not measured");
    if (!survey->unmeasured++)
        survey->first_unmeasured = warning;
}

static void read_exchanges(struct pass *pass, const struct record_exchanges *record)
{
    const struct record_image *start = &pass->image.start;
    struct clock_pair *pair =
        clock_pairs_get(&pass->survey->exchanges, survey_clock_key(start), record->other_clock);
    struct clock_sample sample = {.series = pass->series++};
    for (size_t at = 0; at + sizeof sample.point <= record->points.size;
         at += sizeof sample.point) {
        memcpy(&sample.point, record->points.chars + at, sizeof sample.point);
        if (clock_point_is_sane(sample.point))
            *VECTOR_ADD(&pair->samples) = sample;
    }
}

// Each rank that has its own `sonde record` has such a file, and all have the same events.
static void add_event(struct pass *pass, struct record_event *event)
{
    VECTOR_EACH(known, &pass->survey->events)
        if (known->source == event->source)
            return;
    keep(pass, &event->name);
    keep(pass, &event->meaning);
    keep(pass, &event->unit);
    *VECTOR_ADD(&pass->survey->events) = *event;
}

static uint64_t duration_of(const struct record_run *run, const struct record_run_end *end)
{
    return end->time - MIN(run->time, end->time);
}

// Makes one run of those of several ranks. Other hosts' times cannot be compared yet.
static void join_run(struct pass *pass)
{
    struct record_run *run = &pass->survey->run;
    struct record_run_end *end = &pass->survey->end;
    pass->lacks_end |= pass->run.time && !pass->end.time;
    if (!run->time || !pass->run.time) {
        *run = pass->run.time ? pass->run : *run;
        *end = pass->end.time && (pass->run.time || !run->time) ? pass->end : *end;
        return;
    }
    uint64_t start =
        strcmp(run->host.chars, pass->run.host.chars) ? run->real_time : pass->run.real_time;
    uint64_t last =
        MAX(run->real_time + duration_of(run, end), start + duration_of(&pass->run, &pass->end));
    if (start < run->real_time)
        *run = pass->run;
    end->time = run->time + (last - run->real_time);
    end->wait_status = end->wait_status ? end->wait_status : pass->end.wait_status;
    end->user_cpu += pass->end.user_cpu;
    end->system_cpu += pass->end.system_cpu;
    end->preemptions += pass->end.preemptions;
    end->queued += pass->end.queued;
}

// The scan has chosen them.
static void read_record(struct pass *pass, uint64_t kind, struct cursor body,
                        struct record_notice *notices)
{
    union {
        struct record_run run;
        struct record_run_end run_end;
        struct record_image image;
        struct record_image_end image_end;
        struct record_unmeasured unmeasured;
        struct record_notice notice;
        struct record_event event;
        struct record_kernel_symbol symbol;
        struct record_site site;
        struct record_world world;
        struct record_ticks ticks;
        struct record_exchanges exchanges;
    } record;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return;
    if (kind == RECORD_RUN) {
        keep(pass, &record.run.host);
        keep(pass, &record.run.command);
        keep(pass, &record.run.only);
        keep(pass, &record.run.only_ranks);
        keep(pass, &record.run.stage);
        keep(pass, &record.run.comments);
        keep(pass, &record.run.directory);
        keep(pass, &record.run.version);
        pass->run = record.run;
    } else if (kind == RECORD_RUN_END) {
        pass->end = record.run_end;
    } else if (kind == RECORD_IMAGE) {
        keep(pass, &record.image.host);
        keep(pass, &record.image.boot_id);
        keep(pass, &record.image.name);
        keep(pass, &record.image.executable);
        keep(pass, &record.image.command);
        pass->image.start = record.image;
    } else if (kind == RECORD_IMAGE_END) {
        pass->image.end = record.image_end;
    } else if (kind == RECORD_EVENT) {
        add_event(pass, &record.event);
    } else if (kind == RECORD_WORLD && record.world.rank < record.world.size &&
               record.world.size <= RANK_LIMIT) {
        pass->image.world = record.world;
    } else if (kind == RECORD_TICKS) {
        pass->image.last_tick_time = record.ticks.time;
    } else if (kind == RECORD_EXCHANGES) {
        read_exchanges(pass, &record.exchanges);
    } else if (kind == RECORD_KERNEL_SYMBOL) {
        kernel_add_symbol(pass->profile, &record.symbol);
    } else if (kind == RECORD_SITE) {
        pass->survey->has_constructs |= construct_is_omp(record.site.construct);
    } else if (kind == RECORD_UNMEASURED) {
        warn_of_unmeasured(pass, &record.unmeasured);
    } else if (kind == RECORD_NOTICE && record.notice.code < NOTICE_CODES) {
        notices[record.notice.code] = record.notice;
    }
}

static struct error *read_file(struct pass *pass, const char *experiment, const char *path,
                               const struct file_scan *scan)
{
    int error = scan->error;
    if (error && error != ENOENT) // the note of an exec that failed is taken back
        profile_warn(pass->profile, "cannot read %s: %s; its process is missing", path,
                     strerror(error));
    pass->image = (struct image_file){.path = path,
                                      .size = scan->size,
                                      .has_events = scan->has_events,
                                      .start = {.host = bytes_of(""),
                                                .boot_id = bytes_of(""),
                                                .name = bytes_of("?"),
                                                .executable = bytes_of("")},
                                      .rank = NONE,
                                      .world_index = NONE};
    pass->run = (struct record_run){0};
    pass->end = (struct record_run_end){0};
    struct record_notice notices[NOTICE_CODES] = {0};
    struct cursor records = cursor_over(scan->records.chars, scan->records.length);
    uint64_t kind;
    for (struct cursor body; record_next(&records, &kind, &body);)
        read_record(pass, kind, body, notices);
    if (scan->new_version)
        return experiment_too_new(experiment, scan->new_version);
    join_run(pass);
    for (int code = 0; code < NOTICE_CODES; code++)
        if (notices[code].code)
            notices_warn(pass->profile, &pass->image, &notices[code]);
    if (pass->image.start.flags & IMAGE_OFF_CPU)
        *VECTOR_ADD(&pass->survey->watches) = pass->image;
    else if (pass->image.start.pid || scan->has_samples)
        *VECTOR_ADD(&pass->survey->images) = pass->image;
    return NULL;
}

static int compare_processes(const struct record_image *a, const struct record_image *b)
{
    int order = strcmp(a->boot_id.chars, b->boot_id.chars);
    if (!order && !a->boot_id.size) // otherwise a process may rename its host
        order = strcmp(a->host.chars, b->host.chars);
    if (!order)
        order = COMPARE(a->start_ticks, b->start_ticks);
    if (!order)
        order = COMPARE(a->pid_namespace, b->pid_namespace);
    return order ? order : COMPARE(a->pid, b->pid);
}

static int by_process_then_time(const void *left, const void *right)
{
    const struct image_file *a = left, *b = right;
    int order = compare_processes(&a->start, &b->start);
    if (!order)
        order = COMPARE(a->start.time, b->start.time);
    return order ? order : strcmp(a->path, b->path);
}

static int by_pid_then_time(const void *left, const void *right)
{
    const struct image_file *a = left, *b = right;
    int order = COMPARE(a->start.pid, b->start.pid);
    return order ? order : by_process_then_time(a, b);
}

bool image_file_continues(const struct image_file *earlier, const struct image_file *later)
{
    return later->start.pid && !(later->start.flags & IMAGE_FORKED) &&
           earlier->end.how != IMAGE_EXITED &&
           compare_processes(&earlier->start, &later->start) == 0;
}

static struct error *explain_emptiness(const struct survey *survey, const char *experiment)
{
    if (survey->run.only_ranks.size && !survey->run.only.size)
        return error_failure("%s holds no process: the job had none of the ranks of --only-ranks "
                             "%s; ranks count from 0",
                             experiment, survey->run.only_ranks.chars);
    if (survey->run.only.size)
        return error_failure("%s holds no process: none that could be measured matched --only "
                             "'%s'; the pattern is tried on each executable's name",
                             experiment, survey->run.only.chars);
    if (survey->run.stage.size && !survey->unmeasured) {
        SCOPED_FREE char *advice = survey_stage_advice(survey);
        return error_failure("%s holds no process: %s", experiment, advice);
    }
    if (survey->run.time && !survey->end.time && !survey->unmeasured)
        return error_failure("%s holds no process yet: it is unfinished; try again in a moment",
                             experiment);
    if (survey->unmeasured)
        return error_failure("%s holds no process, since %s", experiment, survey->first_unmeasured);
    return error_failure("%s holds no process: the agent did not start or could not write, or the "
                         "data is damaged; run 'sonde doctor' and record again",
                         experiment);
}

struct error *survey_read(struct survey *survey, struct profile *profile, const char *experiment,
                          const struct file_list *files, const struct scans *scans)
{
    struct pass pass = {.survey = survey, .profile = profile};
    struct error *error = NULL;
    survey->files = files;
    survey->scans = scans;
    for (size_t i = 0; !error && i < files->paths.count; i++)
        error = read_file(&pass, experiment, files->paths.items[i], &scans->each.items[i]);
    map_drop(&pass.unmeasured_paths);
    VECTOR_SORT(&survey->images, by_process_then_time);
    VECTOR_SORT(&survey->watches, by_pid_then_time);
    if (pass.lacks_end)
        survey->end.time = 0;
    ranks_assign(survey, profile);
    clocks_align(survey, profile);
    VECTOR_EACH(file, &survey->images) {
        kernel_add_boot(profile, file->start.boot_id);
        survey->period =
            MAX(survey->period, file->start.rate ? NS_PER_SECOND / file->start.rate : 0);
        survey->tick = MAX(survey->tick, file->start.tick);
    }
    return error || survey->images.count ? error : explain_emptiness(survey, experiment);
}

uint64_t survey_clock_key(const struct record_image *start)
{
    return clock_key(start->boot_id.size ? start->boot_id.chars : start->host.chars,
                     start->time_offset);
}

struct clock_line survey_clock(const struct survey *survey, const struct image_file *file)
{
    uint64_t began =
        survey->run.real_time ? survey->run.real_time : survey->images.items[0].start.real_time;
    return (struct clock_line){(int64_t)file->start.time,
                               (int64_t)(file->start.time - (file->start.real_time - began)),
                               file->clock_line.drift, file->clock_line.error};
}

uint64_t survey_run_time(const struct survey *survey, const struct image_file *file, uint64_t time)
{
    struct clock_line clock = survey_clock(survey, file);
    int64_t since = clock_line_apply(&clock, (int64_t)time);
    return since > 0 ? (uint64_t)since : 0;
}

void survey_drop(struct survey *survey)
{
    VECTOR_FREE(&survey->images);
    VECTOR_FREE(&survey->watches);
    VECTOR_FREE(&survey->events);
    clock_pairs_drop(&survey->exchanges);
}

char *survey_stage_advice(const struct survey *survey)
{
    return string_format(
        "a process that runs or was killed has its file in %s/sonde-*/" EXPERIMENT_DATA
        " on its host; copy those into the experiment's " EXPERIMENT_DATA,
        survey->run.stage.chars);
}
