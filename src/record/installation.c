#include "record/installation.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/environment.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

char *installation_command(const char *name)
{
    char self[PATH_MAX] = "";
    if (!realpath("/proc/self/exe", self) && !realpath((const char *)getauxval(AT_EXECFN), self))
        self[0] = '\0';
    return string_format("%.*s%s", (int)(string_base_name(self) - self), self, name);
}

char *installation_file(const char *name)
{
    SCOPED_FREE char *directory = installation_command(SONDE_AGENT_DIRECTORY);
    char plain[PATH_MAX];
    return string_format("%s/%s", realpath(directory, plain) ? plain : directory, name);
}

// The link stays, since programs that outlive the recording still start others through it.
static struct error *link_from_plain_path(const char *agent, char **path)
{
    const char *temporary = getenv("TMPDIR");
    SCOPED_FREE char *directory = string_format(
        "%s/sonde-%u", temporary && environment_can_preload(temporary) ? temporary : "/tmp",
        geteuid());
    struct stat status;
    mkdir(directory, 0755);
    // Anyone who could write there could run code as this user.
    bool is_safe = lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
                   status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    *path = string_format("%s/%016" PRIx64 "-" AGENT_FILE, directory,
                          XXH3_64bits(agent, strlen(agent)));
    if (is_safe && (symlink(agent, *path) == 0 || errno == EEXIST))
        return NULL;
    return error_failure(
        "the loader cannot preload %s, and %s is no place of yours for a link to it; "
        "set TMPDIR, or move Sonde to a path without spaces, colons and '$'",
        agent, directory);
}

struct error *installation_find_agent(const char *name, char **path)
{
    SCOPED_FREE char *agent = installation_file(name);
    if (access(agent, R_OK))
        return error_failure(
            "cannot read the agent %s: %s; install Sonde again, and move its tree only as a whole",
            agent, strerror(errno));
    if (!environment_can_preload(agent))
        return link_from_plain_path(agent, path);
    *path = string_copy(agent);
    return NULL;
}

char *installation_adapter_recipe(void)
{
    SCOPED_FREE char *source = installation_file("adapter.c");
    SCOPED(text) command = {0};
    text_add(&command, "mpicc -shared -fPIC -o adapter.so ");
    text_add_shell_word(&command, source);
    return text_take(&command);
}
