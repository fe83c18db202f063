#include "binary/debuginfod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"

// It is loaded on demand: it needs curl and TLS, which would slow the start of every command.
static struct {
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *id, int size, char **path);
    void (*end)(void *client);
    bool is_wanted, is_loaded;
} library;

static void load_once(void)
{
    library.is_wanted = environment_option("DEBUGINFOD_URLS") != NULL;
    void *handle = library.is_wanted ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;
    if (!handle)
        return;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.find = dlsym(handle, "debuginfod_find_debuginfo");
    library.end = dlsym(handle, "debuginfod_end");
    library.is_loaded = library.begin && library.find && library.end;
}

static bool load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return library.is_loaded;
}

char *debuginfod_fetch(const struct module_id *id)
{
    void *client = !id->from_content && id->size && load() ? library.begin() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    int fd = library.find(client, id->bytes, id->size, &path);
    library.end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

bool debuginfod_lacks_library(void)
{
    return !load() && library.is_wanted;
}
