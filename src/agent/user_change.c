// A process that becomes another user may lose the right to write to the experiment. Then not even
// that could be recorded, so it is noted beforehand. These may run in a child of vfork.
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/interpose.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "base/descriptors.h"

struct change {
    uid_t user;
    char note[PATH_MAX]; // the file that was written, or empty
};

// Groups are left out, since a program may change them before or after.
static bool permits(const char *path, uid_t user, mode_t rights)
{
    struct stat status = {0};
    SYS(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    mode_t granted = status.st_uid == user ? status.st_mode >> 6 : status.st_mode;
    return (granted & rights) == rights;
}

static bool can_record(uid_t user, char *path)
{
    struct fixed_text text = fixed_text_in(path, PATH_MAX);
    fixed_text_add(&text, agent_settings()->experiment);
    fixed_text_add(&text, "/" EXPERIMENT_DATA);
    bool can = permits(path, user, S_IWOTH | S_IXOTH);
    for (char *slash; can && (slash = strrchr(path, '/')) && slash != path;) {
        *slash = '\0';
        can = permits(path, user, S_IXOTH);
    }
    return can;
}

static void write_note(void *argument)
{
    struct change *change = argument;
    struct record_unmeasured record = {.time = sys_clock(CLOCK_MONOTONIC),
                                       .pid = (uint64_t)sys_getpid(),
                                       .reason = UNMEASURED_OTHER_USER,
                                       .path = bytes_of(recording_program_name())};
    if (can_record(change->user, change->note) ||
        !data_file_write_single(change->note, agent_settings()->experiment, RECORD_UNMEASURED,
                                &record))
        *change->note = '\0';
}

static void announce(struct change *change, uid_t user)
{
    change->user = user;
    *change->note = '\0';
    if (!agent_injection() || !user || user == (uid_t)-1 || user == (uid_t)SYS(SYS_getuid))
        return;
    uint64_t mask = signals_block_all();
    if (recording_is_mine())
        descriptors_isolate(write_note, change);
    else
        write_note(change);
    signals_set_mask(mask);
}

#define RETURN_AFTER_ANNOUNCING(user, call)          \
    struct change change;                            \
    announce(&change, user);                         \
    int result = (call);                             \
    if (result && *change.note)                      \
        SYS(SYS_unlinkat, AT_FDCWD, change.note, 0); \
    return result

EXPORT int setuid(uid_t user)
{
    RETURN_AFTER_ANNOUNCING(user, REAL(setuid)(user));
}

EXPORT int setreuid(uid_t real, uid_t effective)
{
    RETURN_AFTER_ANNOUNCING(real, REAL(setreuid)(real, effective));
}

EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    RETURN_AFTER_ANNOUNCING(real, REAL(setresuid)(real, effective, saved));
}
