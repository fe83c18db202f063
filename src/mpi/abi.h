// All that differs between MPI libraries, as far as Sonde is concerned. Handles are widened to 64
// bits. An adapter fills this in, so members may be added at the end, only.
#pragma once

#include <stdint.h>

#define MPI_ABI_FUNCTION "sonde_describe_mpi_1"

struct mpi_abi {
    uint32_t comm_size, type_size, request_size, group_size, status_size; // in bytes
    uint32_t source_offset, tag_offset;                                   // in a status
    int32_t any_source, any_tag, proc_null, root, undefined, thread_multiple;
    int32_t cartesian, graph, distributed_graph;
    uint64_t in_place, status_ignore, statuses_ignore;
    uint64_t world, self, comm_null, byte, type_null;
    uint32_t status_layout; // 0 to ask the library what a status holds, which takes longer
};

void sonde_describe_mpi_1(struct mpi_abi *abi);
