#include "profile/intake.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/sys.h"
#include "base/wide.h"
#include "profile/counts.h"
#include "profile/imports.h"
#include "profile/plausible.h"

enum {
    MAX_EXIT_COST = 100 * NS_PER_US, // of a thread, after its last reading
};

// Arguments are stored with a NUL after each.
const char *intake_quote(struct profile *profile, struct bytes command)
{
    SCOPED(text) text = {0};
    for (size_t at = 0; at < command.size; at += strlen(command.chars + at) + 1) {
        text_add(&text, at ? " " : "");
        text_add_shell_word(&text, command.chars + at);
    }
    return arena_string(&profile->arena, text_string(&text));
}

static void charge(struct intake *intake, uint32_t thread, uint32_t node, uint64_t weight,
                   bool in_kernel)
{
    if (!weight)
        return;
    intake->accounted += weight;
    *VECTOR_ADD(&intake->profile->costs) = (struct cost){thread, node, METRIC_CPU, weight};
    if (in_kernel)
        *VECTOR_ADD(&intake->profile->costs) = (struct cost){thread, node, METRIC_KERNEL, weight};
}

static void charge_special(struct intake *intake, uint32_t thread, uint32_t site, uint64_t weight)
{
    if (weight)
        charge(intake, thread, profile_node(intake->profile, NODE_ROOT, site), weight, false);
}

// The share of a thread's time that fell in pauses.
static double paused_share(const struct image_thread *thread)
{
    uint64_t cpu = excess(thread->clock.cpu, thread->start.cpu);
    return cpu ? (double)MIN(thread->clock.paused_cpu, cpu) / (double)cpu : 0;
}

// Returns the rest of `time`.
static uint64_t leave_out(struct intake *intake, uint64_t time, double share)
{
    uint64_t part = share < 1 ? MIN((uint64_t)((double)time * share), time) : time;
    intake->accounted += part;
    intake->profile->facts.paused += part;
    return time - part;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE((*(struct image_thread *const *)a)->start.thread,
                   (*(struct image_thread *const *)b)->start.thread);
}

// Gives the profile's index for each of the image's threads. An image's first thread carries on
// the process's first.
static uint32_t *add_threads(struct intake *intake, const struct image *image,
                             const struct image_file *file)
{
    struct profile *profile = intake->profile;
    size_t count = image->threads.count;
    SCOPED_FREE struct image_thread **order = NEW_ARRAY(struct image_thread *, count);
    for (size_t i = 0; i < count; i++)
        order[i] = &image->threads.items[i];
    vector_sort(order, count, sizeof(struct image_thread *), by_number);

    uint32_t *indexes = NEW_ARRAY(uint32_t, count);
    profile->threads.items[intake->first_thread].name = file->start.name.chars;
    for (size_t i = 0; i < count; i++) {
        uint32_t index =
            order[i]->start.thread ? (uint32_t)profile->threads.count : intake->first_thread;
        if (order[i]->start.thread)
            *VECTOR_ADD(&profile->threads) =
                (struct thread){.process = (uint32_t)profile->processes.count - 1,
                                .number = index - intake->first_thread,
                                .rank = file->rank,
                                .tid = order[i]->start.tid};
        struct thread *thread = &profile->threads.items[index];
        if (file->start.flags & IMAGE_IMPORTED)
            thread->tid = order[i]->start.tid;
        thread->samples += order[i]->samples;
        thread->life += order[i]->life;
        if (order[i]->start.thread)
            thread->began = survey_run_time(intake->survey, file, order[i]->start.time);
        thread->ended = survey_run_time(
            intake->survey, file, order[i]->clock.ended ? order[i]->clock.time : image->last_time);
        thread->allowed_processors = (uint32_t)order[i]->clock.allowed_processors;
        thread->allowed_set = (uint32_t)order[i]->clock.allowed_set;
        thread->name = order[i]->name ? order[i]->name : file->start.name.chars;
        indexes[order[i] - image->threads.items] = index;
    }
    return indexes;
}

// Moves the image's weights to the books, with a budget for each thread.
static void open_accounts(struct intake *intake, const struct image *image,
                          const struct record_image *start, const uint32_t *threads)
{
    struct run_facts *facts = &intake->profile->facts;
    SCOPED_FREE struct place {
        struct ledger *ledger;
        uint32_t account;
    } *places = NEW_ARRAY(struct place, image->threads.count);
    for (size_t i = 0; i < image->threads.count; i++) {
        const struct image_thread *thread = &image->threads.items[i];
        const struct record_thread_clock *clock = &thread->clock;
        uint64_t budget = leave_out(intake, excess(clock->cpu, thread->start.cpu + clock->own_cpu),
                                    paused_share(thread)) +
                          thread->after_clock;
        // Short processes of one program are siblings too, as the children of a build are.
        bool is_short_process =
            !thread->start.thread && budget < intake->survey->period + intake->survey->tick;
        struct books *books = is_short_process ? &intake->unsettled.books : &intake->books;
        struct ledger *ledger = &books->ledger;
        places[i] = (struct place){ledger, (uint32_t)ledger->accounts.count};
        uint64_t family = is_short_process ? XXH3_64bits_withSeed(start->name.chars,
                                                                  start->name.size, start->flags)
                                           : thread->start.routine;
        // Else the other samples could grow into the time of the lost ones. The external sampler
        // does not know whose it has lost.
        if (clock->lost && start->rate && !(clock->samplers >> SAMPLER_EXTERNAL & 1))
            *VECTOR_ADD(&ledger->entries) = (struct entry){
                (uint32_t)ledger->accounts.count,
                profile_node(intake->profile, NODE_ROOT, SITE_UNSAMPLED), WEIGHT_USER,
                MIN(clock->lost * (NS_PER_SECOND / start->rate), budget)};
        *VECTOR_ADD(&ledger->accounts) = (struct account){family, budget};
        *VECTOR_ADD(&books->holders) = (struct holder){threads[i], clock->unseen_kernel};
        intake->accounted += budget;
        facts->lost += clock->lost;
        facts->skipped += clock->skipped;
        facts->samplers |= clock->samplers;
    }
    VECTOR_EACH(entry, &image->entries)
        *VECTOR_ADD(&places[entry->thread].ledger->entries) = (struct entry){
            places[entry->thread].account, entry->node, entry->source, entry->weight};
}

static void close_accounts(struct intake *intake, struct books *books)
{
    struct ledger *ledger = &books->ledger;
    ledger->period = intake->survey->period;
    ledger->tick = intake->survey->tick;
    intake->profile->facts.estimated += ledger_balance(ledger);
    VECTOR_EACH(entry, &ledger->entries)
        charge(intake, books->holders.items[entry->thread].thread, entry->node, entry->weight,
               entry->source == WEIGHT_KERNEL || entry->source == WEIGHT_KERNEL_TICKS);
    for (size_t i = 0; i < books->holders.count; i++) {
        const struct holder *holder = &books->holders.items[i];
        uint64_t left = ledger->accounts.items[i].budget,
                 in_kernel = MIN(left, holder->unseen_kernel);
        charge_special(intake, holder->thread, SITE_UNSAMPLED, left - in_kernel);
        if (in_kernel)
            charge(intake, holder->thread, profile_node(intake->profile, NODE_ROOT, SITE_UNSAMPLED),
                   in_kernel, true);
        intake->profile->facts.unseen_kernel += in_kernel;
    }
    ledger->entries.count = ledger->accounts.count = books->holders.count = ledger->stride = 0;
}

// What the process's clock has beyond its threads' readings: the exec and the loader, the last
// steps of threads that ended, and threads that the agent never saw.
static void charge_remainder(struct intake *intake, const struct image *image,
                             const uint32_t *threads, uint64_t remainder)
{
    size_t ended = 0;
    double paused = 0;
    VECTOR_EACH(thread, &image->threads) {
        ended += thread->clock.ended != 0;
        paused += paused_share(thread) / (double)image->threads.count;
    }
    remainder = leave_out(intake, remainder, paused);
    uint64_t exit_cost = MIN(remainder / (ended + 1), MAX_EXIT_COST);
    for (size_t i = 0; i < image->threads.count; i++)
        if (image->threads.items[i].clock.ended)
            charge_special(intake, threads[i], SITE_UNSAMPLED, exit_cost);
    charge_special(intake, intake->first_thread, SITE_UNSAMPLED, remainder - exit_cost * ended);
}

// Whose it was is not known, so each thread gives its share.
static void take_out_stolen_time(struct image *image, uint64_t stolen)
{
    uint64_t all = 0;
    VECTOR_EACH(thread, &image->threads)
        all += excess(thread->clock.cpu, thread->start.cpu);
    VECTOR_EACH(thread, &image->threads) {
        struct record_thread_clock *clock = &thread->clock;
        uint64_t cpu = excess(clock->cpu, thread->start.cpu);
        if (!cpu)
            continue;
        uint64_t own = wide_scale(cpu, MIN(stolen, all), MAX(all, cpu)),
                 paused = wide_scale(own, MIN(clock->paused_cpu, cpu), cpu);
        clock->cpu -= own;
        clock->paused_cpu -= paused;
        clock->unseen_kernel = excess(clock->unseen_kernel, own - paused);
    }
}

void intake_warn_of_damage(struct profile *profile, const char *path, uint32_t rank)
{
    if (rank == NONE)
        profile_warn(profile, "%s is damaged, and part of it is left out", path);
    else
        profile_warn(profile, "%s is damaged, and part of rank %" PRIu32 " is left out", path,
                     rank);
}

// Returns the time of its last record.
static uint64_t add_image(struct intake *intake, const struct image_file *file)
{
    struct profile *profile = intake->profile;
    SCOPED(image) image = {.slicer = intake->slicer, .keeps_moments = intake->survey->run.blocked};
    image_read(&image, profile, intake->experiment, file);
    if (image.keeps_moments)
        off_cpu_add(&intake->off_cpu, &image, file,
                    file != intake->survey->images.items && image_file_continues(file - 1, file));
    bool ends_well = plausible_end(&file->start, &file->end, image.threads.count);
    struct record_image_end end = ends_well ? file->end : (struct record_image_end){0};
    if ((image.damaged && !file->ran_out) || !ends_well || !image_has(&image, RECORD_IMAGE))
        intake_warn_of_damage(profile, file->path, file->rank);
    take_out_stolen_time(&image, end.stolen);
    SCOPED_FREE uint32_t *threads = add_threads(intake, &image, file);
    if (intake->slicer)
        slicer_end_image(intake->slicer, &image, file, threads);

    constructs_add(profile, &image, intake->survey, file, threads);
    mpi_calls_add(profile, &image, intake->survey, file, threads);
    counts_charge(profile, &image, &intake->metrics, threads);
    imports_charge(profile, &image, &intake->metrics, threads, intake->slicer);

    uint64_t start_up = 0;
    VECTOR_EACH(thread, &image.threads)
        if (!thread->start.thread)
            start_up = excess(MIN(thread->start.cpu, file->start.cpu), intake->accounted);
    if (file->start.flags & IMAGE_START_UNKNOWN)
        intake->accounted += start_up;
    else
        charge_special(intake, intake->first_thread, SITE_UNSAMPLED,
                       leave_out(intake, start_up, (file->start.flags & IMAGE_PAUSED) != 0));
    open_accounts(intake, &image, &file->start, threads);
    if (file->was_thinned)
        intake->books.ledger.stride = MAX(intake->books.ledger.stride, image.heaviest);
    for (size_t i = 0; i < image.threads.count; i++) {
        const struct image_thread *thread = &image.threads.items[i];
        uint64_t before_agent = thread->start.thread ? thread->start.cpu : 0;
        uint64_t ours = thread->clock.own_cpu + thread->clock.helper_cpu;
        double paused = paused_share(thread);
        charge_special(intake, threads[i], SITE_SONDE, leave_out(intake, ours, paused));
        charge_special(intake, threads[i], SITE_UNSAMPLED, leave_out(intake, before_agent, paused));
    }
    VECTOR_EACH(mark, &image.marks)
        *VECTOR_ADD(&profile->marks) = (struct mark){
            mark->name, threads[mark->thread], survey_run_time(intake->survey, file, mark->time)};
    charge_remainder(intake, &image, threads, excess(end.cpu, intake->accounted));
    return MAX(image.last_time, end.time);
}

static bool is_read(const struct profile *profile, const struct image_file *file)
{
    return profile->mpi.reading == READING_ALL_IMAGES ||
           (profile->mpi.reading == READING_LISTED_IMAGES &&
            filter_admits(&profile->filter, FILTER_RANK, file->rank) &&
            filter_admits(&profile->filter, FILTER_PROCESS, profile->processes.count - 1));
}

// Returns the time of its last record, as far as that is known.
static uint64_t pass_over_image(struct intake *intake, const struct image_file *file)
{
    intake->has_passed_over = true;
    struct image image = {.mpi.first_instant = intake->profile->mpi.instants.held.count};
    mpi_calls_add(intake->profile, &image, intake->survey, file, NULL);
    return plausible_end(&file->start, &file->end, 1) ? file->end.time : file->last_tick_time;
}

void intake_begin(struct intake *intake, struct profile *profile, const struct survey *survey,
                  const char *experiment, struct slicer *slicer)
{
    *intake = (struct intake){profile, survey, experiment, slicer,
                              .off_cpu = {profile, survey, experiment}};
    if (slicer)
        slicer_begin_run(slicer, survey, &intake->metrics);
    if (survey->run.imported) {
        imports_declare(profile, survey, &intake->metrics);
        return;
    }
    for (uint32_t metric = METRIC_CPU; metric <= METRIC_KERNEL; metric++) {
        profile->metrics.items[metric].runs++;
        profile->metrics.items[metric].is_known = true;
    }
    profile->facts.tick = MAX(profile->facts.tick, survey->tick);
    off_cpu_declare(profile, survey, &intake->metrics);
    counts_declare(profile, survey, &intake->metrics);
    constructs_declare(profile, survey, &intake->metrics);
}

size_t intake_add_process(struct intake *intake, size_t first)
{
    struct profile *profile = intake->profile;
    const struct image_file *images = intake->survey->images.items, *file = images + first;
    intake->first_thread = (uint32_t)profile->threads.count;
    intake->accounted = 0;
    *VECTOR_ADD(&profile->threads) =
        (struct thread){.process = (uint32_t)profile->processes.count,
                        .rank = file->rank,
                        .tid = file->start.pid,
                        .began = survey_run_time(intake->survey, file, file->start.time)};
    struct process *process = VECTOR_ADD(&profile->processes);
    process->world = NONE;
    struct unsettled *span = &intake->unsettled;
    do {
        *process = (struct process){.name = file->start.name.chars,
                                    .host = file->start.host.chars,
                                    .command = intake_quote(profile, file->start.command),
                                    .pid = file->start.pid,
                                    .rank = file->rank,
                                    .world = file->world.size ? file->world_index : process->world};
        uint64_t end = (is_read(profile, file) ? add_image : pass_over_image)(intake, file),
                 start = file->start.real_time;
        if (start) {
            span->first = span->first ? MIN(span->first, start) : start;
            span->last = MAX(span->last, start + excess(end, file->start.time));
        }
    } while (++file < images + intake->survey->images.count &&
             image_file_continues(file - 1, file));
    close_accounts(intake, &intake->books);
    instants_end_process(&profile->mpi.instants);
    return (size_t)(file - images);
}

void intake_settle(struct intake *intake)
{
    close_accounts(intake, &intake->unsettled.books);
}

void books_drop(struct books *books)
{
    ledger_drop(&books->ledger);
    VECTOR_FREE(&books->holders);
}

void intake_drop(struct intake *intake)
{
    map_drop(&intake->metrics);
    off_cpu_drop(&intake->off_cpu);
    books_drop(&intake->books);
    books_drop(&intake->unsettled.books);
}
