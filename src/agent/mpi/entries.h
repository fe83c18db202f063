// The code that the program reaches in the place of MPI's functions.
#pragma once

#include "agent/mpi/forms.h"
#include "agent/stack.h"
#include "agent/sync/stubs.h"
#include "base/sys.h"

enum {
    FORTRAN_ENTRIES = 1024
};

// What an entry lays out on the stack. Arguments from further registers are the first of the rest.
struct caught {
    uint64_t zero; // stands for the arguments that a call lacks
    uint64_t registers[REGISTER_ARGUMENTS];
    uint64_t fp, return_address;
    uint64_t rest[];
};

// A Fortran binding converts the arguments and calls the C function. So its entry only leaves this
// note, of where the program is.
struct fortran_call {
    struct caller caller;
    uint64_t number; // of the entry, plus 1; 0 once the note is used
};

extern THREAD_LOCAL struct fortran_call mpi_fortran_call;
extern uint64_t mpi_fortran_targets[FORTRAN_ENTRIES];
extern const struct form *mpi_fortran_forms[FORTRAN_ENTRIES];

uint64_t mpi_entry_of(const struct form *form);
uint64_t mpi_fortran_entry(size_t number);
// Every entry of C's ends here.
int mpi_dispatch(struct caught *caught, uint32_t form_number);

// For the file of each processor: the entries of C and of Fortran, given the code of each.
#define MPI_ENTRIES(c, fortran) \
    ASM_STUBS("mpi_first_entry", 640, c) ASM_STUBS("mpi_first_fortran_entry", 1024, fortran)
_Static_assert(FORMS_MAX == 640 && FORTRAN_ENTRIES == 1024 && sizeof mpi_fortran_call == 32,
               "the assembly has these numbers");
