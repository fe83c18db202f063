// The MPI functions that are measured, for every library and language. A library may lack some.
// Those that only ask or set something in the calling process are left alone.
#pragma once

// X(name, shape, kind, volume, signature), with a letter for each argument:
//
//   n t   count and type; of the side that sends, if there are two     N T   of the other side
//   p g   destination and tag          P G   source and tag            b     the buffer to send
//   c     communicator or window       x     a new or freed one        o     root
//   r     a request or several         k     how many                  s     a status or several
//   f     flag                         i     index or indexes          m     how many indexes
//   M     a matched message            .     any other
//
// clang-format off
#define MPI_SENDS(X, blocking, immediate) \
    X(blocking, POINT, SEND, ONE, ".ntpgc") \
    X(immediate, POINT, OTHER, ONE, ".ntpgcr") \
    X(blocking##_init, PERSISTENT, OTHER, ONE, ".ntpgcr")

#define MPI_COLLECTIVE(X, blocking, immediate, kind, volume, signature) \
    X(blocking, COLLECTIVE, kind, volume, signature) \
    X(immediate, COLLECTIVE, kind, volume, signature "r") \
    X(blocking##_init, PERSISTENT, OTHER, volume, signature ".r")

#define MPI_ACCESSES(X, verb) \
    X(File_##verb, PLAIN, OTHER, ONE, "..nt.") \
    X(File_##verb##_all, PLAIN, OTHER, ONE, "..nt.") \
    X(File_##verb##_shared, PLAIN, OTHER, ONE, "..nt.") \
    X(File_##verb##_ordered, PLAIN, OTHER, ONE, "..nt.") \
    X(File_##verb##_at, PLAIN, OTHER, ONE, "...nt.") \
    X(File_##verb##_at_all, PLAIN, OTHER, ONE, "...nt.") \
    X(File_i##verb, PLAIN, OTHER, ONE, "..nt.") \
    X(File_i##verb##_all, PLAIN, OTHER, ONE, "..nt.") \
    X(File_i##verb##_shared, PLAIN, OTHER, ONE, "..nt.") \
    X(File_i##verb##_at, PLAIN, OTHER, ONE, "...nt.") \
    X(File_i##verb##_at_all, PLAIN, OTHER, ONE, "...nt.") \
    X(File_##verb##_all_begin, PLAIN, OTHER, ONE, "..nt") \
    X(File_##verb##_ordered_begin, PLAIN, OTHER, ONE, "..nt") \
    X(File_##verb##_at_all_begin, PLAIN, OTHER, ONE, "...nt") \
    X(File_##verb##_all_end, PLAIN, OTHER, NONE, "...") \
    X(File_##verb##_ordered_end, PLAIN, OTHER, NONE, "...") \
    X(File_##verb##_at_all_end, PLAIN, OTHER, NONE, "...")

#define MPI_TABLE(X) \
    X(Init, INIT, SETUP, NONE, "..") \
    X(Init_thread, INIT, SETUP, NONE, "....") \
    X(Finalize, FINALIZE, FINALIZE, NONE, "") \
    X(Abort, ABORT, OTHER, NONE, "..") \
    X(Session_init, PLAIN, SETUP, NONE, "...") \
    X(Session_finalize, PLAIN, SETUP, NONE, ".") \
    \
    MPI_SENDS(X, Send, Isend) \
    MPI_SENDS(X, Bsend, Ibsend) \
    MPI_SENDS(X, Ssend, Issend) \
    MPI_SENDS(X, Rsend, Irsend) \
    X(Recv, POINT, RECEIVE, NONE, "...PGcs") \
    X(Irecv, POINT, OTHER, NONE, "...PGcr") \
    X(Recv_init, PERSISTENT, OTHER, NONE, "...PGcr") \
    X(Sendrecv, POINT, RECEIVE, ONE, ".ntpg...PGcs") \
    X(Isendrecv, POINT, OTHER, ONE, ".ntpg...PGcr") \
    X(Sendrecv_replace, POINT, RECEIVE, ONE, ".ntpgPGcs") \
    X(Isendrecv_replace, POINT, OTHER, ONE, ".ntpgPGcr") \
    X(Probe, PROBE, RECEIVE, NONE, "PGcs") \
    X(Iprobe, PLAIN, RECEIVE, NONE, ".....") \
    X(Mprobe, PROBE, RECEIVE, NONE, "PGcMs") \
    X(Improbe, PROBE, RECEIVE, NONE, "PGcfMs") \
    X(Mrecv, MATCHED, OTHER, NONE, "....s") \
    X(Imrecv, MATCHED, OTHER, NONE, "....r") \
    X(Buffer_detach, PLAIN, OTHER, NONE, "..") \
    X(Psend_init, PERSISTENT, OTHER, PARTS, ".Nntpgc.r") \
    X(Precv_init, PERSISTENT, OTHER, NONE, "....PGc.r") \
    X(Pready, PLAIN, OTHER, NONE, "..") \
    X(Pready_range, PLAIN, OTHER, NONE, "...") \
    X(Pready_list, PLAIN, OTHER, NONE, "...") \
    X(Parrived, PLAIN, OTHER, NONE, "...") \
    \
    X(Start, START, OTHER, NONE, "r") \
    X(Startall, START, OTHER, NONE, "kr") \
    X(Wait, COMPLETION, COMPLETION, NONE, "rs") \
    X(Test, COMPLETION, COMPLETION, NONE, "rfs") \
    X(Waitany, COMPLETION, COMPLETION, NONE, "kris") \
    X(Testany, COMPLETION, COMPLETION, NONE, "krifs") \
    X(Waitall, COMPLETION, COMPLETION, NONE, "krs") \
    X(Testall, COMPLETION, COMPLETION, NONE, "krfs") \
    X(Waitsome, COMPLETION, COMPLETION, NONE, "krmis") \
    X(Testsome, COMPLETION, COMPLETION, NONE, "krmis") \
    X(Request_get_status, PLAIN, COMPLETION, NONE, "...") \
    X(Request_free, RELEASE, OTHER, NONE, "r") \
    X(Cancel, PLAIN, OTHER, NONE, ".") \
    \
    MPI_COLLECTIVE(X, Barrier, Ibarrier, BARRIER, NONE, "c") \
    MPI_COLLECTIVE(X, Bcast, Ibcast, ONE_TO_ALL, ONE, ".ntoc") \
    MPI_COLLECTIVE(X, Scatter, Iscatter, ONE_TO_ALL, SCATTER, ".nt.NToc") \
    MPI_COLLECTIVE(X, Scatterv, Iscatterv, ONE_TO_ALL, SCATTER_V, ".n.t.NToc") \
    MPI_COLLECTIVE(X, Reduce, Ireduce, ALL_TO_ONE, ONE, "..nt.oc") \
    MPI_COLLECTIVE(X, Gather, Igather, ALL_TO_ONE, GATHER, "bnt.NToc") \
    MPI_COLLECTIVE(X, Gatherv, Igatherv, ALL_TO_ONE, GATHER_V, "bnt.N.Toc") \
    MPI_COLLECTIVE(X, Allreduce, Iallreduce, ALL_TO_ALL, ONE, "..nt.c") \
    MPI_COLLECTIVE(X, Allgather, Iallgather, ALL_TO_ALL, GATHER, "bnt.NTc") \
    MPI_COLLECTIVE(X, Allgatherv, Iallgatherv, ALL_TO_ALL, GATHER_V, "bnt.N.Tc") \
    MPI_COLLECTIVE(X, Alltoall, Ialltoall, ALL_TO_ALL, EACH, "bnt.NTc") \
    MPI_COLLECTIVE(X, Alltoallv, Ialltoallv, ALL_TO_ALL, EACH_V, "bn.t.N.Tc") \
    MPI_COLLECTIVE(X, Alltoallw, Ialltoallw, ALL_TO_ALL, EACH_W, "bn.t.N.Tc") \
    MPI_COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, ALL_TO_ALL, BLOCKS_V, "..nt.c") \
    MPI_COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, ALL_TO_ALL, BLOCKS, "..nt.c") \
    MPI_COLLECTIVE(X, Scan, Iscan, OTHER, ONE, "..nt.c") \
    MPI_COLLECTIVE(X, Exscan, Iexscan, OTHER, ONE, "..nt.c") \
    MPI_COLLECTIVE(X, Neighbor_allgather, Ineighbor_allgather, OTHER, ONE, ".nt...c") \
    MPI_COLLECTIVE(X, Neighbor_allgatherv, Ineighbor_allgatherv, OTHER, ONE, ".nt....c") \
    MPI_COLLECTIVE(X, Neighbor_alltoall, Ineighbor_alltoall, OTHER, NEAR, ".nt...c") \
    MPI_COLLECTIVE(X, Neighbor_alltoallv, Ineighbor_alltoallv, OTHER, NEAR_V, ".n.t....c") \
    MPI_COLLECTIVE(X, Neighbor_alltoallw, Ineighbor_alltoallw, OTHER, NEAR_W, ".n.t....c") \
    \
    X(Comm_dup, DUPLICATE, CREATE, NONE, "cx") \
    X(Comm_dup_with_info, DUPLICATE, CREATE, NONE, "c.x") \
    X(Comm_idup, DUPLICATE, OTHER, NONE, "cx.") \
    X(Comm_idup_with_info, DUPLICATE, OTHER, NONE, "c.x.") \
    X(Comm_create, DERIVE, CREATE, NONE, "c.x") \
    X(Comm_split, DERIVE, CREATE, NONE, "c..x") \
    X(Comm_split_type, DERIVE, CREATE, NONE, "c...x") \
    X(Cart_create, DERIVE, CREATE, NONE, "c....x") \
    X(Cart_sub, DERIVE, CREATE, NONE, "c.x") \
    X(Graph_create, DERIVE, CREATE, NONE, "c....x") \
    X(Dist_graph_create, DERIVE, CREATE, NONE, "c.......x") \
    X(Dist_graph_create_adjacent, DERIVE, CREATE, NONE, "c........x") \
    X(Intercomm_merge, DERIVE, CREATE, NONE, "c.x") \
    X(Comm_create_group, JOIN, OTHER, NONE, "..gx") \
    X(Intercomm_create, JOIN, OTHER, NONE, ".....x") \
    X(Comm_create_from_group, JOIN, OTHER, NONE, "....x") \
    X(Intercomm_create_from_groups, JOIN, OTHER, NONE, ".......x") \
    X(Comm_accept, JOIN, OTHER, NONE, "....x") \
    X(Comm_connect, JOIN, OTHER, NONE, "....x") \
    X(Comm_spawn, PLAIN, OTHER, NONE, "........") \
    X(Comm_spawn_multiple, PLAIN, OTHER, NONE, ".........") \
    X(Comm_free, FREE, OTHER, NONE, "x") \
    X(Comm_disconnect, FREE, OTHER, NONE, "x") \
    \
    X(Win_create, DUPLICATE, CREATE, NONE, "....cx") \
    X(Win_allocate, DUPLICATE, CREATE, NONE, "...c.x") \
    X(Win_allocate_shared, DUPLICATE, CREATE, NONE, "...c.x") \
    X(Win_create_dynamic, DUPLICATE, CREATE, NONE, ".cx") \
    X(Win_attach, PLAIN, OTHER, NONE, "...") \
    X(Win_detach, PLAIN, OTHER, NONE, "..") \
    X(Win_free, FREE, OTHER, NONE, "x") \
    X(Win_fence, FENCE, FENCE, NONE, ".c") \
    X(Win_start, PLAIN, OTHER, NONE, "...") \
    X(Win_complete, PLAIN, OTHER, NONE, ".") \
    X(Win_post, PLAIN, OTHER, NONE, "...") \
    X(Win_wait, PLAIN, OTHER, NONE, ".") \
    X(Win_test, PLAIN, OTHER, NONE, "..") \
    X(Win_lock, PLAIN, OTHER, NONE, "....") \
    X(Win_unlock, PLAIN, OTHER, NONE, "..") \
    X(Win_lock_all, PLAIN, OTHER, NONE, "..") \
    X(Win_unlock_all, PLAIN, OTHER, NONE, ".") \
    X(Win_flush, PLAIN, OTHER, NONE, "..") \
    X(Win_flush_all, PLAIN, OTHER, NONE, ".") \
    X(Win_flush_local, PLAIN, OTHER, NONE, "..") \
    X(Win_flush_local_all, PLAIN, OTHER, NONE, ".") \
    X(Win_sync, PLAIN, OTHER, NONE, ".") \
    X(Put, PLAIN, OTHER, ONE, ".ntp....") \
    X(Get, PLAIN, OTHER, ONE, ".ntp....") \
    X(Rput, PLAIN, OTHER, ONE, ".ntp.....") \
    X(Rget, PLAIN, OTHER, ONE, ".ntp.....") \
    X(Accumulate, PLAIN, OTHER, ONE, ".ntp.....") \
    X(Raccumulate, PLAIN, OTHER, ONE, ".ntp......") \
    X(Get_accumulate, PLAIN, OTHER, ONE, "....ntp.....") \
    X(Rget_accumulate, PLAIN, OTHER, ONE, "....ntp......") \
    X(Fetch_and_op, PLAIN, OTHER, ONE, "..tp...") \
    X(Compare_and_swap, PLAIN, OTHER, ONE, "...tp..") \
    \
    X(File_open, PLAIN, OTHER, NONE, ".....") \
    X(File_close, PLAIN, OTHER, NONE, ".") \
    X(File_delete, PLAIN, OTHER, NONE, "..") \
    X(File_set_size, PLAIN, OTHER, NONE, "..") \
    X(File_get_size, PLAIN, OTHER, NONE, "..") \
    X(File_preallocate, PLAIN, OTHER, NONE, "..") \
    X(File_set_view, PLAIN, OTHER, NONE, "......") \
    X(File_set_atomicity, PLAIN, OTHER, NONE, "..") \
    X(File_seek, PLAIN, OTHER, NONE, "...") \
    X(File_seek_shared, PLAIN, OTHER, NONE, "...") \
    X(File_sync, PLAIN, OTHER, NONE, ".") \
    MPI_ACCESSES(X, read) \
    MPI_ACCESSES(X, write)
// clang-format on
