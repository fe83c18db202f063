#include "output/speedscope.h"

#include <inttypes.h>

#include "output/escape.h"
#include "output/stacks.h"

struct writer {
    FILE *stream;
    const struct profile *profile;
    uint32_t metric;
    struct map frame_index;    // by function
    VECTOR(uint32_t) frames;   // their functions
    VECTOR(uint32_t) stack;    // innermost first
    size_t profiles, heaviest; // the second is the one to open
    uint64_t most;
};

static void put_string(FILE *stream, const char *before, const char *string)
{
    SCOPED(text) quoted = {0};
    escape_json(&quoted, string);
    fprintf(stream, "%s%s", before, quoted.chars);
}

static void put_thread_name(const struct writer *writer, const struct thread *thread)
{
    SCOPED(text) name = {0};
    if (thread->rank != NONE)
        text_format(&name, "rank %" PRIu32 ", ", thread->rank);
    if (writer->profile->processes.count > 1)
        text_format(&name, "process %" PRIu32 ", ", thread->process);
    text_format(&name, "thread %" PRIu32 ": %s", thread->number, thread->name ? thread->name : "");
    put_string(writer->stream, "\"name\":", name.chars);
}

static void put_stack(struct writer *writer, const struct calltree *tree, uint32_t call)
{
    for (; call; call = tree->calls.items[call].parent)
        *VECTOR_ADD(&writer->stack) = tree->calls.items[call].key;
    fputc('[', writer->stream);
    while (writer->stack.count) {
        uint32_t function = writer->stack.items[--writer->stack.count];
        uint32_t frame =
            map_intern(&writer->frame_index, 0, function, (uint32_t)writer->frames.count);
        if (frame == writer->frames.count)
            *VECTOR_ADD(&writer->frames) = function;
        fprintf(writer->stream, "%" PRIu32 "%s", frame, writer->stack.count ? "," : "");
    }
    fputc(']', writer->stream);
}

static const char *unit_of(const struct metric *metric)
{
    if (metric->is_time)
        return "nanoseconds";
    return metric->unit && strcmp(metric->unit, "bytes") == 0 ? "bytes" : "none";
}

static void write_thread(struct writer *writer, const struct thread_stacks *stacks,
                         const struct thread *thread)
{
    FILE *stream = writer->stream;
    const uint64_t *weights = stacks->weights + writer->metric;
    size_t width = writer->profile->metrics.count;
    uint64_t total = 0;
    VECTOR_EACH(call, &stacks->calls)
        total += weights[*call * width];
    if (!total)
        return;
    if (total > writer->most) {
        writer->most = total;
        writer->heaviest = writer->profiles;
    }
    fprintf(stream, "%s\n{\"type\":\"sampled\",", writer->profiles++ ? "," : "");
    put_thread_name(writer, thread);
    fprintf(stream, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
            unit_of(&writer->profile->metrics.items[writer->metric]), total);
    SCOPED(text) numbers = {0};
    VECTOR_EACH(call, &stacks->calls) {
        if (!weights[*call * width])
            continue;
        fputs(numbers.length ? "," : "", stream);
        put_stack(writer, stacks->tree, *call);
        text_format(&numbers, "%s%" PRIu64, numbers.length ? "," : "", weights[*call * width]);
    }
    fprintf(stream, "],\"weights\":[%s]}", text_string(&numbers));
}

static void write_frames(const struct writer *writer)
{
    VECTOR_EACH(index, &writer->frames) {
        const struct function *function = &writer->profile->functions.items[*index];
        fputs(index == writer->frames.items ? "\n" : ",\n", writer->stream);
        put_string(writer->stream, "{\"name\":", function->name);
        if (function->source.file) {
            put_string(writer->stream, ",\"file\":", function->source.file);
            fprintf(writer->stream, ",\"line\":%" PRIu32, function->source.line);
        }
        fputc('}', writer->stream);
    }
}

void speedscope_write(FILE *stream, const struct profile *profile, uint32_t metric)
{
    SCOPED(calltree) tree = calltree_by_function(profile);
    SCOPED(thread_stacks) stacks = thread_stacks_open(profile, &tree);
    struct writer writer = {stream, profile, metric};
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"sonde@" SONDE_VERSION "\"",
          stream);
    if (profile->facts.command)
        put_string(stream, ",\"name\":", profile->facts.command);
    fputs(",\"profiles\":[", stream);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        thread_stacks_read(&stacks, thread);
        write_thread(&writer, &stacks, &profile->threads.items[thread]);
    }
    fprintf(stream, "],\n\"activeProfileIndex\":%zu,\"shared\":{\"frames\":[", writer.heaviest);
    write_frames(&writer);
    fputs("]}}\n", stream);
    map_drop(&writer.frame_index);
    VECTOR_FREE(&writer.frames);
    VECTOR_FREE(&writer.stack);
}
