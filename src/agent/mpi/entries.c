#include "agent/mpi/entries.h"

enum {
    ENTRY_SIZE = 16
};

__attribute__((used)) THREAD_LOCAL struct fortran_call mpi_fortran_call;
__attribute__((used)) uint64_t mpi_fortran_targets[FORTRAN_ENTRIES];
const struct form *mpi_fortran_forms[FORTRAN_ENTRIES];

extern const char mpi_first_entry[], mpi_first_fortran_entry[];

uint64_t mpi_entry_of(const struct form *form)
{
    return (uintptr_t)mpi_first_entry + (uint64_t)(form - forms) * ENTRY_SIZE;
}

uint64_t mpi_fortran_entry(size_t number)
{
    return (uintptr_t)mpi_first_fortran_entry + number * ENTRY_SIZE;
}
