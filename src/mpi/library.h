// An MPI library that is in memory, called without its header. Nothing here allocates.
#pragma once

#include <stdbool.h>
#include <string.h>

#include "mpi/abi.h"

enum {
    LIBRARY_MAX_STATUS = 128 // bytes
};

enum status_layout {
    STATUS_IS_OPAQUE,
    STATUS_OF_OPEN_MPI,
    STATUS_OF_MPICH
};

// A handle travels in a register, whose upper half a library with 32-bit ones ignores. One that
// comes back through a pointer needs a zeroed variable.
typedef uint64_t handle;

// clang-format off
#define LIBRARY_FUNCTIONS(X) \
    X(Init, (int *, char ***)) X(Finalize, (void)) X(Query_thread, (int *)) \
    X(Comm_rank, (handle, int *)) X(Comm_size, (handle, int *)) \
    X(Comm_remote_size, (handle, int *)) X(Comm_test_inter, (handle, int *)) \
    X(Comm_group, (handle, handle *)) X(Comm_remote_group, (handle, handle *)) \
    X(Comm_split, (handle, int, int, handle *)) X(Comm_free, (handle *)) \
    X(Group_translate_ranks, (handle, int, const int *, handle, int *)) X(Group_free, (handle *)) \
    X(Comm_create_keyval, (void *, void *, int *, void *)) \
    X(Comm_set_attr, (handle, int, void *)) X(Type_size_x, (handle, int64_t *)) \
    X(Get_elements_x, (const void *, handle, int64_t *)) X(Test_cancelled, (const void *, int *)) \
    X(Topo_test, (handle, int *)) X(Cartdim_get, (handle, int *)) \
    X(Graph_neighbors_count, (handle, int, int *)) \
    X(Dist_graph_neighbors_count, (handle, int *, int *, int *)) \
    X(Send, (const void *, int, handle, int, int, handle)) \
    X(Recv, (void *, int, handle, int, int, handle, uint64_t)) X(Barrier, (handle))
// clang-format on

struct mpi_library {
    struct mpi_abi abi;
#define X(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    LIBRARY_FUNCTIONS(X)
#undef X
};

// The address that the program knows by a name, or NULL.
typedef void *symbol_finder(void *context, const char *name);

// False if it is neither Open MPI nor of MPICH's family. `file` is its name as a library.
bool library_recognise(struct mpi_abi *abi, const char *file, symbol_finder *find, void *context);
// Loads an adapter that was built from adapter.c, with the given `dlopen`.
bool library_adapt(struct mpi_abi *abi, const char *adapter, void *(*open)(const char *, int));
// False if it lacks a function, as one older than MPI 3 does.
bool library_find_functions(struct mpi_library *library, symbol_finder *find, void *context);

static inline handle handle_narrow(uint64_t word, uint32_t size)
{
    return size == sizeof(uint32_t) ? (uint32_t)word : word;
}

static inline handle handle_at(uint64_t array, size_t index, uint32_t size)
{
    return size == sizeof(uint32_t) ? ((const uint32_t *)(uintptr_t)array)[index]
                                    : ((const uint64_t *)(uintptr_t)array)[index];
}
