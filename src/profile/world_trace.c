#include "profile/world_trace.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/sys.h"

static int by_rank(const void *a, const void *b)
{
    return COMPARE((*(struct traced_image *const *)a)->input.rank,
                   (*(struct traced_image *const *)b)->input.rank);
}

struct world_trace world_trace_of(const struct profile *profile, uint32_t world)
{
    struct world_trace trace = {0};
    VECTOR_EACH(image, &profile->mpi.traces)
        if (image->world == world)
            *VECTOR_ADD(&trace.images) = image;
    VECTOR_SORT(&trace.images, by_rank);
    VECTOR_EACH(image, &trace.images) {
        *VECTOR_ADD(&trace.inputs) = (*image)->input;
        trace.request.clock_error = fmax(trace.request.clock_error, (*image)->input.clock.error);
    }
    trace.request.inputs = trace.inputs.items;
    trace.request.input_count = trace.inputs.count;
    const struct trace_index *index = profile->mpi.index;
    if (index && world < index->worlds.count &&
        index->worlds.items[world].key == trace_index_key(&trace.request))
        trace.index = &index->worlds.items[world];
    return trace;
}

// From the first time that the filter keeps of any thread to the last.
static struct range find_window(const struct mpi_data *data)
{
    if (!data->kept_times.count)
        return (struct range){0, INT64_MAX};
    struct range window = {INT64_MAX, 0};
    VECTOR_EACH(times, &data->kept_times) {
        VECTOR_EACH(range, &times->each) {
            window.start = MIN(window.start, range->start);
            window.end = MAX(window.end, MIN(range->end, INT64_MAX));
        }
    }
    return window;
}

static struct replay_result copy_result(const struct replay_result *result)
{
    struct replay_result copy = *result;
    memset(&copy.violations, 0, sizeof copy.violations);
    memset(&copy.ends, 0, sizeof copy.ends);
    VECTOR_EACH(count, &result->violations)
        *VECTOR_ADD(&copy.violations) = *count;
    VECTOR_EACH(end, &result->ends)
        *VECTOR_ADD(&copy.ends) = *end;
    return copy;
}

struct replay_result world_trace_replay(const struct profile *profile,
                                        const struct world_trace *trace,
                                        const struct replay_observer *observer)
{
    if (!trace->index)
        return replay_run(&trace->request,
                          observer ? observer : &(struct replay_observer){.takes_any_order = true});
    if (!observer)
        return copy_result(&trace->index->result);
    struct range window = find_window(&profile->mpi);
    SCOPED_FREE bool *is_wanted = NEW_ARRAY(bool, trace->images.count);
    for (size_t i = 0; i < trace->images.count; i++)
        is_wanted[i] = trace->images.items[i]->is_loaded;
    struct replay_request request = trace->request;
    if (window.start) // a moment before the run counts as its start
        request.checkpoint =
            trace_index_checkpoint(profile->mpi.index, trace->index, (int64_t)window.start);
    request.stops = true;
    request.stop = (int64_t)window.end;
    request.is_wanted = is_wanted;
    SCOPED(replay_result) part = replay_run(&request, observer);
    struct replay_result whole = copy_result(&trace->index->result);
    whole.torn_inputs = MAX(whole.torn_inputs, part.torn_inputs);
    return whole;
}

uint32_t world_trace_thread(const struct world_trace *trace, struct spot spot)
{
    return map_find(&trace->images.items[spot.input]->threads, 0, spot.thread);
}

uint32_t world_trace_construct(const struct world_trace *trace, struct spot spot, uint32_t site)
{
    return map_find(&trace->images.items[spot.input]->constructs, 0, MPI_FIRST_SITE + site);
}

void world_trace_drop(struct world_trace *trace)
{
    VECTOR_FREE(&trace->images);
    VECTOR_FREE(&trace->inputs);
}

static void add_count(struct text *list, uint64_t count, const char *thing, const char *lack)
{
    if (count)
        text_format(list, "%s%" PRIu64 " %s%s %s", list->length ? ", " : "", count, thing,
                    string_plural(count), lack);
}

void world_trace_warn(struct profile *profile, const struct world_trace *trace,
                      const struct replay_result *result)
{
    if (result->torn_inputs)
        profile_warn(profile, "the trace of %zu rank%s is torn, and lacks events",
                     result->torn_inputs, string_plural(result->torn_inputs));
    SCOPED(text) list = {0};
    add_count(&list, result->lone_sends, "send", "without a receive");
    add_count(&list, result->lone_receives, "receive", "without a send");
    add_count(&list, result->partial_collectives, "collective call", "without all ranks");
    if (list.length)
        profile_warn(profile,
                     "the trace has unmatched events, whose waiting is not known: %s; %" PRIu64
                     " message%s matched",
                     list.chars, result->messages, result->messages == 1 ? " was" : "s were");
    if ((double)result->largest_move > 2 * trace->request.clock_error + NS_PER_US)
        profile_warn(profile,
                     "messages show that the clocks are off by %.6f s or more, beyond their bound, "
                     "and so may each wait between hosts be; sample them nearer to the run",
                     (double)result->largest_move / NS_PER_SECOND);
    if (trace->request.clock_error >= CLOCK_UNKNOWN_ERROR)
        profile_warn(profile, "some hosts' clocks could not be compared, so times between them may "
                              "be off by any amount; record with --sync-clocks");
}
