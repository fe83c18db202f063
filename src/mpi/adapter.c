// Describes an MPI library that Sonde does not know. Build it with that library's compiler:
//
//     mpicc -shared -fPIC -o adapter.so adapter.c
//     sonde record --mpi-adapter adapter.so mpirun ...
#include <mpi.h>
#include <stddef.h>

#include "abi.h"

#define WIDE(handle) ((uintptr_t)(handle) & (sizeof(__typeof__(handle)) == 4 ? ~0U : ~0UL))

// Ties it to its library, so that Sonde notices when the program has another.
int (*const sonde_adapted_init)(int *, char ***) = PMPI_Init;

void sonde_describe_mpi_1(struct mpi_abi *abi)
{
    *abi = (struct mpi_abi){.comm_size = sizeof(MPI_Comm),
                            .type_size = sizeof(MPI_Datatype),
                            .request_size = sizeof(MPI_Request),
                            .group_size = sizeof(MPI_Group),
                            .status_size = sizeof(MPI_Status),
                            .source_offset = offsetof(MPI_Status, MPI_SOURCE),
                            .tag_offset = offsetof(MPI_Status, MPI_TAG),
                            .any_source = MPI_ANY_SOURCE,
                            .any_tag = MPI_ANY_TAG,
                            .proc_null = MPI_PROC_NULL,
                            .root = MPI_ROOT,
                            .undefined = MPI_UNDEFINED,
                            .thread_multiple = MPI_THREAD_MULTIPLE,
                            .cartesian = MPI_CART,
                            .graph = MPI_GRAPH,
                            .distributed_graph = MPI_DIST_GRAPH,
                            .in_place = WIDE(MPI_IN_PLACE),
                            .status_ignore = WIDE(MPI_STATUS_IGNORE),
                            .statuses_ignore = WIDE(MPI_STATUSES_IGNORE),
                            .world = WIDE(MPI_COMM_WORLD),
                            .self = WIDE(MPI_COMM_SELF),
                            .comm_null = WIDE(MPI_COMM_NULL),
                            .byte = WIDE(MPI_BYTE),
                            .type_null = WIDE(MPI_DATATYPE_NULL)};
}
