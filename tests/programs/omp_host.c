/* Has no OpenMP of its own. Usage: omp_host [now|lazy|global|close LIBRARY]...
   It opens those, and then runs all that are omp_plugin.c in turns. */
#include <dlfcn.h>

#include "check.h"

enum {
    ROUNDS = 20,
    MAX_PLUGINS = 8
};

void GOMP_parallel(void) __attribute__((weak));
void omp_set_lock(void) __attribute__((weak));

static void probe(void)
{
    CHECK(!GOMP_parallel && !omp_set_lock);
    CHECK(!dlsym(RTLD_DEFAULT, "GOMP_parallel") && !dlsym(RTLD_DEFAULT, "GOMP_barrier"));
    CHECK(!dlsym(RTLD_DEFAULT, "omp_set_lock") && !dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
}

static void add_once(void *plugin)
{
    long (*total)(void) = dlsym(plugin, "plugin_total");
    long before = total();
    ((void (*)(void))dlsym(plugin, "plugin_add"))();
    CHECK(total() - before == 5050);
    ((void (*)(void))dlsym(plugin, "plugin_count"))();
}

int main(int argc, char **argv)
{
    void *plugins[MAX_PLUGINS];
    int count = 0;
    probe();
    for (int i = 1; i + 1 < argc; i += 2) {
        int mode = strcmp(argv[i], "lazy") == 0     ? RTLD_LAZY
                   : strcmp(argv[i], "global") == 0 ? RTLD_NOW | RTLD_GLOBAL
                                                    : RTLD_NOW;
        void *library = dlopen(argv[i + 1], mode);
        CHECK(library && count < MAX_PLUGINS);
        if (strcmp(argv[i], "close") == 0) {
            add_once(library);
            CHECK(dlclose(library) == 0);
        } else if (dlsym(library, "plugin_add")) {
            plugins[count++] = library;
        }
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count; i++)
            add_once(plugins[i]);
    return 0;
}
