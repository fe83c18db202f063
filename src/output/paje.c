#include "output/paje.h"

#include <inttypes.h>

#include "base/sys.h"
#include "output/escape.h"
#include "output/timeline.h"

enum event {
    DEFINE_CONTAINER,
    DEFINE_STATE,
    DEFINE_LINK,
    DEFINE_VALUE,
    CREATE,
    DESTROY,
    PUSH,
    POP,
    START_LINK,
    END_LINK,
    EVENTS
};

// The name, then each field and its type.
static const char *const definitions[EVENTS] = {
    "PajeDefineContainerType,Alias string,Type string,Name string",
    "PajeDefineStateType,Alias string,Type string,Name string",
    ("PajeDefineLinkType,Alias string,Type string,StartContainerType string,"
     "EndContainerType string,Name string"),
    "PajeDefineEntityValue,Alias string,Type string,Name string,Color color",
    "PajeCreateContainer,Time date,Alias string,Type string,Container string,Name string",
    "PajeDestroyContainer,Time date,Type string,Name string",
    "PajePushState,Time date,Container string,Type string,Value string",
    "PajePopState,Time date,Container string,Type string",
    ("PajeStartLink,Time date,Container string,Type string,StartContainer string,Value string,"
     "Key string,Size double,Tag int"),
    ("PajeEndLink,Time date,Container string,Type string,EndContainer string,Value string,"
     "Key string")};

static const char track_aliases[TRACKS] = {'C', 'S'};

struct paje {
    FILE *stream;
    struct text line;
    struct map values; // that have been defined
};

static void write_header(FILE *stream)
{
    for (int event = 0; event < EVENTS; event++) {
        const char *field = definitions[event];
        size_t length = strcspn(field, ",");
        fprintf(stream, "%%EventDef %.*s %d\n", (int)length, field, event);
        while (field[length]) {
            field += length + 1;
            length = strcspn(field, ",");
            fprintf(stream, "%%  %.*s\n", (int)length, field);
        }
        fputs("%EndEventDef\n", stream);
    }
    fprintf(stream, "%d P 0 Process\n%d T P Thread\n", DEFINE_CONTAINER, DEFINE_CONTAINER);
    fprintf(stream, "%d C T Call\n%d S T Stack\n", DEFINE_STATE, DEFINE_STATE);
    fprintf(stream, "%d M 0 T T Message\n%d m M message \"0 0 0\"\n", DEFINE_LINK, DEFINE_VALUE);
}

// The format has no escapes, and ends a line at '#' even between quotes.
static void add_quoted(struct text *line, const char *name)
{
    text_add(line, " \"");
    size_t start = line->length;
    escape_printable(line, *name ? name : "?");
    for (char *c = line->chars + start; *c; c++)
        *c = (char)(*c == '"' ? '\'' : *c == '#' ? '_' : *c);
    text_add_char(line, '"');
}

static void begin_line(struct text *line, enum event event, uint64_t time)
{
    text_add_number(line, event);
    text_add_char(line, ' ');
    text_add_decimal(line, time, 9);
}

static void end_line(struct paje *paje)
{
    text_add_char(&paje->line, '\n');
    fwrite(paje->line.chars, 1, paje->line.length, paje->stream);
    text_truncate(&paje->line, 0);
}

static void add_alias(struct text *line, char letter, uint64_t number)
{
    text_append(line, (char[]){' ', letter}, 2);
    text_add_number(line, number);
}

static void write_state(struct paje *paje, const struct happening *happening)
{
    struct text *line = &paje->line;
    uint32_t fresh = (uint32_t)paje->values.count;
    uint32_t value = map_intern(&paje->values, happening->track, happening->name_number, fresh);
    if (value == fresh) {
        uint64_t hash = XXH3_64bits(happening->name, strlen(happening->name));
        text_format(line, "%d v%" PRIu32 " %c", DEFINE_VALUE, value,
                    track_aliases[happening->track]);
        add_quoted(line, happening->name);
        text_format(line, " \"0.%d 0.%d 0.%d\"", (int)(hash % 7 + 3), (int)(hash / 7 % 7 + 3),
                    (int)(hash / 49 % 7 + 3));
        end_line(paje);
    }
    begin_line(line, happening->kind == HAPPENING_BEGIN ? PUSH : POP, happening->time);
    add_alias(line, 't', happening->thread);
    text_append(line, (char[]){' ', track_aliases[happening->track]}, 2);
    if (happening->kind == HAPPENING_BEGIN)
        add_alias(line, 'v', value);
    end_line(paje);
}

static void write_link(struct paje *paje, const struct happening *happening)
{
    struct text *line = &paje->line;
    begin_line(line, happening->kind == HAPPENING_SEND ? START_LINK : END_LINK, happening->time);
    text_add(line, " 0 M");
    add_alias(line, 't', happening->thread);
    text_add(line, " m");
    add_alias(line, 'k', happening->serial);
    if (happening->kind == HAPPENING_SEND) {
        text_add_char(line, ' ');
        text_add_number(line, happening->bytes);
        text_add_char(line, ' ');
        text_add_number(line, happening->tag);
    }
    end_line(paje);
}

static void take(void *context, const struct happening *happening)
{
    if (happening->kind == HAPPENING_BEGIN || happening->kind == HAPPENING_END)
        write_state(context, happening);
    else if (happening->kind != HAPPENING_SAMPLE)
        write_link(context, happening);
}

static void write_container(struct paje *paje, const struct profile *profile, uint32_t thread,
                            bool of_process, const uint64_t *end)
{
    uint32_t process = profile->threads.items[thread].process;
    begin_line(&paje->line, end ? DESTROY : CREATE, end ? *end : 0);
    text_add(&paje->line, !end ? "" : of_process ? " P" : " T");
    add_alias(&paje->line, of_process ? 'p' : 't', of_process ? process : thread);
    if (!end) {
        SCOPED(text) name = {0};
        (of_process ? timeline_name_process : timeline_name_thread)(&name, profile,
                                                                    of_process ? process : thread);
        text_add(&paje->line, of_process ? " P 0" : " T");
        if (!of_process)
            add_alias(&paje->line, 'p', process);
        add_quoted(&paje->line, name.chars);
    }
    end_line(paje);
}

// A process is created before its threads, and destroyed after them.
static void write_containers(struct paje *paje, const struct profile *profile, const uint64_t *end)
{
    for (int round = 0; round < 2; round++) {
        bool of_process = round == (end != NULL);
        uint32_t last = NONE;
        for (uint32_t i = 0; i < profile->threads.count; i++) {
            const struct thread *thread = &profile->threads.items[i];
            if (!thread_is_listed(thread, &profile->filter) ||
                (of_process && thread->process == last))
                continue;
            last = thread->process;
            write_container(paje, profile, i, of_process, end);
        }
    }
}

void paje_write(FILE *stream, struct profile *profile)
{
    struct paje paje = {stream};
    write_header(stream);
    write_containers(&paje, profile, NULL);
    uint64_t end = timeline_play(profile, &(struct timeline_reader){&paje, take});
    write_containers(&paje, profile, &end);
    text_drop(&paje.line);
    map_drop(&paje.values);
}
