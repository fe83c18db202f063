/* Plugins in which MPI's names mean something else, and a host that loads them beside the real
   one. PART is 0 or unset for the host, 1 for a library of stubs, 2 for its user, 3 for a weak
   probe, and 4 for the user of MPI. */
#include <dlfcn.h>

#include "check.h"

#if !defined PART || PART == 0
int main(int argc, char **argv)
{
    void *plugins[4];
    CHECK(argc <= 5);
    for (int i = 2; i < argc; i++)
        CHECK((plugins[i - 2] = dlopen(argv[i], strcmp(argv[1], "lazy") ? RTLD_NOW : RTLD_LAZY)));
    for (int i = 2; i < argc; i++)
        ((void (*)(void))dlsym(plugins[i - 2], "run"))();
    return 0;
}
#elif PART == 1
double mpi_wait = 1.5;

int MPI_Barrier(int comm)
{
    return comm + 42;
}

void mpi_barrier_(const int *comm, int *error)
{
    *error = *comm + 42;
}
#elif PART == 2
extern double mpi_wait;
int MPI_Barrier(int comm);
void mpi_barrier_(const int *comm, int *error);

void run(void)
{
    int error;
    mpi_barrier_(&(int){1}, &error);
    CHECK(error == 43 && MPI_Barrier(0) == 42 && mpi_wait++ == 1.5);
}
#elif PART == 3
extern int MPI_Init(int *, char ***) __attribute__((weak));

void run(void)
{
    CHECK(!MPI_Init);
}
#else
#include <mpi.h>

void mpi_init_(int *error);
void mpi_barrier_(const int *comm, int *error);

void run(void)
{
    int error;
    mpi_init_(&error);
    mpi_barrier_(&(int){MPI_Comm_c2f(MPI_COMM_WORLD)}, &error);
    CHECK(error == MPI_SUCCESS && MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
    MPI_Finalize();
}
#endif
