// A digest as bytes, for another host or for the summary's index. Whatever changes here, or in what
// loading computes, needs a new SUMMARY_VERSION.
#include <sys/param.h>

#include "base/parallel.h"
#include "profile/kernel.h"
#include "summary/digest.h"

static void code_facts(struct codec *codec, struct run_facts *facts)
{
    CODE_STRING_OR_NULL(codec, facts->command);
    CODE_STRING_OR_NULL(codec, facts->host);
    CODE_STRING_OR_NULL(codec, facts->directory);
    CODE_STRING_OR_NULL(codec, facts->version);
    CODE_STRING_OR_NULL(codec, facts->comments);
    uint64_t *const numbers[] = {
        &facts->started,         &facts->requested_rate, &facts->tick,        &facts->wall,
        &facts->kernels_account, &facts->samples,        &facts->complete,    &facts->lost,
        &facts->skipped,         &facts->estimated,      &facts->paused,      &facts->unseen_kernel,
        &facts->unmeasured,      &facts->samplers,       &facts->preemptions, &facts->queued,
        &facts->machine_cpu};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        CODE(codec, *numbers[i]);
    for (int end = 0; end < STACK_ENDS; end++)
        CODE(codec, facts->stack_ends[end]);
    CODE(codec, facts->wait_status);
    CODE(codec, facts->ended);
    CODE(codec, facts->finished);
    CODE(codec, facts->ran_out);
    CODE(codec, facts->attached);
    CODE(codec, facts->imported);
    CODE(codec, facts->lacks_samples);
}

static void code_metrics(struct codec *codec, struct profile *profile)
{
    profile->metrics.count = codec->arena ? 0 : profile->metrics.count;
    CODE_EACH(codec, metric, &profile->metrics) {
        CODE_STRING(codec, metric->name);
        CODE_STRING_OR_NULL(codec, metric->meaning);
        CODE(codec, metric->is_time);
        CODE(codec, metric->is_known);
        CODE(codec, metric->is_user_only);
        CODE(codec, metric->runs);
        CODE(codec, metric->samples);
        CODE(codec, metric->lost);
        CODE(codec, metric->enabled);
        CODE(codec, metric->running);
        CODE_STRING_OR_NULL(codec, metric->unit);
        CODE(codec, metric->lacks_samples);
    }
    if (profile->metrics.count <= METRIC_KERNEL)
        cursor_fail(&codec->in);
}

static void code_modules(struct codec *codec, struct profile *profile)
{
    CODE_EACH(codec, module, &profile->modules) {
        CODE_STRING(codec, module->name);
        CODE_STRING(codec, module->path);
        CODE_EACH(codec, path, &module->other_paths)
            CODE_STRING(codec, *path);
        module->id.size = (uint8_t)codec_index(codec, module->id.size, MODULE_ID_MAX + 1, false);
        codec_bytes(codec, module->id.bytes, module->id.size);
        CODE(codec, module->id.from_content);
        CODE(codec, module->recorded);
        CODE(codec, module->is_named);
    }
    CODE_INDEX_OR_NONE(codec, profile->kernel.module, profile->modules.count);
    CODE_INDEX_OR_NONE(codec, profile->sync.module, profile->modules.count);
    CODE_INDEX_OR_NONE(codec, profile->mpi.module, profile->modules.count);
}

static void code_paths(struct codec *codec, struct profile *profile)
{
    CODE_EACH_FROM(codec, site, &profile->sites, SPECIAL_SITES) {
        CODE_INDEX(codec, site->module, profile->modules.count);
        CODE(codec, site->address);
        site->function = NONE;
    }
    CODE_EACH_FROM(codec, node, &profile->nodes, NODE_ROOT + 1) {
        CODE_INDEX(codec, node->parent, node_at);
        CODE_INDEX(codec, node->site, profile->sites.count);
    }
    CODE_EACH(codec, site, &profile->sync.sites) {
        CODE_INDEX(codec, site->construct, CONSTRUCT_KINDS);
        CODE(codec, site->closes);
        CODE(codec, site->is_indirect);
        CODE_INDEX(codec, site->kind, CALL_KINDS);
        CODE_STRING(codec, site->call);
        CODE_INDEX_OR_NONE(codec, site->site, profile->sites.count);
        CODE_INDEX_OR_NONE(codec, site->body, profile->sites.count);
        CODE(codec, site->address);
        CODE(codec, site->closer);
    }
    VECTOR_EACH(site, &profile->sites)
        if (constructs_has_site(profile, site) &&
            constructs_index_of(site) >= profile->sync.sites.count)
            cursor_fail(&codec->in);
}

static void code_sums(struct codec *codec, struct profile *profile)
{
    CODE_EACH(codec, cost, &profile->costs) {
        cost->thread = (uint32_t)cost_at;
        CODE_INDEX(codec, cost->node, profile->nodes.count);
        CODE_INDEX(codec, cost->metric, profile->metrics.count);
        CODE(codec, cost->weight);
    }
    CODE_EACH(codec, hit, &profile->hits) {
        hit->thread = (uint32_t)hit_at;
        CODE_INDEX(codec, hit->node, profile->nodes.count);
        CODE_INDEX(codec, hit->metric, profile->metrics.count);
        CODE(codec, hit->stack_end);
        CODE(codec, hit->samples);
    }
}

// Most are the same as their neighbour's.
static void code_repeated(struct codec *codec, const char **string, const char **previous)
{
    if (codec_number(codec, *previous && *string && strcmp(*string, *previous) == 0) && *previous)
        *string = *previous;
    else
        *previous = CODE_STRING(codec, *string);
}

static void code_threads(struct codec *codec, struct profile *profile)
{
    const char *name = NULL, *host = NULL, *command = NULL;
    CODE_EACH(codec, world, &profile->mpi.worlds)
        CODE(codec, world->size);
    CODE_EACH(codec, process, &profile->processes) {
        code_repeated(codec, &process->name, &name);
        code_repeated(codec, &process->host, &host);
        code_repeated(codec, &process->command, &command);
        CODE(codec, process->pid);
        CODE_INDEX_OR_NONE(codec, process->rank, NONE);
        CODE_INDEX_OR_NONE(codec, process->world, profile->mpi.worlds.count);
    }
    CODE_EACH(codec, thread, &profile->threads) {
        CODE_INDEX(codec, thread->process, profile->processes.count);
        CODE(codec, thread->number);
        CODE_INDEX_OR_NONE(codec, thread->rank, NONE);
        CODE(codec, thread->tid);
        CODE(codec, thread->samples);
        CODE(codec, thread->life);
        CODE(codec, thread->began);
        CODE(codec, thread->ended);
        CODE(codec, thread->allowed_processors);
        CODE(codec, thread->allowed_set);
        code_repeated(codec, &thread->name, &name);
    }
    CODE_EACH(codec, mark, &profile->marks) {
        code_repeated(codec, &mark->name, &name);
        CODE_INDEX(codec, mark->thread, profile->threads.count);
        CODE(codec, mark->time);
    }
}

struct batches {
    struct profile *profile;
    struct codec *codecs;
};

static void code_batch(void *context, size_t batch)
{
    const struct batches *batches = context;
    const struct profile *profile = batches->profile;
    struct codec codec = batches->codecs[batch]; // its neighbours share a cache line
    size_t end = MIN((batch + 1) * DIGEST_BATCH, profile->sync.encounters.count);
    for (size_t i = batch * DIGEST_BATCH; i < end; i++) {
        struct encounter *encounter = &profile->sync.encounters.items[i];
        // A reader must not read first, or each fresh page would fault twice.
        struct encounter own = codec.arena ? (struct encounter){0} : *encounter;
        CODE_INDEX(&codec, own.thread, profile->threads.count);
        CODE_INDEX(&codec, own.construct, profile->sync.sites.count);
        for (int field = 0; field < TALLY_FIELDS; field++)
            CODE(&codec, own.sums[field]);
        *encounter = own;
    }
    batches->codecs[batch] = codec;
}

// Each batch follows its size in bytes.
static void code_encounters(struct codec *codec, struct profile *profile)
{
    size_t count = codec_count(codec, profile->sync.encounters.count);
    size_t batches = howmany(count, DIGEST_BATCH);
    SCOPED_FREE struct codec *codecs = NEW_ARRAY(struct codec, batches);
    if (codec->arena) {
        VECTOR_RESERVE(&profile->sync.encounters, count);
        profile->sync.encounters.count = count;
        for (size_t i = 0; i < batches; i++)
            codecs[i] =
                (struct codec){codec->arena, cursor_take(&codec->in, codec_count(codec, 0))};
    }
    parallel_for(batches, code_batch, &(struct batches){profile, codecs});
    for (struct codec *batch = codecs; batch < codecs + batches; batch++) {
        if (!codec->arena)
            codec_bytes(codec, batch->out.chars, codec_count(codec, batch->out.length));
        else if (batch->in.failed)
            cursor_fail(&codec->in);
        codec_drop(batch);
    }
}

static void code_calls(struct codec *codec, struct profile *profile)
{
    CODE(codec, profile->sync.interception);
    CODE(codec, profile->sync.is_explained);
    code_encounters(codec, profile);
    struct mpi_data *mpi = &profile->mpi;
    CODE(codec, mpi->missing_ranks);
    CODE(codec, mpi->has_chosen_ranks);
    CODE(codec, mpi->is_explained);
    CODE_EACH(codec, traffic, &mpi->traffic) {
        CODE_INDEX(codec, traffic->thread, profile->threads.count);
        CODE(codec, traffic->to);
        CODE(codec, traffic->count);
        CODE(codec, traffic->bytes);
    }
    CODE_EACH(codec, clock, &mpi->clocks) {
        CODE_INDEX(codec, clock->process, profile->processes.count);
        codec_bytes(codec, &clock->line, sizeof clock->line);
        CODE_INDEX(codec, clock->source, CLOCK_SOURCES);
    }
}

static void code_kernel(struct codec *codec, struct kernel_code *kernel)
{
    CODE_EACH(codec, key, &kernel->boot_keys)
        CODE(codec, *key);
    CODE_EACH(codec, symbol, &kernel->symbols.list) {
        CODE(codec, symbol->start);
        CODE(codec, symbol->end);
        CODE_STRING(codec, symbol->name);
    }
}

static void code_named_frames(struct codec *codec, struct named_frames *frames)
{
    CODE_EACH(codec, frame, &frames->each) {
        CODE(codec, frame->address);
        CODE_INDEX(codec, frame->kind, NAMED_KINDS);
        CODE_STRING(codec, frame->function);
        CODE(codec, frame->distinction);
        CODE_STRING_OR_NULL(codec, frame->source.file);
        CODE(codec, frame->source.line);
        frame->first_line =
            frame->source.file ? (uint32_t)codec_number(codec, frame->first_line) : 0;
        map_intern(&frames->index, 0, frame->address, (uint32_t)frame_at);
    }
}

static void code_details(struct codec *codec, struct digest *digest)
{
    const struct profile *profile = digest->profile;
    struct details *details = &digest->details;
    details->column_counts[DETAIL_COSTS] = profile->costs.count;
    details->column_counts[DETAIL_HITS] = profile->hits.count;
    details->metric_count = profile->metrics.count;
    CODE(codec, digest->file_count);
    CODE_EACH(codec, segment, &details->segments) {
        CODE_INDEX(codec, segment->file, digest->file_count);
        for (int kind = 0; kind < DETAIL_KINDS; kind++)
            CODE_EACH(codec, column, &segment->columns[kind])
                CODE_INDEX(codec, *column, details->column_counts[kind]);
    }
    CODE_EACH(codec, block, &details->blocks) {
        CODE_INDEX(codec, block->segment, details->segments.count);
        CODE(codec, block->checksum);
        CODE(codec, block->offset);
        for (int kind = 0; kind < DETAIL_KINDS; kind++)
            CODE(codec, block->sizes[kind]);
    }
    CODE_EACH(codec, cost, &details->late) {
        CODE(codec, cost->thread);
        CODE(codec, cost->weight);
        CODE_INDEX(codec, cost->column, profile->costs.count);
    }
    CODE_EACH(codec, total, &details->totals)
        CODE(codec, *total);
    if (details->blocks.count != profile->threads.count ||
        details->totals.count != profile->threads.count * details->metric_count)
        cursor_fail(&codec->in);
}

static void code_unsettled(struct codec *codec, struct unsettled *unsettled,
                           const struct profile *profile)
{
    struct books *books = &unsettled->books;
    CODE(codec, unsettled->first);
    CODE(codec, unsettled->last);
    CODE_EACH(codec, account, &books->ledger.accounts) {
        CODE(codec, account->family);
        CODE(codec, account->budget);
    }
    CODE_EACH(codec, holder, &books->holders) {
        CODE_INDEX(codec, holder->thread, profile->threads.count);
        CODE(codec, holder->unseen_kernel);
    }
    CODE_EACH(codec, entry, &books->ledger.entries) {
        CODE_INDEX(codec, entry->thread, MIN(books->holders.count, books->ledger.accounts.count));
        CODE_INDEX(codec, entry->node, profile->nodes.count);
        CODE(codec, entry->source);
        CODE(codec, entry->weight);
    }
}

void digest_code(struct codec *codec, struct digest *digest)
{
    struct profile *profile = digest->profile;
    CODE(codec, digest->has_traces);
    CODE(codec, digest->error);
    CODE_EACH(codec, warning, &profile->warnings)
        CODE_STRING(codec, *warning);
    code_facts(codec, &profile->facts);
    code_metrics(codec, profile);
    code_modules(codec, profile);
    code_paths(codec, profile);
    code_sums(codec, profile);
    code_threads(codec, profile);
    code_calls(codec, profile);
    code_kernel(codec, &profile->kernel);
    code_named_frames(codec, &profile->named);
    code_details(codec, digest);
    code_unsettled(codec, &digest->unsettled, profile);
}
