#include "agent/mpi/volume.h"

// The two halves of a call's arguments.
struct side {
    enum role count, type;
};

static const struct side first = {ROLE_COUNT, ROLE_TYPE},
                         other = {ROLE_OTHER_COUNT, ROLE_OTHER_TYPE};

static uint64_t bytes_in(int64_t count, word type)
{
    int64_t size = 0;
    type = handle_narrow(type, mpi.abi.type_size);
    if (count <= 0 || !type || type == mpi.abi.type_null || mpi.Type_size_x(type, &size) ||
        size < 0)
        return 0;
    return (uint64_t)count * (uint64_t)size;
}

static uint64_t of_one(const struct mpi_call *call, struct side side)
{
    int64_t count = !call_has(call, side.count) ? 1
                    : call->form->is_large      ? (int64_t)call_word(call, side.count)
                                                : call_int(call, side.count);
    return bytes_in(count, call_word(call, side.type));
}

static int64_t count_at(const struct mpi_call *call, struct side side, int index)
{
    word counts = call_word(call, side.count);
    return !counts                ? 0
           : call->form->is_large ? ((const int64_t *)counts)[index]
                                  : ((const int *)counts)[index];
}

// `vectors` is 0 for one count, 1 for one each, and 2 for a type each too.
static uint64_t of_many(const struct mpi_call *call, struct side side, int ranks, int vectors)
{
    if (!vectors)
        return ranks > 0 ? (uint64_t)ranks * of_one(call, side) : 0;
    word types = call_word(call, side.type);
    uint64_t sum = 0;
    for (int i = 0; i < ranks; i++) {
        int64_t count = count_at(call, side, i);
        if (count > 0 && types)
            sum += vectors == 1 ? (uint64_t)count
                                : bytes_in(count, handle_at(types, (size_t)i, mpi.abi.type_size));
    }
    return vectors == 1 ? bytes_in((int64_t)sum, types) : sum;
}

static int ask(int (*question)(handle, int *), handle comm)
{
    int answer = 0;
    question(comm, &answer);
    return answer;
}

static int count_partners(handle comm)
{
    return ask(ask(mpi.Comm_test_inter, comm) ? mpi.Comm_remote_size : mpi.Comm_size, comm);
}

static int count_neighbours(handle comm)
{
    int topology = ask(mpi.Topo_test, comm), count = 0, unused;
    if (topology == mpi.abi.cartesian)
        return 2 * ask(mpi.Cartdim_get, comm);
    if (topology == mpi.abi.graph)
        mpi.Graph_neighbors_count(comm, ask(mpi.Comm_rank, comm), &count);
    else if (topology == mpi.abi.distributed_graph)
        mpi.Dist_graph_neighbors_count(comm, &unused, &count, &unused);
    return count;
}

static bool is_in_place(const struct mpi_call *call)
{
    return call_word(call, ROLE_BUFFER) == mpi.abi.in_place;
}

static bool is_root_of_other_group(const struct mpi_call *call)
{
    return call_has(call, ROLE_ROOT) && call_int(call, ROLE_ROOT) == mpi.abi.root;
}

static uint64_t of_scatter(const struct mpi_call *call, int vectors)
{
    handle comm = call_comm(call);
    bool is_root =
        is_root_of_other_group(call) ||
        (!ask(mpi.Comm_test_inter, comm) && call_int(call, ROLE_ROOT) == ask(mpi.Comm_rank, comm));
    return is_root ? of_many(call, first, count_partners(comm), vectors) : of_one(call, other);
}

static uint64_t of_gather(const struct mpi_call *call, int vectors)
{
    handle comm = call_comm(call);
    if (is_root_of_other_group(call))
        return of_many(call, other, count_partners(comm), vectors);
    if (!is_in_place(call))
        return of_one(call, first);
    return vectors ? bytes_in(count_at(call, other, ask(mpi.Comm_rank, comm)),
                              call_word(call, other.type))
                   : of_one(call, other);
}

uint64_t volume_of_call(const struct mpi_call *call)
{
    if (call->foreseen)
        return call->foreseen->volume;
    int volume = call->form->volume;
    enum role partner = call_has(call, ROLE_ROOT) ? ROLE_ROOT : ROLE_DESTINATION;
    if (volume == VOLUME_NONE ||
        (call_has(call, partner) && call_int(call, partner) == mpi.abi.proc_null))
        return 0;
    if (volume == VOLUME_ONE)
        return of_one(call, first);
    if (volume == VOLUME_PARTS) // its count is always large
        return bytes_in((int64_t)call_word(call, ROLE_COUNT) * call_int(call, ROLE_OTHER_COUNT),
                        call_word(call, ROLE_TYPE));
    handle comm = call_comm(call);
    if (volume >= VOLUME_NEAR)
        return of_many(call, first, count_neighbours(comm), volume - VOLUME_NEAR);
    if (volume >= VOLUME_BLOCKS)
        return of_many(call, first, ask(mpi.Comm_size, comm), volume - VOLUME_BLOCKS);
    if (volume >= VOLUME_EACH)
        return of_many(call, is_in_place(call) ? other : first, count_partners(comm),
                       volume - VOLUME_EACH);
    return volume >= VOLUME_GATHER ? of_gather(call, volume - VOLUME_GATHER)
                                   : of_scatter(call, volume - VOLUME_SCATTER);
}

uint64_t volume_of_opaque_status(const void *status)
{
    int64_t count = 0;
    mpi.Get_elements_x(status, mpi.abi.byte, &count);
    return count > 0 ? (uint64_t)count : 0;
}
