/* A serial program that looks for MPI. Given a library, it loads that for itself alone and calls
   it through pointers, as Julia and Python's ctypes do. */
#include <dlfcn.h>

#include "check.h"

extern int MPI_Init(int *, char ***) __attribute__((weak));

int main(int argc, char **argv)
{
    CHECK(!MPI_Init && !dlsym(RTLD_DEFAULT, "MPI_Initialized") &&
          !dlsym(RTLD_DEFAULT, "mpi_init_"));
    work();
    if (argc < 2)
        return 0;
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
    const int world = 0x44000000; /* in MPICH's binary interface */
    CHECK(((int (*)(void *, void *))dlsym(library, "MPI_Init"))(NULL, NULL) == 0);
    for (int i = 0; i < 10; i++)
        CHECK(((int (*)(int))dlsym(library, "MPI_Barrier"))(world) == 0);
    return ((int (*)(void))dlsym(library, "MPI_Finalize"))();
}
