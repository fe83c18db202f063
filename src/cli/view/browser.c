#include "cli/view/browser.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/text.h"

// A confined browser may see no other place than the home directory, and no hidden file there.
static char *write_signpost(const char *address)
{
    const char *const places[] = {environment_option("HOME"), environment_option("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = places[i] ? string_format("%s/sonde-view-XXXXXX.html", places[i]) : NULL;
        int fd = path && *path == '/' ? mkostemps(path, strlen(".html"), O_CLOEXEC) : -1;
        bool is_written =
            fd >= 0 &&
            dprintf(fd, "<!DOCTYPE html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n",
                    address) > 0;
        if (fd >= 0 && !close(fd) && is_written)
            return path;
        if (fd >= 0)
            unlink(path);
        free(path);
    }
    return NULL;
}

static void *reap(void *child)
{
    waitpid(*(pid_t *)child, NULL, 0);
    free(child);
    return NULL;
}

// It must outlive the Ctrl-C that ends the server, and keep off the terminal.
static bool start(const char *program, const char *path)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    pid_t *child = NEW(pid_t);
    bool is_started = !posix_spawnp(child, program, &actions, &attributes,
                                    (char *const[]){(char *)program, (char *)path, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    pthread_t reaper;
    if (is_started && !pthread_create(&reaper, NULL, reap, child))
        pthread_detach(reaper);
    else
        free(child);
    return is_started;
}

char *browser_open(const char *address)
{
    bool has_screen = environment_option("DISPLAY") || environment_option("WAYLAND_DISPLAY");
    char *path = has_screen || environment_option("BROWSER") ? write_signpost(address) : NULL;
    if (!path || (environment_option("BROWSER") && start(environment_option("BROWSER"), path)) ||
        (has_screen && start("xdg-open", path)))
        return path;
    unlink(path);
    free(path);
    return NULL;
}
