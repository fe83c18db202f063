// A process that becomes another user may lose the right to write to the experiment. Then not even
// that could be recorded, so it is noted beforehand. These may run in a child of vfork.
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/interpose.h"
#include "agent/note.h"
#include "agent/recording.h"
#include "agent/signals.h"

// Groups are left out, since a program may change them before or after.
static bool permits(const char *path, uid_t user, mode_t rights)
{
    struct stat status = {0};
    sys_stat(AT_FDCWD, path, &status, 0);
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

static void announce(struct note *note, uid_t user)
{
    bool is_lost = agent_injection() && user && user != (uid_t)-1 && user != sys_getuid() &&
                   !can_record(user, note->path);
    *note->path = '\0';
    if (!is_lost)
        return;
    uint64_t mask = signals_block_all();
    note_write_own(note, UNMEASURED_OTHER_USER);
    signals_set_mask(mask);
}

#define RETURN_AFTER_ANNOUNCING(user, call) \
    struct note note;                       \
    announce(&note, user);                  \
    int result = (call);                    \
    if (result)                             \
        note_take_back(&note);              \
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
