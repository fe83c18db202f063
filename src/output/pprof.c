#include "output/pprof.h"

#include "base/codec.h"
#include "base/protobuf.h"
#include "format/pprof.h"
#include "output/escape.h"
#include "output/gzip.h"
#include "output/stacks.h"

enum {
    BATCH_SIZE = 1 << 16
};

// The frames of one instruction: a call, and what is inlined into it.
struct location {
    uint32_t id;     // 0 until it is written
    uint32_t caller; // the call above them
};

// Fields may come in any order, so each item is written when it is first needed.
struct writer {
    const struct profile *profile;
    const struct calltree *tree;
    struct text out;
    struct map strings, functions, mappings, chains;
    struct location *locations; // by the call of the innermost frame
};

// Strings must be UTF-8.
static uint32_t string_index(struct writer *writer, const char *string)
{
    uint32_t fresh = (uint32_t)writer->strings.count;
    uint32_t index = map_intern_string(&writer->strings, string ? string : "", fresh);
    if (index == fresh) {
        SCOPED(text) printable = {0};
        escape_printable(&printable, string ? string : "");
        protobuf_move_message(&writer->out, PPROF_STRING, &printable);
    }
    return index;
}

static void put_string(struct writer *writer, struct text *message, unsigned field,
                       const char *string)
{
    protobuf_put_number(message, field, string_index(writer, string));
}

// Addresses are link-time ones, which pprof takes as they are in a mapping of all memory.
static uint32_t mapping_id(struct writer *writer, uint32_t index)
{
    if (index == NONE || module_is_unknown(&writer->profile->modules.items[index]))
        return 0;
    uint32_t fresh = (uint32_t)writer->mappings.count + 1,
             id = map_intern(&writer->mappings, 0, index, fresh);
    if (id != fresh)
        return id;
    const struct module_id *build = &writer->profile->modules.items[index].id;
    SCOPED(text) hex = {0};
    for (size_t i = 0; !build->from_content && i < build->size; i++)
        text_format(&hex, "%02x", build->bytes[i]);
    SCOPED(text) message = {0};
    protobuf_put_number(&message, PPROF_ID, id);
    protobuf_put_number(&message, PPROF_MAPPING_LIMIT, UINT64_MAX);
    put_string(writer, &message, PPROF_MAPPING_FILE, stacks_module_path(writer->profile, index));
    put_string(writer, &message, PPROF_MAPPING_BUILD_ID, hex.chars);
    for (unsigned has = PPROF_MAPPING_HAS_FUNCTIONS; has <= PPROF_MAPPING_HAS_INLINED; has++)
        protobuf_put_number(&message, has, true); // so that pprof looks for no binary
    protobuf_move_message(&writer->out, PPROF_MAPPING, &message);
    return id;
}

// A line has no file but its function's, so there is a function for each file that has its lines.
static uint32_t function_id(struct writer *writer, const struct site *site)
{
    const struct function *function = &writer->profile->functions.items[site->function];
    const char *file = site->source.file;
    uint32_t file_index = string_index(writer, file), fresh = (uint32_t)writer->functions.count + 1;
    uint32_t id = map_intern(&writer->functions, site->function, file_index, fresh);
    if (id != fresh)
        return id;
    SCOPED(text) message = {0};
    protobuf_put_number(&message, PPROF_ID, id);
    put_string(writer, &message, PPROF_FUNCTION_NAME, function->name);
    if (function->qualifier) { // pprof would shorten a name that equals the system's
        SCOPED_FREE char *unique = string_format("%s@%s", function->name, function->qualifier);
        put_string(writer, &message, PPROF_FUNCTION_SYSTEM_NAME, unique);
    }
    protobuf_put_number(&message, PPROF_FUNCTION_FILE, file_index);
    if (file && function->source.file && strcmp(file, function->source.file) == 0)
        protobuf_put_number(&message, PPROF_FUNCTION_FIRST_LINE, function->source.line);
    protobuf_move_message(&writer->out, PPROF_FUNCTION, &message);
    return id;
}

static const struct site *site_of(const struct writer *writer, uint32_t call)
{
    return &writer->profile->sites.items[writer->tree->calls.items[call].key];
}

static void write_location(struct writer *writer, uint32_t call, struct location location)
{
    const struct site *innermost = site_of(writer, call);
    SCOPED(text) message = {0};
    SCOPED(text) line = {0};
    protobuf_put_number(&message, PPROF_ID, location.id);
    protobuf_put_number(&message, PPROF_LOCATION_MAPPING, mapping_id(writer, innermost->module));
    if (profile_module_has_file(writer->profile, innermost->module))
        protobuf_put_number(&message, PPROF_LOCATION_ADDRESS, innermost->address);
    for (; call != location.caller; call = writer->tree->calls.items[call].parent) {
        protobuf_put_number(&line, PPROF_LINE_FUNCTION, function_id(writer, site_of(writer, call)));
        protobuf_put_number(&line, PPROF_LINE_NUMBER, site_of(writer, call)->source.line);
        protobuf_move_message(&message, PPROF_LOCATION_LINE, &line);
    }
    protobuf_move_message(&writer->out, PPROF_LOCATION, &message);
}

static struct location find_location(struct writer *writer, uint32_t call)
{
    struct location *location = &writer->locations[call];
    if (location->id)
        return *location;
    const struct call *calls = writer->tree->calls.items;
    uint64_t chain = 0;
    bool is_inlined = true;
    for (location->caller = call; location->caller && is_inlined;
         location->caller = calls[location->caller].parent) {
        chain = hash_pair(chain, calls[location->caller].key);
        is_inlined = site_of(writer, location->caller)->kind == SITE_INLINE;
    }
    uint32_t fresh = (uint32_t)writer->chains.count + 1;
    location->id = map_intern(&writer->chains, calls[call].key, chain, fresh);
    if (location->id == fresh)
        write_location(writer, call, *location);
    return *location;
}

// Without a unit, pprof would take a label of 0 for none.
static void put_number_label(struct writer *writer, struct text *labels, const char *key,
                             uint64_t number)
{
    SCOPED(text) label = {0};
    put_string(writer, &label, PPROF_LABEL_KEY, key);
    protobuf_put_number(&label, PPROF_LABEL_NUMBER, number);
    put_string(writer, &label, PPROF_LABEL_UNIT, "count");
    protobuf_move_message(labels, PPROF_SAMPLE_LABEL, &label);
}

static void put_text_label(struct writer *writer, struct text *labels, const char *key,
                           const char *text)
{
    if (!text || !*text)
        return;
    SCOPED(text) label = {0};
    put_string(writer, &label, PPROF_LABEL_KEY, key);
    put_string(writer, &label, PPROF_LABEL_STRING, text);
    protobuf_move_message(labels, PPROF_SAMPLE_LABEL, &label);
}

static void put_labels(struct writer *writer, struct text *labels, const struct thread *thread)
{
    const struct process *process = &writer->profile->processes.items[thread->process];
    put_number_label(writer, labels, "process", thread->process);
    put_number_label(writer, labels, "thread", thread->number);
    if (thread->rank != NONE)
        put_number_label(writer, labels, "rank", thread->rank);
    if (process->pid)
        put_number_label(writer, labels, "pid", process->pid);
    if (thread->tid)
        put_number_label(writer, labels, "tid", thread->tid);
    put_text_label(writer, labels, "host", process->host);
    put_text_label(writer, labels, "process_name", process->name);
    put_text_label(writer, labels, "thread_name", thread->name);
}

static void write_sample(struct writer *writer, uint32_t call, const uint64_t *weights,
                         const struct text *labels)
{
    SCOPED(text) message = {0};
    SCOPED(text) packed = {0};
    while (call) {
        struct location location = find_location(writer, call);
        codec_put(&packed, location.id);
        call = location.caller;
    }
    protobuf_move_message(&message, PPROF_SAMPLE_LOCATIONS, &packed);
    for (size_t i = 0; i < writer->profile->metrics.count; i++)
        if (writer->profile->metrics.items[i].is_known)
            codec_put(&packed, weights[i]);
    protobuf_move_message(&message, PPROF_SAMPLE_VALUES, &packed);
    text_append(&message, labels->chars, labels->length);
    protobuf_move_message(&writer->out, PPROF_SAMPLE, &message);
}

static void write_header(struct writer *writer, uint32_t chosen)
{
    const struct profile *profile = writer->profile;
    string_index(writer, ""); // it must be the first
    SCOPED(text) type = {0};
    VECTOR_EACH(metric, &profile->metrics) {
        if (!metric->is_known)
            continue;
        put_string(writer, &type, PPROF_TYPE_NAME, metric->name);
        put_string(writer, &type, PPROF_TYPE_UNIT,
                   metric->is_time ? "nanoseconds"
                   : metric->unit  ? metric->unit
                                   : "count");
        protobuf_move_message(&writer->out, PPROF_SAMPLE_TYPE, &type);
    }
    put_string(writer, &writer->out, PPROF_DEFAULT_TYPE, profile->metrics.items[chosen].name);
    put_string(writer, &writer->out, PPROF_COMMENT, profile->facts.command);
    protobuf_put_number(&writer->out, PPROF_TIME, profile->facts.started);
    protobuf_put_number(&writer->out, PPROF_DURATION, profile->facts.wall);
    // pprof takes the first mapping for the program.
    for (uint32_t i = 0; profile->processes.count && i < profile->modules.count; i++)
        if (strcmp(profile->modules.items[i].name, profile->processes.items[0].name) == 0)
            mapping_id(writer, i);
}

void pprof_write(FILE *stream, const struct profile *profile, uint32_t metric)
{
    SCOPED(calltree) tree = stacks_by_site(profile);
    SCOPED(thread_stacks) stacks = thread_stacks_open(profile, &tree);
    SCOPED_FREE struct location *locations = NEW_ARRAY(struct location, tree.calls.count);
    struct writer writer = {profile, &tree, .locations = locations};
    struct gzip *gzip = gzip_start(stream);
    write_header(&writer, metric);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        thread_stacks_read(&stacks, thread);
        SCOPED(text) labels = {0};
        if (stacks.calls.count)
            put_labels(&writer, &labels, &profile->threads.items[thread]);
        VECTOR_EACH(call, &stacks.calls) {
            write_sample(&writer, *call, &stacks.weights[*call * profile->metrics.count], &labels);
            if (writer.out.length >= BATCH_SIZE)
                gzip_move(gzip, &writer.out);
        }
    }
    gzip_move(gzip, &writer.out);
    gzip_finish(gzip);
    text_drop(&writer.out);
    map_drop(&writer.strings);
    map_drop(&writer.functions);
    map_drop(&writer.mappings);
    map_drop(&writer.chains);
}
