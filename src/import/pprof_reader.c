#include "import/pprof_reader.h"

#include <sys/param.h>

#include "base/protobuf.h"
#include "format/pprof.h"
#include "import/pprof_tables.h"
#include "mpi/rank.h"

enum {
    MAX_DEPTH = 1 << 20,
    MAX_TYPE_NAME = 200,
    MAX_LISTED_LABELS = 8,
};

struct sample_type {
    struct bytes name, unit;
    uint32_t metric; // NONE if it only counts the samples of CPU time
    uint64_t worth;  // of a value of 1, in the metric's unit
};

struct reader {
    struct pprof_tables tables;
    uint64_t fields[PPROF_FIELDS];
    struct sample_type period_type;
    VECTOR(struct sample_type) types;
    size_t counter; // the type that counts samples, or NONE
    struct numbers {
        VECTOR(uint64_t) each;
    } locations, values; // of the current sample
    struct map other_labels;
    struct text other_label_names;
    bool has_negatives, lacks_names;
};

static void reader_drop(struct reader *reader)
{
    pprof_tables_drop(&reader->tables);
    VECTOR_FREE(&reader->types);
    VECTOR_FREE(&reader->locations.each);
    VECTOR_FREE(&reader->values.each);
    map_drop(&reader->other_labels);
    text_drop(&reader->other_label_names);
}

static struct sample_type read_type(struct pprof_tables *tables, struct cursor message)
{
    uint64_t type[PPROF_TYPE_FIELDS];
    pprof_tables_expect(tables, protobuf_read_numbers(message, type, COUNT_OF(type)), PPROF_BROKEN);
    return (struct sample_type){pprof_tables_string(tables, type[PPROF_TYPE_NAME]),
                                pprof_tables_string(tables, type[PPROF_TYPE_UNIT]), NONE};
}

// A blank could not be typed in --columns.
static const char *copy_word(struct arena *arena, struct bytes word)
{
    char *copy = arena_copy(arena, word.size ? word.chars : "", MIN(word.size, MAX_TYPE_NAME));
    for (char *at = copy; (at = strchr(at, ' '));)
        *at = '_';
    return copy;
}

static void add_metric(struct imported *profile, struct sample_type *type, bool has_samples)
{
    uint64_t nanoseconds = imported_time_unit(type->unit);
    const char *name = copy_word(&profile->arena, type->name),
               *unit = copy_word(&profile->arena, type->unit);
    bool has_unit = !nanoseconds && *unit && strcmp(unit, "count") != 0;
    type->worth = MAX(nanoseconds, 1);
    type->metric = imported_metric(
        profile, (struct imported_metric){*name ? name : "value", has_unit ? unit : NULL,
                                          nanoseconds != 0, has_samples});
}

static bool is_cpu_time(const struct sample_type *type)
{
    return bytes_are(type->name, "cpu") && imported_time_unit(type->unit);
}

// Without CPU time, Sonde shows the first metric, and pprof the last unless the file says which.
static struct sample_type *find_main_type(struct reader *reader)
{
    struct bytes wanted = pprof_tables_string(&reader->tables, reader->fields[PPROF_DEFAULT_TYPE]);
    VECTOR_EACH(type, &reader->types)
        if (is_cpu_time(type))
            return type;
    VECTOR_EACH(type, &reader->types)
        if (wanted.size && type->name.size == wanted.size &&
            memcmp(type->name.chars, wanted.chars, wanted.size) == 0)
            return type;
    return &reader->types.items[reader->types.count - 1];
}

static void add_metrics(struct reader *reader)
{
    struct imported *profile = reader->tables.profile;
    struct sample_type *main = find_main_type(reader), *counter = NULL;
    VECTOR_EACH(type, &reader->types)
        if (bytes_are(type->name, "samples") && !imported_time_unit(type->unit))
            counter = type;
    reader->counter = counter ? (size_t)(counter - reader->types.items) : NONE;
    uint64_t period;
    if (counter == main && is_cpu_time(&reader->period_type) &&
        !__builtin_mul_overflow(reader->fields[PPROF_PERIOD],
                                imported_time_unit(reader->period_type.unit), &period) &&
        period) {
        main->metric = imported_metric(profile, (struct imported_metric){"cpu", NULL, true, true});
        main->worth = period;
    } else {
        add_metric(profile, main,
                   counter == main || (counter && (is_cpu_time(main) || reader->types.count == 2)));
    }
    VECTOR_EACH(type, &reader->types)
        if (type != main && (type != counter || main->metric != SUM_CPU))
            add_metric(profile, type, type == counter);
    profile->metrics.items[SUM_CPU].has_samples = counter != NULL;
}

static void read_header(struct reader *reader, struct cursor file)
{
    struct pprof_tables *tables = &reader->tables;
    protobuf_read_numbers(file, reader->fields, COUNT_OF(reader->fields));
    for (struct protobuf_field field; protobuf_next(&file, &field);) {
        if (field.number == PPROF_PERIOD_TYPE)
            reader->period_type = read_type(tables, field.bytes);
        else if (field.number == PPROF_SAMPLE_TYPE &&
                 pprof_tables_expect(tables, reader->types.count < IMPORTED_MAX_METRICS,
                                     "it has over 64 sample types"))
            *VECTOR_ADD(&reader->types) = read_type(tables, field.bytes);
    }
    pprof_tables_expect(tables, reader->types.count, "it has no sample type");
    if (reader->types.count)
        add_metrics(reader);
    uint64_t started = reader->fields[PPROF_TIME], duration = reader->fields[PPROF_DURATION];
    tables->profile->started = started <= IMPORTED_MAX_TOTAL ? started : 0;
    tables->profile->duration = duration <= IMPORTED_MAX_TOTAL / 2 ? duration : 0;
}

// Most writers have only strings for labels.
static bool read_digits(struct bytes text, uint64_t *number)
{
    enum {
        MAX_DIGITS = 18
    };
    for (size_t i = 0; i < text.size; i++) {
        if (i == MAX_DIGITS || text.chars[i] < '0' || text.chars[i] > '9')
            return false;
        *number = (i ? *number * 10 : 0) + (uint64_t)(text.chars[i] - '0');
    }
    return true;
}

static void read_label(struct reader *reader, struct cursor message, struct imported_thread *thread)
{
    const struct {
        const char *key;
        uint64_t *number, first;
        struct bytes *text;
    } meanings[] = {{"process", &thread->process, 1, &thread->process_name},
                    {"thread", &thread->thread, 1, &thread->name},
                    {"rank", &thread->rank, 1},
                    {"pid", &thread->pid},
                    {"tid", &thread->tid},
                    {"thread_id", &thread->tid},
                    {"thread id", &thread->tid},
                    {"host", .text = &thread->host},
                    {"process_name", .text = &thread->process_name},
                    {"thread_name", .text = &thread->name},
                    {"thread name", .text = &thread->name}};
    struct pprof_tables *tables = &reader->tables;
    uint64_t label[PPROF_LABEL_FIELDS];
    pprof_tables_expect(tables, protobuf_read_numbers(message, label, COUNT_OF(label)),
                        PPROF_BROKEN);
    struct bytes key = pprof_tables_string(tables, label[PPROF_LABEL_KEY]),
                 text = pprof_tables_string(tables, label[PPROF_LABEL_STRING]);
    uint64_t number = label[PPROF_LABEL_NUMBER];
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (!bytes_are(key, meanings[i].key))
            continue;
        if (meanings[i].number && read_digits(text, &number) && number <= INT64_MAX)
            *meanings[i].number = number + meanings[i].first;
        else if (meanings[i].text)
            *meanings[i].text = text;
        else
            break;
        return;
    }
    uint32_t fresh = (uint32_t)reader->other_labels.count;
    if (key.size && fresh < MAX_LISTED_LABELS &&
        map_intern(&reader->other_labels, 0, label[PPROF_LABEL_KEY], fresh) == fresh)
        text_format(&reader->other_label_names, "%s'%.*s'", fresh ? ", " : "",
                    (int)MIN(key.size, MAX_TYPE_NAME), key.chars);
}

// A repeated field may be packed or not.
static void add_numbers(struct pprof_tables *tables, struct numbers *numbers,
                        struct protobuf_field field)
{
    while ((!field.has_bytes || cursor_left(&field.bytes)) &&
           pprof_tables_expect(tables, numbers->each.count < MAX_DEPTH,
                               "a stack has over a million frames")) {
        *VECTOR_ADD(&numbers->each) = field.has_bytes ? cursor_uleb(&field.bytes) : field.value;
        field.has_bytes = true;
    }
    pprof_tables_expect(tables, !field.bytes.failed, PPROF_BROKEN);
}

static uint32_t find_path(struct reader *reader)
{
    struct pprof_tables *tables = &reader->tables;
    struct imported *profile = tables->profile;
    if (!reader->locations.each.count)
        return imported_path(profile, NONE,
                             imported_frame(profile, (struct record_named_frame){0}));
    uint32_t path = NONE;
    for (size_t i = reader->locations.each.count, depth = 0; i--;) {
        const struct pprof_location *location =
            pprof_tables_location(tables, reader->locations.each.items[i]);
        if (!location || !pprof_tables_expect(tables, (depth += location->count) <= MAX_DEPTH,
                                              "a stack has over a million frames"))
            return NONE;
        reader->lacks_names |= location->lacks_names;
        for (uint32_t frame = 0; frame < location->count; frame++)
            path = imported_path(profile, path, tables->frames.items[location->first + frame]);
    }
    return path;
}

static void add_values(struct reader *reader, uint32_t thread, uint32_t path)
{
    struct imported *profile = reader->tables.profile;
    const uint64_t *values = reader->values.each.items;
    uint64_t samples = reader->counter == NONE ? 0 : values[reader->counter];
    if (!profile->metrics.items[SUM_CPU].is_known)
        imported_add(profile, (struct imported_sum){thread, path, SUM_CPU, 0, samples});
    for (size_t i = 0; i < reader->types.count; i++) {
        const struct sample_type *type = &reader->types.items[i];
        reader->has_negatives |= values[i] > INT64_MAX;
        if (type->metric == NONE)
            continue;
        struct imported_sum sum = {
            thread, path, type->metric,
            .samples = profile->metrics.items[type->metric].has_samples ? samples : 0};
        if (__builtin_mul_overflow(values[i], type->worth, &sum.weight))
            sum.weight = UINT64_MAX;
        imported_add(profile, sum);
    }
}

static void read_sample(struct reader *reader, struct cursor message)
{
    struct pprof_tables *tables = &reader->tables;
    struct imported_thread thread = {0};
    reader->locations.each.count = reader->values.each.count = 0;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if (field.number == PPROF_SAMPLE_LOCATIONS)
            add_numbers(tables, &reader->locations, field);
        else if (field.number == PPROF_SAMPLE_VALUES)
            add_numbers(tables, &reader->values, field);
        else if (field.number == PPROF_SAMPLE_LABEL)
            read_label(reader, field.bytes, &thread);
    }
    pprof_tables_expect(tables, !message.failed, PPROF_BROKEN);
    pprof_tables_expect(tables, reader->values.each.count == reader->types.count,
                        "a sample does not have one value of each type");
    thread.rank = thread.rank <= RANK_LIMIT ? thread.rank : 0;
    uint32_t path = find_path(reader);
    if (!tables->damage)
        add_values(reader, imported_thread(tables->profile, thread), path);
}

struct error *pprof_read(struct imported *profile, struct cursor file)
{
    SCOPED(reader) reader = {{profile}};
    pprof_tables_read(&reader.tables, file);
    read_header(&reader, file);
    for (struct protobuf_field field;
         !reader.tables.damage && !profile->excess && protobuf_next(&file, &field);)
        if (field.number == PPROF_SAMPLE)
            read_sample(&reader, field.bytes);
    if (reader.tables.damage)
        return error_failure("%s is no whole pprof file, since %s; write it again, or convert "
                             "another format with 'pprof -proto'",
                             profile->name, reader.tables.damage);
    if (reader.has_negatives)
        return error_failure("%s has negative values, as a difference of profiles does; import "
                             "each by itself, and compare them with --baseline",
                             profile->name);
    if (reader.lacks_names)
        imported_warn(profile,
                      "%s has addresses without names; for those, import the output of 'pprof "
                      "-proto BINARY FILE'",
                      profile->name);
    if (reader.other_labels.count)
        imported_warn(profile,
                      "samples that differ only in these labels are summed: %s; to choose by one, "
                      "import the output of 'pprof -proto -tagfocus'",
                      reader.other_label_names.chars);
    return NULL;
}
