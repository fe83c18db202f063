// The definitions of an OTF2 archive: regions, locations and communicators.
#ifdef OTF2_LIBRARY_NAME

#include <inttypes.h>
#include <sys/param.h>

#include "base/sys.h"
#include "output/escape.h"
#include "output/otf2_archive.h"

struct defining {
    struct otf2_archive *archive;
    OTF2_GlobalDefWriter *writer;
    struct map strings, hosts;
    VECTOR(uint64_t) locations, of_ranks;
    uint32_t group_count;
};

static OTF2_StringRef string_of(struct defining *defining, const char *text)
{
    enum {
        MAX_STRING = 60000 // a record must fit in a chunk
    };
    uint32_t fresh = (uint32_t)defining->strings.count;
    uint32_t number = map_intern_string(&defining->strings, text, fresh);
    if (number == fresh) {
        SCOPED(text) printable = {0};
        escape_printable(&printable, text);
        text_truncate(&printable, MIN(printable.length, MAX_STRING));
        otf2.GlobalDefWriter_WriteString(defining->writer, number, text_string(&printable));
    }
    return number;
}

static void write_regions(struct defining *defining)
{
    const struct otf2_archive *archive = defining->archive;
    for (uint32_t i = 0; i < archive->regions.count; i++) {
        const struct otf2_region *region = &archive->regions.items[i];
        OTF2_Paradigm paradigm = !region->site                              ? OTF2_PARADIGM_SAMPLING
                                 : region->site->construct == CONSTRUCT_MPI ? OTF2_PARADIGM_MPI
                                 : region->site->construct == CONSTRUCT_POSIX
                                     ? OTF2_PARADIGM_PTHREAD
                                     : OTF2_PARADIGM_OPENMP;
        OTF2_StringRef name = string_of(defining, region->name), none = string_of(defining, ""),
                       file = region->source.file ? string_of(defining, region->source.file) : none;
        otf2.GlobalDefWriter_WriteRegion(defining->writer, i, name, name, none,
                                         OTF2_REGION_ROLE_FUNCTION, paradigm, OTF2_REGION_FLAG_NONE,
                                         file, region->source.line, region->source.line);
    }
    for (uint32_t i = 0; i < archive->contexts.count; i++)
        otf2.GlobalDefWriter_WriteCallingContext(
            defining->writer, i, archive->contexts.items[i].region,
            OTF2_UNDEFINED_SOURCE_CODE_LOCATION, archive->contexts.items[i].parent);
    uint64_t rate = archive->profile->facts.requested_rate;
    otf2.GlobalDefWriter_WriteInterruptGenerator(
        defining->writer, 0, string_of(defining, "cpu"), OTF2_INTERRUPT_GENERATOR_MODE_TIME,
        OTF2_BASE_DECIMAL, -9, rate ? NS_PER_SECOND / rate : 1);
}

static uint32_t add_process(struct defining *defining, const char *name, const char *host)
{
    uint32_t fresh = (uint32_t)defining->hosts.count + 1;
    uint32_t node = map_intern_string(&defining->hosts, host, fresh);
    if (node == fresh) {
        OTF2_StringRef class = string_of(defining, "node");
        otf2.GlobalDefWriter_WriteSystemTreeNode(defining->writer, node, string_of(defining, host),
                                                 class, 0);
    }
    otf2.GlobalDefWriter_WriteLocationGroup(
        defining->writer, defining->group_count, string_of(defining, name),
        OTF2_LOCATION_GROUP_TYPE_PROCESS, node, OTF2_UNDEFINED_LOCATION_GROUP);
    return defining->group_count++;
}

static void add_location(struct defining *defining, uint64_t location, const char *name,
                         uint64_t events)
{
    otf2.GlobalDefWriter_WriteLocation(defining->writer, location, string_of(defining, name),
                                       OTF2_LOCATION_TYPE_CPU_THREAD, events,
                                       defining->group_count - 1);
    *VECTOR_ADD(&defining->locations) = location;
}

static void write_locations(struct defining *defining)
{
    const struct profile *profile = defining->archive->profile;
    OTF2_StringRef machine = string_of(defining, "machine");
    otf2.GlobalDefWriter_WriteSystemTreeNode(defining->writer, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    VECTOR_EACH(world, &profile->mpi.worlds)
        for (uint32_t rank = 0; rank < world->size; rank++)
            *VECTOR_ADD(&defining->of_ranks) = OTF2_UNDEFINED_LOCATION;
    uint32_t last = NONE;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        const struct process *process = &profile->processes.items[thread->process];
        if (!thread_is_listed(thread, &profile->filter))
            continue;
        SCOPED(text) name = {0};
        if (thread->process != last) {
            timeline_name_process(&name, profile, last = thread->process);
            add_process(defining, name.chars, process->host);
            uint32_t rank = timeline_rank_of(profile, process);
            if (rank < defining->of_ranks.count)
                defining->of_ranks.items[rank] = i;
        }
        text_truncate(&name, 0);
        timeline_name_thread(&name, profile, i);
        add_location(defining, i, name.chars, defining->archive->event_counts[i]);
    }
    uint64_t spare = profile->threads.count;
    VECTOR_EACH(location, &defining->of_ranks) {
        if (*location != OTF2_UNDEFINED_LOCATION)
            continue;
        SCOPED_FREE char *name =
            string_format("missing rank %td", location - defining->of_ranks.items);
        add_process(defining, name, "unknown");
        add_location(defining, *location = spare++, name, 0);
    }
}

// Events name their peers by rank in the world, which the flag says.
static void write_communicators(struct defining *defining)
{
    const struct otf2_archive *archive = defining->archive;
    if (!defining->of_ranks.count)
        return;
    otf2.GlobalDefWriter_WriteGroup(defining->writer, 0, string_of(defining, ""),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, (uint32_t)defining->of_ranks.count,
                                    defining->of_ranks.items);
    for (uint32_t i = 0; i < archive->member_starts.count; i++) {
        size_t start = archive->member_starts.items[i],
               end = i + 1 < archive->member_starts.count ? archive->member_starts.items[i + 1]
                                                          : archive->members.count;
        SCOPED_FREE char *text = string_format("communicator %" PRIu32, i);
        OTF2_StringRef name = string_of(defining, i ? text : "MPI_COMM_WORLD");
        otf2.GlobalDefWriter_WriteGroup(defining->writer, i + 1, name, OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_GLOBAL_MEMBERS,
                                        (uint32_t)(end - start), archive->members.items + start);
        otf2.GlobalDefWriter_WriteComm(defining->writer, i, name, i + 1, OTF2_UNDEFINED_COMM,
                                       OTF2_COMM_FLAG_NONE);
    }
}

// Readers expect both files of each location, even if those are empty.
static void write_local_files(const struct defining *defining)
{
    const struct otf2_archive *own = defining->archive;
    VECTOR_EACH(location, &defining->locations)
        if (*location >= own->profile->threads.count || !own->event_counts[*location])
            otf2.Archive_CloseEvtWriter(own->archive,
                                        otf2.Archive_GetEvtWriter(own->archive, *location));
    otf2.Archive_CloseEvtFiles(own->archive);
    otf2.Archive_OpenDefFiles(own->archive);
    VECTOR_EACH(location, &defining->locations)
        otf2.Archive_CloseDefWriter(own->archive,
                                    otf2.Archive_GetDefWriter(own->archive, *location));
    otf2.Archive_CloseDefFiles(own->archive);
}

void otf2_write_definitions(struct otf2_archive *archive)
{
    struct defining defining = {archive, otf2.Archive_GetGlobalDefWriter(archive->archive)};
    uint64_t started = archive->profile->facts.started;
    otf2.GlobalDefWriter_WriteClockProperties(defining.writer, NS_PER_SECOND, 0, archive->end + 1,
                                              started ? started : OTF2_UNDEFINED_TIMESTAMP);
    write_regions(&defining);
    write_locations(&defining);
    write_communicators(&defining);
    write_local_files(&defining);
    map_drop(&defining.strings);
    map_drop(&defining.hosts);
    VECTOR_FREE(&defining.locations);
    VECTOR_FREE(&defining.of_ranks);
}

#endif
