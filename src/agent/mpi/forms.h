// The rows of table.h, bound to the library's functions. Each has a second form for large counts.
#pragma once

#include "format/mpi.h"
#include "mpi/library.h"

enum {
    FORM_MAX_ARGUMENTS = 13,
    REGISTER_ARGUMENTS = 6,
    FORM_MAX_NAME = 48,
    FORMS_MAX = 640,
};

enum call_shape {
    AS_PLAIN,
    AS_INIT,
    AS_FINALIZE,
    AS_ABORT,
    AS_POINT,
    AS_PERSISTENT,
    AS_PROBE,
    AS_MATCHED,
    AS_START,
    AS_COMPLETION,
    AS_RELEASE,
    AS_COLLECTIVE,
    AS_DUPLICATE,
    AS_DERIVE, // all ranks of the old communicator make the call
    AS_JOIN,   // only those of the new one do
    AS_FREE,
    AS_FENCE,
};

// How the bytes follow from the arguments. _V has a count for each rank, and _W a type too.
enum volume {
    VOLUME_NONE,
    VOLUME_ONE,
    VOLUME_PARTS,
    VOLUME_SCATTER,
    VOLUME_SCATTER_V,
    VOLUME_GATHER,
    VOLUME_GATHER_V,
    VOLUME_EACH,
    VOLUME_EACH_V,
    VOLUME_EACH_W,
    VOLUME_BLOCKS,
    VOLUME_BLOCKS_V,
    VOLUME_NEAR,
    VOLUME_NEAR_V,
    VOLUME_NEAR_W,
};

// In the order of their letters.
#define ROLE_LETTERS "ntNTpgPGbcxorksfimM"
enum role {
    ROLE_COUNT,
    ROLE_TYPE,
    ROLE_OTHER_COUNT,
    ROLE_OTHER_TYPE,
    ROLE_DESTINATION,
    ROLE_SEND_TAG,
    ROLE_SOURCE,
    ROLE_RECEIVE_TAG,
    ROLE_BUFFER,
    ROLE_COMM,
    ROLE_NEW_COMM,
    ROLE_ROOT,
    ROLE_REQUESTS,
    ROLE_REQUEST_COUNT,
    ROLE_STATUSES,
    ROLE_FLAG,
    ROLE_INDEXES,
    ROLE_INDEX_COUNT,
    ROLE_MESSAGE,
    ROLES
};

struct form {
    void *real;       // NULL if the library lacks it
    const char *name; // after "MPI_"
    uint8_t shape, kind, volume, arity;
    bool is_large;
    bool polls;            // programs call it again and again until it finds something
    uint8_t places[ROLES]; // each argument's `form_place`; 0 if it has none such
};

// Of the argument with that number, from 1 on, among the words of a `struct caught`.
static inline uint8_t form_place(unsigned argument)
{
    return (uint8_t)(argument > REGISTER_ARGUMENTS ? argument + 2 : argument);
}

extern struct form forms[FORMS_MAX];
extern struct mpi_library mpi;

// `find` looks in the library alone.
void forms_bind(symbol_finder *find, void *context);
// Writes the C name into FORM_MAX_NAME bytes.
void forms_spell(const struct form *form, const char *prefix, char *name);
// The form that a symbol of C's or of any Fortran binding stands for, or NULL.
const struct form *forms_named(const char *symbol, bool *is_fortran);
