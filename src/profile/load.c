#include "profile/load.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/settings.h"
#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "profile/counts.h"
#include "profile/off_cpu.h"
#include "profile/plausible.h"
#include "profile/quality.h"
#include "profile/runs.h"
#include "profile/slicer.h"
#include "profile/survey.h"

enum {
    MAX_EXIT_COST = 100 * NS_PER_US, // of a thread, after its last reading
};

struct holder {
    uint32_t thread; // the profile's
    uint64_t unseen_kernel;
};

// The experiment and the process whose images are being added.
struct current {
    struct profile *profile;
    struct ledger ledger;
    VECTOR(struct holder) holders; // for each of the ledger's accounts
    struct map metrics;            // by source
    const struct survey *survey;
    struct slicer *slicer; // NULL without a filter
    struct off_cpu off_cpu;
    uint32_t first_thread;
    uint64_t accounted; // the process's CPU time so far
};

// Arguments are stored with a NUL after each.
static const char *quote_command(struct profile *profile, struct bytes command)
{
    SCOPED(text) text = {0};
    for (size_t at = 0; at < command.size; at += strlen(command.chars + at) + 1) {
        text_add(&text, at ? " " : "");
        text_add_shell_word(&text, command.chars + at);
    }
    return arena_string(&profile->arena, text_string(&text));
}

static void charge(struct current *current, uint32_t thread, uint32_t node, uint64_t weight,
                   bool in_kernel)
{
    if (!weight)
        return;
    current->accounted += weight;
    *VECTOR_ADD(&current->profile->costs) = (struct cost){thread, node, METRIC_CPU, weight};
    if (in_kernel)
        *VECTOR_ADD(&current->profile->costs) = (struct cost){thread, node, METRIC_KERNEL, weight};
}

static void charge_special(struct current *current, uint32_t thread, uint32_t site, uint64_t weight)
{
    if (weight)
        charge(current, thread, profile_node(current->profile, NODE_ROOT, site), weight, false);
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

// The share of a thread's time that fell in pauses.
static double paused_share(const struct image_thread *thread)
{
    uint64_t cpu = excess(thread->clock.cpu, thread->start.cpu);
    return cpu ? (double)MIN(thread->clock.paused_cpu, cpu) / (double)cpu : 0;
}

// Returns the rest of `time`.
static uint64_t leave_out(struct current *current, uint64_t time, double share)
{
    uint64_t part = share < 1 ? MIN((uint64_t)((double)time * share), time) : time;
    current->accounted += part;
    current->profile->facts.paused += part;
    return time - part;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE((*(struct image_thread *const *)a)->start.thread,
                   (*(struct image_thread *const *)b)->start.thread);
}

// Gives the profile's index for each of the image's threads. An image's first thread carries on
// the process's first.
static uint32_t *add_threads(struct current *current, const struct image *image,
                             const struct image_file *file)
{
    struct profile *profile = current->profile;
    size_t count = image->threads.count;
    SCOPED_FREE struct image_thread **order = NEW_ARRAY(struct image_thread *, count);
    for (size_t i = 0; i < count; i++)
        order[i] = &image->threads.items[i];
    vector_sort(order, count, sizeof(struct image_thread *), by_number);

    uint32_t *indexes = NEW_ARRAY(uint32_t, count);
    profile->threads.items[current->first_thread].name = file->start.name.chars;
    for (size_t i = 0; i < count; i++) {
        uint32_t index =
            order[i]->start.thread ? (uint32_t)profile->threads.count : current->first_thread;
        if (order[i]->start.thread)
            *VECTOR_ADD(&profile->threads) =
                (struct thread){.process = (uint32_t)profile->processes.count - 1,
                                .number = index - current->first_thread,
                                .rank = file->rank,
                                .tid = order[i]->start.tid};
        struct thread *thread = &profile->threads.items[index];
        thread->samples += order[i]->samples;
        thread->life += order[i]->life;
        thread->name = order[i]->name ? order[i]->name : file->start.name.chars;
        indexes[order[i] - image->threads.items] = index;
    }
    return indexes;
}

// Moves the image's weights to the experiment's ledger, with a budget for each thread.
static void open_accounts(struct current *current, const struct image *image,
                          const struct record_image *start, const uint32_t *threads)
{
    struct ledger *ledger = &current->ledger;
    struct run_facts *facts = &current->profile->facts;
    ledger->period = MAX(ledger->period, start->rate ? NS_PER_SECOND / start->rate : 0);
    ledger->tick = MAX(ledger->tick, start->tick);
    facts->tick = MAX(facts->tick, start->tick);
    VECTOR_EACH(entry, &image->entries) {
        struct entry *moved = VECTOR_ADD(&ledger->entries);
        *moved = *entry;
        moved->thread += (uint32_t)ledger->accounts.count;
    }
    for (size_t i = 0; i < image->threads.count; i++) {
        const struct image_thread *thread = &image->threads.items[i];
        const struct record_thread_clock *clock = &thread->clock;
        uint64_t budget = leave_out(current, excess(clock->cpu, thread->start.cpu + clock->own_cpu),
                                    paused_share(thread)) +
                          thread->after_clock;
        // Short processes of one program are siblings too, as the children of a build are.
        bool is_short_process = !thread->start.thread && budget < ledger->period + ledger->tick;
        uint64_t family =
            is_short_process
                ? XXH3_64bits_withSeed(start->name.chars, start->name.size, start->flags)
                : hash_pair(current->first_thread + 1, thread->start.routine);
        // Else the other samples could grow into the time of the lost ones. The external sampler
        // does not know whose it has lost.
        if (clock->lost && start->rate && !(clock->samplers >> SAMPLER_EXTERNAL & 1))
            *VECTOR_ADD(&ledger->entries) = (struct entry){
                (uint32_t)ledger->accounts.count,
                profile_node(current->profile, NODE_ROOT, SITE_UNSAMPLED), WEIGHT_USER,
                MIN(clock->lost * (NS_PER_SECOND / start->rate), budget)};
        *VECTOR_ADD(&ledger->accounts) = (struct account){family, budget};
        *VECTOR_ADD(&current->holders) = (struct holder){threads[i], clock->unseen_kernel};
        current->accounted += budget;
        facts->lost += clock->lost;
        facts->skipped += clock->skipped;
        facts->samplers |= clock->samplers;
    }
}

static void close_accounts(struct current *current)
{
    struct ledger *ledger = &current->ledger;
    current->profile->facts.estimated += ledger_balance(ledger);
    VECTOR_EACH(entry, &ledger->entries)
        charge(current, current->holders.items[entry->thread].thread, entry->node, entry->weight,
               entry->source == WEIGHT_KERNEL || entry->source == WEIGHT_KERNEL_TICKS);
    for (size_t i = 0; i < current->holders.count; i++) {
        const struct holder *holder = &current->holders.items[i];
        uint64_t left = ledger->accounts.items[i].budget,
                 in_kernel = MIN(left, holder->unseen_kernel);
        charge_special(current, holder->thread, SITE_UNSAMPLED, left - in_kernel);
        if (in_kernel)
            charge(current, holder->thread,
                   profile_node(current->profile, NODE_ROOT, SITE_UNSAMPLED), in_kernel, true);
        current->profile->facts.unseen_kernel += in_kernel;
    }
    ledger_drop(ledger);
    VECTOR_FREE(&current->holders);
}

// What the process's clock has beyond its threads' readings: the exec and the loader, the last
// steps of threads that ended, and threads that the agent never saw.
static void charge_remainder(struct current *current, const struct image *image,
                             const uint32_t *threads, uint64_t remainder)
{
    size_t ended = 0;
    double paused = 0;
    VECTOR_EACH(thread, &image->threads) {
        ended += thread->clock.ended != 0;
        paused += paused_share(thread) / (double)image->threads.count;
    }
    remainder = leave_out(current, remainder, paused);
    uint64_t exit_cost = MIN(remainder / (ended + 1), MAX_EXIT_COST);
    for (size_t i = 0; i < image->threads.count; i++)
        if (image->threads.items[i].clock.ended)
            charge_special(current, threads[i], SITE_UNSAMPLED, exit_cost);
    charge_special(current, current->first_thread, SITE_UNSAMPLED, remainder - exit_cost * ended);
}

static void warn_of_damage(struct profile *profile, const char *path)
{
    profile_warn(profile, "%s is damaged, and part of it is left out", path);
}

// Returns the time of its last record.
static uint64_t add_image(struct current *current, const char *experiment,
                          const struct image_file *file)
{
    struct profile *profile = current->profile;
    SCOPED(image) image = {.slicer = current->slicer,
                           .keeps_moments = current->survey->run.blocked};
    image_read(&image, profile, experiment, file);
    if (image.keeps_moments)
        off_cpu_add(&current->off_cpu, &image, file,
                    file != current->survey->images.items && image_file_continues(file - 1, file));
    bool ends_well = plausible_end(&file->start, &file->end, image.threads.count);
    struct record_image_end end = ends_well ? file->end : (struct record_image_end){0};
    if ((image.damaged && !file->ran_out) || !ends_well || !image_has(&image, RECORD_IMAGE))
        warn_of_damage(profile, file->path);
    SCOPED_FREE uint32_t *threads = add_threads(current, &image, file);
    if (current->slicer)
        slicer_end_image(current->slicer, &image, file, threads);

    constructs_add(profile, &image, current->survey, file, threads);
    mpi_calls_add(profile, &image, current->survey, file, threads);
    counts_charge(profile, &image, &current->metrics, threads);

    uint64_t start_up = 0;
    VECTOR_EACH(thread, &image.threads)
        if (!thread->start.thread)
            start_up = excess(MIN(thread->start.cpu, file->start.cpu), current->accounted);
    if (file->start.flags & IMAGE_START_UNKNOWN)
        current->accounted += start_up;
    else
        charge_special(current, current->first_thread, SITE_UNSAMPLED,
                       leave_out(current, start_up, (file->start.flags & IMAGE_PAUSED) != 0));
    open_accounts(current, &image, &file->start, threads);
    for (size_t i = 0; i < image.threads.count; i++) {
        const struct image_thread *thread = &image.threads.items[i];
        uint64_t before_agent = thread->start.thread ? thread->start.cpu : 0;
        uint64_t ours = thread->clock.own_cpu + thread->clock.helper_cpu;
        double paused = paused_share(thread);
        charge_special(current, threads[i], SITE_SONDE, leave_out(current, ours, paused));
        charge_special(current, threads[i], SITE_UNSAMPLED,
                       leave_out(current, before_agent, paused));
    }
    VECTOR_EACH(mark, &image.marks)
        *VECTOR_ADD(&profile->marks) = (struct mark){
            mark->name, threads[mark->thread], survey_run_time(current->survey, file, mark->time)};
    charge_remainder(current, &image, threads, excess(end.cpu, current->accounted));
    return MAX(image.last_time, end.time);
}

// Returns the wall time that the processes' own records span.
static uint64_t add_processes(struct profile *profile, const struct survey *survey,
                              const char *experiment, struct slicer *slicer)
{
    struct current current = {.profile = profile,
                              .survey = survey,
                              .slicer = slicer,
                              .off_cpu = {profile, survey, experiment}};
    if (slicer)
        slicer_begin_run(slicer, survey, &current.metrics);
    profile->metrics.items[METRIC_CPU].runs++;
    profile->metrics.items[METRIC_KERNEL].runs++;
    off_cpu_declare(profile, survey, &current.metrics);
    counts_declare(profile, survey, &current.metrics);
    constructs_declare(profile, survey, &current.metrics);
    uint64_t first = UINT64_MAX, last = 0;
    VECTOR_EACH(file, &survey->images) {
        if (file == survey->images.items || !image_file_continues(file - 1, file)) {
            current.first_thread = (uint32_t)profile->threads.count;
            current.accounted = 0;
            *VECTOR_ADD(&profile->threads) =
                (struct thread){.process = (uint32_t)profile->processes.count,
                                .rank = file->rank,
                                .tid = file->start.pid};
            VECTOR_ADD(&profile->processes)->world = NONE;
        }
        struct process *process = &profile->processes.items[profile->processes.count - 1];
        *process = (struct process){.name = file->start.name.chars,
                                    .host = file->start.host.chars,
                                    .command = quote_command(profile, file->start.command),
                                    .pid = file->start.pid,
                                    .rank = file->rank,
                                    .world = file->world.size ? file->world_index : process->world};
        uint64_t end = add_image(&current, experiment, file);
        if (file->start.real_time) {
            first = MIN(first, file->start.real_time);
            last = MAX(last, file->start.real_time + excess(end, file->start.time));
        }
    }
    close_accounts(&current);
    map_drop(&current.metrics);
    off_cpu_drop(&current.off_cpu);
    return excess(last, first);
}

// The run's file, the notes on programs that were not measured, and what is left of images.
static void check_other_files(struct profile *profile, const struct survey *survey,
                              const char *experiment)
{
    SCOPED(map) images = {0};
    VECTOR_EACH(file, &survey->images)
        map_intern_string(&images, file->path, 0);
    size_t empty = 0;
    VECTOR_EACH(path, &survey->files.paths) {
        if (!map_intern_string(&images, *path, 1))
            continue;
        SCOPED(profile) *scratch = profile_create(); // a process may have started in it by now
        SCOPED(image) image = {0};
        image_read(&image, scratch, experiment, &(struct image_file){.path = *path});
        if (image.damaged ||
            (image_has(&image, RECORD_IMAGE_END) && !image_has(&image, RECORD_IMAGE)))
            warn_of_damage(profile, *path);
        else
            empty += !image.kinds && access(*path, R_OK) == 0;
    }
    if (empty && survey->end.time)
        profile_warn(profile,
                     "%s has %zu empty data file%s, so processes are missing: they had only just "
                     "started or could not write, or their data was lost later",
                     experiment, empty, string_plural(empty));
}

static void add_run(struct profile *profile, const struct survey *survey, const char *experiment,
                    uint64_t span, uint64_t cpu)
{
    struct run_facts *facts = &profile->facts;
    const struct record_run *run = &survey->run;
    if (!facts->command && run->time) {
        facts->command = quote_command(profile, run->command);
        facts->host = run->host.chars;
        facts->started = run->real_time;
        facts->requested_rate = run->requested_rate;
    }
    int status = (int)survey->end.wait_status;
    uint64_t account = survey->end.user_cpu + survey->end.system_cpu;
    uint64_t duration = run->time ? excess(survey->end.time, run->time) : 0;
    facts->wall += MAX(span, duration);
    facts->kernels_account += account;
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

struct error *profile_load(struct profile *profile, char *const *experiments, size_t count)
{
    SCOPED(slicer) slicer = {profile};
    bool is_filtered = profile->filter.kinds != 0;
    for (size_t i = 0; i < count; i++) {
        SCOPED(survey) survey = {0};
        TRY(survey_take(&survey, profile, experiments[i]));
        if (!survey.images.count)
            return explain_emptiness(&survey, experiments[i]);
        *VECTOR_ADD(&profile->experiments) = arena_string(&profile->arena, experiments[i]);
        uint64_t cpu_before = profile_total(profile, METRIC_CPU) + profile->facts.paused;
        runs_begin(profile, experiments[i]);
        uint64_t span =
            add_processes(profile, &survey, experiments[i], is_filtered ? &slicer : NULL);
        check_other_files(profile, &survey, experiments[i]);
        add_run(profile, &survey, experiments[i], span,
                profile_total(profile, METRIC_CPU) + profile->facts.paused - cpu_before);
        runs_end(profile, quote_command(profile, survey.run.command));
        if (is_filtered)
            slicer_end_run(&slicer, profile->runs.items[i].wall);
    }
    constructs_sort(profile);
    mpi_calls_sort(profile);
    quality_warn(profile);
    counts_warn(profile);
    off_cpu_warn(profile);
    runs_join(profile);
    slicer_cut(&slicer);
    return NULL;
}
