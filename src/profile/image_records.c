// The records of an image that are neither paths nor samples.
#include <sys/param.h>

#include "base/fixed_text.h"
#include "base/text.h"
#include "binary/binary.h"
#include "profile/image_reading.h"
#include "profile/plausible.h"

static void read_module(struct reading *reading, const struct record_module *record)
{
    struct module_id id = module_id_of(record->id.chars, record->id.size);
    id.from_content = record->flags & MODULE_CONTENT_ID;
    SCOPED(text) path = {0};
    if (record->flags & MODULE_VDSO) {
        char digits[2 * MODULE_ID_MAX + 1];
        struct fixed_text hex = fixed_text_in(digits, sizeof digits);
        fixed_text_add_hex(&hex, id.bytes, id.size);
        text_format(&path, "%s/" EXPERIMENT_BINARIES "/%s", reading->experiment, digits);
    } else {
        text_append(&path, record->path.chars, record->path.size);
    }
    const char *name =
        record->flags & MODULE_VDSO ? BINARY_VDSO_NAME : string_base_name(text_string(&path));
    uint32_t index = record->flags & MODULE_AGENT
                         ? HIDDEN
                         : profile_module(reading->profile, name, text_string(&path), &id);
    map_intern(&reading->modules, 0, record->space, index);
    if (index != HIDDEN && !reading->profile->modules.items[index].recorded)
        reading->profile->modules.items[index].recorded = reading->start->real_time;
}

static struct image_thread *thread_numbered(struct reading *reading, uint64_t number)
{
    uint32_t index = reading_thread(reading, number);
    return &reading->image->threads.items[index];
}

static bool read_count(struct reading *reading, struct cursor body)
{
    struct record_count count;
    if (!record_decode(body, RECORD_COUNT, &count))
        return false;
    struct tally *tally =
        reading_tally(reading, reading_thread(reading, count.thread), count.source);
    if (count.time >= tally->reading.time) {
        tally->reading = count;
        tally->after_reading = 0;
    }
    return true;
}

// NONE for a frame in no module of the program's.
static uint32_t site_at(struct reading *reading, uint64_t frame)
{
    uint32_t module = map_find(&reading->modules, 0, frame_space(frame));
    return module >= HIDDEN ? NONE : profile_site(reading->profile, module, frame_address(frame));
}

static bool read_constructs(struct reading *reading, uint64_t kind, struct cursor body)
{
    union {
        struct record_site site;
        struct record_tallies tallies;
        struct record_calls calls;
    } record;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return false;
    if (kind == RECORD_SITE) {
        uint32_t site = site_at(reading, record.site.frame);
        constructs_define(reading->profile, &reading->image->constructs, &record.site, site,
                          site_at(reading, record.site.body));
        return true;
    }
    struct construct_reading place = {reading->profile, reading->image, reading->file,
                                      reading_thread(reading, record.tallies.thread)};
    return kind == RECORD_TALLIES ? constructs_read_tallies(&place, &record.tallies)
                                  : constructs_read_calls(&place, &record.calls);
}

static bool read_mpi(struct reading *reading, uint64_t kind, struct cursor body)
{
    union {
        struct record_mpi_sums sums;
        struct record_ticks ticks;
    } record;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return false;
    if (kind == RECORD_TICKS) {
        mpi_calls_read_ticks(&reading->image->mpi, &record.ticks);
        return true;
    }
    return mpi_calls_read_sums(
        &(struct construct_reading){reading->profile, reading->image, reading->file,
                                    reading_thread(reading, record.sums.thread)},
        &record.sums);
}

void image_read_live_sums(struct reading *reading, struct cursor payload)
{
    for (const struct live_sum *sum = (const void *)payload.at;
         (const uint8_t *)(sum + 1) <= payload.end; sum++) {
        uint32_t thread = map_find(&reading->thread_index, 0, sum->thread);
        if (thread != NONE)
            mpi_calls_read_rest(&(struct construct_reading){reading->profile, reading->image,
                                                            reading->file, thread},
                                sum);
    }
}

static bool read_named_frame(struct reading *reading, struct cursor body)
{
    struct record_named_frame record;
    if (!record_decode(body, RECORD_NAMED_FRAME, &record))
        return false;
    map_intern(&reading->named_sites, 0, record.number,
               named_frames_site(reading->profile, &record));
    return true;
}

static bool read_perf_map(struct reading *reading, struct cursor body)
{
    struct record_perf_map record;
    if (!record_decode(body, RECORD_PERF_MAP, &record))
        return false;
    jit_names_add(&reading->jit_names, &record);
    return true;
}

bool image_read_record(struct reading *reading, uint64_t kind, struct cursor body)
{
    union {
        struct record_module module;
        struct record_thread thread;
        struct record_thread_clock clock;
        struct record_thread_name name;
        struct record_mark mark;
    } record;
    if (kind == RECORD_COUNT)
        return read_count(reading, body);
    if (kind >= RECORD_SITE && kind <= RECORD_CALLS)
        return read_constructs(reading, kind, body);
    if (kind == RECORD_MPI_SUMS || kind == RECORD_TICKS)
        return read_mpi(reading, kind, body);
    if (kind == RECORD_NAMED_FRAME)
        return read_named_frame(reading, body);
    if (kind == RECORD_PERF_MAP)
        return read_perf_map(reading, body);
    if (kind == RECORD_PAUSE)
        return record_decode(body, RECORD_PAUSE, VECTOR_ADD(&reading->image->pauses));
    if (kind != RECORD_MODULE && kind != RECORD_MARK &&
        (kind < RECORD_THREAD || kind > RECORD_THREAD_NAME))
        return true;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return false;
    if (kind == RECORD_MODULE) {
        read_module(reading, &record.module);
        return true;
    }
    if (!reading->verified &&
        (kind == RECORD_THREAD
             ? !plausible_clock(reading->start, record.thread.cpu, record.thread.time, 1)
             : kind == RECORD_THREAD_CLOCK && !plausible_reading(reading->start, &record.clock)))
        return false;
    struct image_thread *thread = thread_numbered(reading, record.thread.thread);
    reading->image->last_time = MAX(reading->image->last_time, record.thread.time);
    if (kind == RECORD_THREAD) {
        thread->start = record.thread;
    } else if (kind == RECORD_THREAD_CLOCK && record.clock.time >= thread->clock.time) {
        thread->clock = record.clock;
        thread->after_clock = 0;
    } else if (kind == RECORD_THREAD_NAME && record.name.time >= thread->named_at) {
        thread->named_at = record.name.time;
        thread->name =
            arena_copy(&reading->profile->arena, record.name.name.chars, record.name.name.size);
    } else if (kind == RECORD_MARK) {
        *VECTOR_ADD(&reading->image->marks) = (struct mark){
            arena_copy(&reading->profile->arena, record.mark.name.chars, record.mark.name.size),
            (uint32_t)(thread - reading->image->threads.items), record.mark.time};
    }
    return true;
}
