#include "agent/note.h"

#include "agent/agent.h"
#include "agent/recording.h"

struct writing {
    struct note *note;
    struct record_unmeasured record;
};

static void write_file(void *argument)
{
    struct writing *writing = argument;
    if (!data_file_write_single(writing->note->path, agent_settings()->experiment,
                                RECORD_UNMEASURED, &writing->record))
        *writing->note->path = '\0';
}

void note_write(struct note *note, struct record_unmeasured record)
{
    record.time = sys_clock(CLOCK_MONOTONIC);
    recording_isolate(write_file, &(struct writing){note, record});
}

void note_write_own(struct note *note, enum unmeasured_reason reason)
{
    note_write(note, (struct record_unmeasured){.pid = (uint64_t)sys_getpid(),
                                                .reason = reason,
                                                .path = bytes_of(recording_program_name())});
}

void note_take_back(const struct note *note)
{
    if (*note->path)
        SYS(SYS_unlinkat, AT_FDCWD, note->path, 0);
}
