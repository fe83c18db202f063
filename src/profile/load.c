#include "profile/load.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "agent/settings.h"
#include "base/parallel.h"
#include "base/sys.h"
#include "profile/counts.h"
#include "profile/imports.h"
#include "profile/quality.h"
#include "profile/runs.h"

struct other_file {
    const char *path;
    enum file_state state;
};

struct other_files {
    const char *experiment;
    VECTOR(struct other_file) each;
};

static void check_file(void *context, size_t index)
{
    const struct other_files *others = context;
    struct other_file *file = &others->each.items[index];
    file->state = file->state ? file->state : scan_check(others->experiment, file->path);
}

// The run's file, the notes on programs that were not measured, and what is left of images.
static void check_other_files(struct profile *profile, const struct survey *survey,
                              const char *experiment)
{
    SCOPED(map) images = {0};
    VECTOR_EACH(file, &survey->images)
        map_intern(&images, 0, (uintptr_t)file->path, 0);
    struct other_files others = {experiment};
    for (size_t i = 0; i < survey->files->paths.count; i++) {
        const char *path = survey->files->paths.items[i];
        if (map_find(&images, 0, (uintptr_t)path) == NONE)
            *VECTOR_ADD(&others.each) =
                (struct other_file){path, survey->scans->each.items[i].state};
    }
    parallel_for(others.each.count, check_file, &others);
    size_t empty = 0;
    VECTOR_EACH(file, &others.each) {
        if (file->state == FILE_DAMAGED)
            intake_warn_of_damage(profile, file->path, NONE);
        empty += file->state == FILE_EMPTY;
    }
    VECTOR_FREE(&others.each);
    if (empty && survey->end.time)
        profile_warn(profile,
                     "%s has %zu empty data file%s, so processes are missing: they had only just "
                     "started or could not write, or their data was lost later",
                     experiment, empty, string_plural(empty));
}

// `cpu` is what the profile has of it, or UINT64_MAX if that was not all loaded.
static void add_run(struct profile *profile, const struct survey *survey, const char *experiment,
                    uint64_t span, uint64_t cpu)
{
    struct run_facts *facts = &profile->facts;
    const struct record_run *run = &survey->run;
    if (!facts->command && run->time) {
        facts->command = intake_quote(profile, run->command);
        facts->host = run->imported ? NULL : run->host.chars;
        facts->directory = run->imported ? NULL : run->directory.chars;
        facts->version = run->version.chars;
        facts->comments = run->comments.size ? run->comments.chars : NULL;
        facts->started = run->real_time;
        facts->requested_rate = run->requested_rate;
    }
    int status = (int)survey->end.wait_status;
    uint64_t account = survey->end.user_cpu + survey->end.system_cpu;
    uint64_t duration = run->time ? excess(survey->end.time, run->time) : 0;
    facts->wall += MAX(span, duration);
    facts->kernels_account += account;
    facts->preemptions += survey->end.preemptions;
    facts->machine_cpu += survey->end.machine_busy * 10 * NS_PER_MS;
    facts->queued += survey->end.queued;
    facts->unmeasured += survey->unmeasured;
    facts->wait_status = facts->wait_status ? facts->wait_status : status;
    facts->attached |= run->attached_pid != 0;
    facts->ended &= survey->end.time != 0;
    facts->finished &= survey->end.time && WIFEXITED(status);

    if (!run->time) // it is written before the program starts
        profile_warn(profile,
                     "%s is damaged: the record of the run is missing, and with it the command; "
                     "copy the whole experiment",
                     experiment);
    else if (!survey->end.time)
        profile_warn(profile,
                     "%s is unfinished: the program is still running, or 'sonde record' was killed",
                     experiment);
    else if (WIFSIGNALED(status))
        profile_warn(
            profile,
            "the program was ended by signal %d (%s); the profile covers the run until then",
            WTERMSIG(status), strsignal(WTERMSIG(status)));
    if (duration && excess(span, duration) > duration / 10 + NS_PER_SECOND)
        profile_warn(profile,
                     "the program ran for %.1f s, but the records span %.1f s: a process outlived "
                     "it, or a recorded time is wrong",
                     (double)duration / NS_PER_SECOND, (double)span / NS_PER_SECOND);
    size_t unended = 0;
    VECTOR_EACH(file, &survey->images)
        unended += file->end.how == IMAGE_RUNNING &&
                   (file == &survey->images.items[survey->images.count - 1] ||
                    !image_file_continues(file, file + 1));
    if (unended && survey->end.time && !WIFSIGNALED(status))
        profile_warn(
            profile, "%zu process%s still running, or killed%s; the profile has the samples so far",
            unended, unended == 1 ? " is" : "es are",
            facts->samplers & 1 << SAMPLER_EXTERNAL ? ", or else " SAMPLER_FILE " was killed" : "");
    if (run->rate < run->requested_rate)
        profile_warn(profile,
                     "the rate was lowered from %" PRIu64 " to %" PRIu64
                     ", the most that the machine allows",
                     run->requested_rate, run->rate);
    if (!run->only.size && !run->only_ranks.size && !survey->lacks_launcher && !run->duration &&
        !facts->ran_out && excess(account, cpu) > MAX(account / 5, NOTABLE_CPU))
        profile_warn(profile,
                     "the kernel counts %.2f s of CPU time and the profile %.2f s; the rest went "
                     "to ending processes, or to those that could not be measured, as after a "
                     "change of user or root directory",
                     (double)account / NS_PER_SECOND, (double)cpu / NS_PER_SECOND);
}

void load_end_run(const struct intake *intake, uint64_t cpu_before)
{
    struct profile *profile = intake->profile;
    check_other_files(profile, intake->survey, intake->experiment);
    add_run(profile, intake->survey, intake->experiment,
            excess(intake->unsettled.last, intake->unsettled.first),
            intake->has_passed_over
                ? UINT64_MAX
                : profile_total(profile, METRIC_CPU) + profile->facts.paused - cpu_before);
}

void load_finish(struct profile *profile)
{
    constructs_sort(profile);
    quality_warn(profile);
    counts_warn(profile);
    off_cpu_warn(profile);
    runs_join(profile);
}

static struct error *load_run(struct profile *profile, const char *experiment,
                              struct slicer *slicer)
{
    SCOPED(file_list) files = {0};
    SCOPED(scans) scans = {0};
    SCOPED(survey) survey = {0};
    TRY(experiment_check(experiment));
    const struct trace_index *index = profile->mpi.index;
    if (!index)
        TRY(experiment_list_data(experiment, &files));
    scans_take(&scans, experiment, &files, 0, files.paths.count);
    TRY(survey_read(&survey, profile, experiment, index ? &index->files : &files,
                    index ? &index->scans : &scans));
    TRY(imports_check_filter(&profile->filter, &survey, experiment));
    *VECTOR_ADD(&profile->experiments) = arena_string(&profile->arena, experiment);
    uint64_t cpu_before = profile_total(profile, METRIC_CPU) + profile->facts.paused;
    runs_begin(profile, experiment);
    SCOPED(intake) intake = {0};
    intake_begin(&intake, profile, &survey, experiment, slicer);
    for (size_t next = 0; next < survey.images.count;)
        next = intake_add_process(&intake, next);
    intake_settle(&intake);
    load_end_run(&intake, cpu_before);
    runs_end(profile, intake_quote(profile, survey.run.command));
    if (slicer)
        slicer_end_run(slicer, profile->runs.items[profile->runs.count - 1].wall);
    return NULL;
}

struct error *profile_load(struct profile *profile, char *const *experiments, size_t count)
{
    SCOPED(slicer) slicer = {profile};
    for (size_t i = 0; i < count; i++)
        TRY(load_run(profile, experiments[i],
                     profile->filter.kinds || profile->tape ? &slicer : NULL));
    load_finish(profile);
    slicer_cut(&slicer);
    return NULL;
}
