#include "output/chrome.h"

#include <inttypes.h>

#include "output/escape.h"
#include "output/timeline.h"

struct chrome {
    FILE *stream;
    const struct profile *profile;
    struct text line;
    bool *has_track; // for each thread and track, and after those each process
    bool has_events;
};

// Viewers take an ID of 0 for the idle task, and want those of threads to differ between processes.
static void begin_event(struct chrome *chrome, char phase, uint32_t thread, enum track track)
{
    struct text *line = &chrome->line;
    text_add(line, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    chrome->has_events = true;
    text_add_char(line, phase);
    text_add(line, "\",\"pid\":");
    text_add_number(line, chrome->profile->threads.items[thread].process + 1);
    text_add(line, ",\"tid\":");
    text_add_number(line, chrome->profile->processes.count + 1 + TRACKS * (uint64_t)thread + track);
}

static void end_event(struct chrome *chrome)
{
    text_add_char(&chrome->line, '}');
    fwrite(chrome->line.chars, 1, chrome->line.length, chrome->stream);
    text_truncate(&chrome->line, 0);
}

static void write_name(struct chrome *chrome, uint32_t thread, enum track track, const char *kind,
                       const char *name)
{
    begin_event(chrome, 'M', thread, track);
    text_format(&chrome->line, ",\"name\":\"%s_name\",\"args\":{\"name\":", kind);
    escape_json(&chrome->line, name);
    text_add_char(&chrome->line, '}');
    end_event(chrome);
}

static void name_process(struct chrome *chrome, uint32_t thread, enum track track)
{
    const struct profile *profile = chrome->profile;
    uint32_t number = profile->threads.items[thread].process;
    const struct process *process = &profile->processes.items[number];
    SCOPED(text) name = {0};
    timeline_name_process(&name, profile, number);
    text_format(&name, ": %s on %s", process->name, process->host);
    write_name(chrome, thread, track, "process", name.chars);
    begin_event(chrome, 'M', thread, track);
    text_format(&chrome->line,
                ",\"name\":\"process_sort_index\",\"args\":{\"sort_index\":%" PRIu32 "}",
                process->rank == NONE ? number : process->rank);
    end_event(chrome);
}

static void name_track(struct chrome *chrome, uint32_t thread, enum track track)
{
    const struct profile *profile = chrome->profile;
    bool *has_track = &chrome->has_track[TRACKS * (size_t)thread + track];
    if (*has_track)
        return;
    bool *has_process =
        &chrome
             ->has_track[TRACKS * profile->threads.count + profile->threads.items[thread].process];
    if (!*has_process)
        name_process(chrome, thread, track);
    *has_track = *has_process = true;
    SCOPED_FREE char *name =
        string_format("thread %" PRIu32 " %s", profile->threads.items[thread].number,
                      track == TRACK_CALLS ? "calls" : "samples");
    write_name(chrome, thread, track, "thread", name);
}

static void add_period(struct text *line, const struct happening *happening)
{
    const struct construct_site *site = happening->site;
    text_add(line, ",\"name\":");
    escape_json(line, happening->name);
    text_add(line, !site                              ? ",\"cat\":\"sample\""
                   : site->construct == CONSTRUCT_MPI ? ",\"cat\":\"mpi\""
                                                      : ",\"cat\":\"omp\"");
    if (!site || happening->kind == HAPPENING_END)
        return;
    text_add(line, ",\"args\":{\"function\":");
    escape_json(line, site->label);
    if (site->source.line) {
        text_add(line, ",\"line\":");
        text_add_number(line, site->source.line);
    }
    text_add_char(line, '}');
}

static void add_message(struct text *line, const struct happening *happening)
{
    text_add(line, ",\"name\":\"message\",\"cat\":\"message\",\"id\":");
    text_add_number(line, happening->serial);
    if (happening->kind == HAPPENING_RECEIVE) {
        text_add(line, ",\"bp\":\"e\""); // it ends at the call that it lies in
        return;
    }
    text_add(line, ",\"args\":{\"bytes\":");
    text_add_number(line, happening->bytes);
    text_add(line, ",\"tag\":");
    text_add_number(line, happening->tag);
    text_add_char(line, '}');
}

static void take(void *context, const struct happening *happening)
{
    static const char phases[] = {[HAPPENING_BEGIN] = 'B',
                                  [HAPPENING_END] = 'E',
                                  [HAPPENING_SEND] = 's',
                                  [HAPPENING_RECEIVE] = 'f'};
    struct chrome *chrome = context;
    if (happening->kind == HAPPENING_SAMPLE)
        return;
    name_track(chrome, happening->thread, happening->track);
    begin_event(chrome, phases[happening->kind], happening->thread, happening->track);
    text_add(&chrome->line, ",\"ts\":");
    text_add_decimal(&chrome->line, happening->time, 3);
    (happening->name ? add_period : add_message)(&chrome->line, happening);
    end_event(chrome);
}

void chrome_write(FILE *stream, struct profile *profile)
{
    SCOPED_FREE bool *has_track =
        NEW_ARRAY(bool, TRACKS * profile->threads.count + profile->processes.count);
    struct chrome chrome = {stream, profile, .has_track = has_track};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stream);
    timeline_play(profile, &(struct timeline_reader){&chrome, take});
    fputs("\n]}\n", stream);
    text_drop(&chrome.line);
}
