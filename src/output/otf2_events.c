#ifdef OTF2_LIBRARY_NAME

#include "output/otf2_events.h"

struct writing {
    struct otf2_archive *archive;
    OTF2_EvtWriter **writers; // by thread
    uint32_t *last_contexts;  // the same
    uint32_t *context_of;     // each node's, plus 1
    struct map regions, contexts;
    VECTOR(uint32_t) path;
};

static uint32_t region_of(struct writing *writing, uint32_t kind, uint32_t number,
                          struct otf2_region region)
{
    struct otf2_archive *archive = writing->archive;
    uint32_t index = map_intern(&writing->regions, kind, number, (uint32_t)archive->regions.count);
    if (index == archive->regions.count) {
        region.name = arena_string(&archive->arena, region.name);
        *VECTOR_ADD(&archive->regions) = region;
    }
    return index;
}

// Paths that differ only in their instructions share one.
static uint32_t context_of(struct writing *writing, uint32_t leaf)
{
    struct otf2_archive *archive = writing->archive;
    const struct profile *profile = archive->profile;
    const struct node *nodes = profile->nodes.items;
    for (uint32_t node = leaf; node != NODE_ROOT && !writing->context_of[node];
         node = nodes[node].parent)
        *VECTOR_ADD(&writing->path) = node;
    while (writing->path.count) {
        uint32_t node = writing->path.items[--writing->path.count];
        uint32_t number = profile->sites.items[nodes[node].site].function;
        const struct function *function = &profile->functions.items[number];
        struct otf2_context context = {
            writing->context_of[nodes[node].parent] - 1,
            region_of(writing, TRACK_STACKS, number,
                      (struct otf2_region){function->name, NULL, function->source})};
        uint32_t index = map_intern(&writing->contexts, context.parent, context.region,
                                    (uint32_t)archive->contexts.count);
        if (index == archive->contexts.count)
            *VECTOR_ADD(&archive->contexts) = context;
        writing->context_of[node] = index + 1;
    }
    return writing->context_of[leaf] - 1;
}

// One more than the number of frames that the last sample did not have. A parent's number is lower.
static uint32_t count_new_frames(const struct otf2_archive *archive, uint32_t last, uint32_t now)
{
    uint32_t count = 1;
    while (last != now) {
        bool climbs = last == NONE || (now != NONE && now > last);
        count += climbs;
        *(climbs ? &now : &last) = archive->contexts.items[climbs ? now : last].parent;
    }
    return count;
}

static void write_sample(struct writing *writing, OTF2_EvtWriter *writer,
                         const struct happening *happening)
{
    uint32_t context = context_of(writing, happening->node);
    uint32_t *last = &writing->last_contexts[happening->thread];
    if (context != NONE)
        otf2.EvtWriter_CallingContextSample(writer, NULL, happening->time, context,
                                            count_new_frames(writing->archive, *last - 1, context),
                                            0);
    *last = context + 1;
}

// NONE for one that OTF2 has no number for.
static uint32_t operation_of(const char *call)
{
    static const char *const names[] = {[OTF2_COLLECTIVE_OP_BARRIER] = "Barrier",
                                        [OTF2_COLLECTIVE_OP_BCAST] = "Bcast",
                                        [OTF2_COLLECTIVE_OP_GATHER] = "Gather",
                                        [OTF2_COLLECTIVE_OP_GATHERV] = "Gatherv",
                                        [OTF2_COLLECTIVE_OP_SCATTER] = "Scatter",
                                        [OTF2_COLLECTIVE_OP_SCATTERV] = "Scatterv",
                                        [OTF2_COLLECTIVE_OP_ALLGATHER] = "Allgather",
                                        [OTF2_COLLECTIVE_OP_ALLGATHERV] = "Allgatherv",
                                        [OTF2_COLLECTIVE_OP_ALLTOALL] = "Alltoall",
                                        [OTF2_COLLECTIVE_OP_ALLTOALLV] = "Alltoallv",
                                        [OTF2_COLLECTIVE_OP_ALLTOALLW] = "Alltoallw",
                                        [OTF2_COLLECTIVE_OP_ALLREDUCE] = "Allreduce",
                                        [OTF2_COLLECTIVE_OP_REDUCE] = "Reduce",
                                        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER] = "Reduce_scatter",
                                        [OTF2_COLLECTIVE_OP_SCAN] = "Scan",
                                        [OTF2_COLLECTIVE_OP_EXSCAN] = "Exscan",
                                        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK] =
                                            "Reduce_scatter_block"};
    if (!string_starts_with(call, "MPI_"))
        return NONE;
    call += strlen("MPI_");
    size_t length = strlen(call) - (string_ends_with(call, "_c") ? strlen("_c") : 0);
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && memcmp(names[i], call, length) == 0)
            return i;
    return NONE;
}

static void write_call(struct writing *writing, OTF2_EvtWriter *writer,
                       const struct happening *happening)
{
    const struct profile *profile = writing->archive->profile;
    uint32_t region = region_of(writing, TRACK_CALLS, happening->name_number,
                                (struct otf2_region){happening->name, happening->site});
    uint32_t operation = happening->is_collective ? operation_of(happening->name) : NONE;
    if (happening->kind == HAPPENING_BEGIN) {
        otf2.EvtWriter_Enter(writer, NULL, happening->time, region);
        if (operation != NONE)
            otf2.EvtWriter_MpiCollectiveBegin(writer, NULL, happening->time);
        return;
    }
    uint32_t process = profile->threads.items[happening->thread].process;
    bool receives =
        operation != NONE && happening->site->kind == CALL_ONE_TO_ALL &&
        happening->root != timeline_rank_of(profile, &profile->processes.items[process]);
    if (operation != NONE)
        otf2.EvtWriter_MpiCollectiveEnd(
            writer, NULL, happening->time, (OTF2_CollectiveOp)operation, happening->communicator,
            happening->root, receives ? 0 : happening->bytes, receives ? happening->bytes : 0);
    otf2.EvtWriter_Leave(writer, NULL, happening->time, region);
}

static void take(void *context, const struct happening *happening)
{
    struct writing *writing = context;
    if (happening->track == TRACK_STACKS)
        return;
    OTF2_EvtWriter **writer = &writing->writers[happening->thread];
    if (!*writer &&
        !(*writer = otf2.Archive_GetEvtWriter(writing->archive->archive, happening->thread)))
        return;
    if (happening->kind == HAPPENING_SAMPLE)
        write_sample(writing, *writer, happening);
    else if (happening->name)
        write_call(writing, *writer, happening);
    else
        (happening->kind == HAPPENING_SEND ? otf2.EvtWriter_MpiSend : otf2.EvtWriter_MpiRecv)(
            *writer, NULL, happening->time, happening->peer, happening->communicator,
            (uint32_t)happening->tag, happening->bytes);
}

static void add_member(void *context, uint32_t communicator, uint32_t rank)
{
    struct otf2_archive *archive = ((struct writing *)context)->archive;
    while (archive->member_starts.count <= communicator)
        *VECTOR_ADD(&archive->member_starts) = archive->members.count;
    *VECTOR_ADD(&archive->members) = rank;
}

void otf2_write_events(struct otf2_archive *archive, struct profile *profile)
{
    size_t threads = profile->threads.count;
    struct writing writing = {archive, NEW_ARRAY(OTF2_EvtWriter *, threads),
                              NEW_ARRAY(uint32_t, threads),
                              NEW_ARRAY(uint32_t, profile->nodes.count)};
    archive->end = timeline_play(profile, &(struct timeline_reader){&writing, take, add_member});
    for (size_t i = 0; i < threads; i++) {
        if (!writing.writers[i])
            continue;
        otf2.EvtWriter_GetNumberOfEvents(writing.writers[i], &archive->event_counts[i]);
        otf2.Archive_CloseEvtWriter(archive->archive, writing.writers[i]);
    }
    free(writing.writers);
    free(writing.last_contexts);
    free(writing.context_of);
    map_drop(&writing.regions);
    map_drop(&writing.contexts);
    VECTOR_FREE(&writing.path);
}

#endif
