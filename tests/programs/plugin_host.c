/* Loads, runs and unloads each library in turn. Usage: plugin_host LIBRARY... */
#include <dlfcn.h>
#include <stdio.h>

#include "burn.h"

#ifndef STEPS
#define STEPS 60000000
#endif

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        void (*run)(long) = dlsym(library, "run");
        printf("address %p\n", (void *)run);
        run(STEPS);
        dlclose(library);
    }
    return 0;
}
