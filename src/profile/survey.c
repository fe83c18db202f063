#include "profile/survey.h"

#include <errno.h>
#include <sys/param.h>

#include "base/mapped_file.h"
#include "base/sys.h"
#include "format/explanation.h"
#include "format/reader.h"
#include "profile/kernel.h"

enum {
    MAX_LISTED_UNMEASURED = 8
};

struct pass {
    struct survey *survey;
    struct profile *profile;
    struct image_file image;
    struct map unmeasured_paths;
};

// Moves a string into the profile, where it ends in a NUL.
static void keep(struct pass *pass, struct bytes *bytes)
{
    bytes->chars = arena_copy(&pass->profile->arena, bytes->chars, bytes->size);
}

static void warn_of_notice(struct pass *pass, const struct record_notice *notice)
{
    const struct record_image *image = &pass->image.start;
    const char *error = strerror((int)notice->error);
    double age = (double)(notice->time - image->time) / NS_PER_SECOND;
    switch (notice->code) {
    case NOTICE_WRITE_FAILED:
        pass->image.ran_out = pass->profile->facts.ran_out = true;
        profile_warn(pass->profile, "the data of %s ends %.1f s after its start (%s); record to %s",
                     image->name.chars, age, error,
                     notice->error == EACCES || notice->error == ENOENT
                         ? "a place that it can reach and write to until its end"
                         : "a place with more room");
        break;
    case NOTICE_WITHDRAWN:
        profile_warn(pass->profile,
                     "%s and its children were not measured from %.1f s after its start, when it "
                     "installed a seccomp filter that forbids system calls that Sonde needs; turn "
                     "its sandbox off to measure them",
                     image->name.chars, age);
        break;
    case NOTICE_PERF_FORBIDDEN:
        profile_warn(pass->profile,
                     "%s installed a seccomp filter that forbids perf events, so the timer sampled "
                     "it from then on; turn its sandbox off for the full rate",
                     image->name.chars);
        break;
    case NOTICE_NO_SAMPLER:
        profile_warn(pass->profile,
                     "some threads could not be sampled (%s), so their time is <unsampled>; see "
                     "'sonde doctor'",
                     error);
        break;
    case NOTICE_NO_DECODER:
        profile_warn(pass->profile, "the agent could not load its instruction decoder, so stacks "
                                    "stop in code without unwind tables; install Sonde again");
        break;
    case NOTICE_TIMER_MAY_INTERRUPT:
        profile_warn(pass->profile, "on this kernel the timer sampler can make a system call fail "
                                    "with EINTR; allow perf events, or use Linux 5.10 or later");
        break;
    case NOTICE_NO_KERNEL_TIME:
        profile_warn(pass->profile, "time in the kernel could not be sampled and is <unsampled>; "
                                    "that needs CPU timers and Linux 5.10 or later");
        break;
    case NOTICE_TOO_MANY_MODULES:
        profile_warn(
            pass->profile,
            "%s used more libraries than the agent can track, and the rest is <unknown code>",
            image->name.chars);
        break;
    case NOTICE_LOST_TRACK:
        profile_warn(pass->profile,
                     "the external sampler fell behind, so it may lack short threads and part of "
                     "the CPU time of others; raise 'ulimit -l', or leave it a processor");
        break;
    case NOTICE_NO_BLOCKED_STACKS:
        profile_warn(pass->profile,
                     "some blocked time has no stack, since its process may not be traced; it must "
                     "be dumpable, and kernel.yama.ptrace_scope at most 1, or 0 for --pid");
        break;
    case NOTICE_OTHER_OMP_TOOL:
        pass->profile->sync.is_explained = true;
        profile_warn(pass->profile,
                     "OpenMP's constructs were not seen in %s: its runtime serves one tool, and it "
                     "has another; run it without that, OMP_TOOL_LIBRARIES or ThreadSanitizer",
                     image->name.chars);
        break;
    case NOTICE_TOO_MANY_SITES:
        profile_warn(pass->profile,
                     "%s has more sites of constructs and locks than the agent can track, and the "
                     "later ones are left out",
                     image->name.chars);
        break;
    case NOTICE_TOO_MANY_ORIGINS:
        profile_warn(pass->profile,
                     "%s creates tasks on more call paths than the agent can track, so some stand "
                     "under another path to the same directive",
                     image->name.chars);
        break;
    default: {
        SCOPED_FREE char *explanation = explanation_of_event_notice(notice);
        if (explanation)
            profile_warn(pass->profile, "%s", explanation);
    }
    }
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
    } record;
    if ((kind > RECORD_NOTICE && kind != RECORD_EVENT && kind != RECORD_KERNEL_SYMBOL &&
         kind != RECORD_SITE) ||
        kind == RECORD_MODULE || !record_decode(body, (enum record_kind)kind, &record))
        return;
    if (kind == RECORD_RUN) {
        keep(pass, &record.run.host);
        keep(pass, &record.run.command);
        keep(pass, &record.run.only);
        pass->survey->run = record.run;
    } else if (kind == RECORD_RUN_END) {
        pass->survey->end = record.run_end;
    } else if (kind == RECORD_IMAGE) {
        keep(pass, &record.image.host);
        keep(pass, &record.image.boot_id);
        keep(pass, &record.image.name);
        keep(pass, &record.image.command);
        pass->image.start = record.image;
    } else if (kind == RECORD_IMAGE_END) {
        pass->image.end = record.image_end;
    } else if (kind == RECORD_EVENT) {
        keep(pass, &record.event.name);
        keep(pass, &record.event.meaning);
        *VECTOR_ADD(&pass->survey->events) = record.event;
    } else if (kind == RECORD_KERNEL_SYMBOL) {
        kernel_add_symbol(pass->profile, &record.symbol);
    } else if (kind == RECORD_SITE) {
        pass->survey->has_constructs |= record.site.construct > CONSTRUCT_POSIX;
    } else if (kind == RECORD_UNMEASURED) {
        warn_of_unmeasured(pass, &record.unmeasured);
    } else if (kind == RECORD_NOTICE && record.notice.code < NOTICE_CODES) {
        notices[record.notice.code] = record.notice;
    }
}

static struct error *read_file(struct pass *pass, const char *experiment, const char *path)
{
    SCOPED(mapped_file) file = {0};
    int error = mapped_file_open(&file, path);
    if (error && error != ENOENT) // the note of an exec that failed is taken back
        profile_warn(pass->profile, "cannot read %s: %s; its process is missing", path,
                     strerror(error));
    pass->image = (struct image_file){
        .path = path,
        .start = {.host = bytes_of(""), .boot_id = bytes_of(""), .name = bytes_of("?")}};
    struct record_notice notices[NOTICE_CODES] = {0};
    struct chunk_scan scan = {.bytes = file.bytes, .size = file.size};
    bool has_samples = false;
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        has_samples |= chunk.stream == STREAM_SAMPLES;
        uint64_t kind;
        for (struct cursor body;
             chunk.stream == STREAM_PROCESS && record_next(&chunk.records, &kind, &body);)
            read_record(pass, kind, body, notices);
    }
    if (scan.new_version)
        return experiment_too_new(experiment, scan.new_version);
    for (int code = 0; code < NOTICE_CODES; code++)
        warn_of_notice(pass, &notices[code]);
    if (pass->image.start.flags & IMAGE_OFF_CPU)
        *VECTOR_ADD(&pass->survey->watches) = pass->image;
    else if (pass->image.start.pid || has_samples)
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

struct error *survey_take(struct survey *survey, struct profile *profile, const char *experiment)
{
    TRY(experiment_check(experiment));
    TRY(experiment_list_data(experiment, &survey->files));
    struct pass pass = {.survey = survey, .profile = profile};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < survey->files.paths.count; i++)
        error = read_file(&pass, experiment, survey->files.paths.items[i]);
    map_drop(&pass.unmeasured_paths);
    VECTOR_SORT(&survey->images, by_process_then_time);
    VECTOR_SORT(&survey->watches, by_pid_then_time);
    return error;
}

uint64_t survey_run_time(const struct survey *survey, const struct image_file *file, uint64_t time)
{
    uint64_t began =
        survey->run.real_time ? survey->run.real_time : survey->images.items[0].start.real_time;
    uint64_t real_time = file->start.real_time + (time - file->start.time);
    return real_time > began ? real_time - began : 0;
}

void survey_drop(struct survey *survey)
{
    file_list_drop(&survey->files);
    VECTOR_FREE(&survey->images);
    VECTOR_FREE(&survey->watches);
    VECTOR_FREE(&survey->events);
}
