#include "agent/mpi/communicators.h"

#include <sys/param.h>

#include "agent/mpi/heap.h"
#include "agent/mpi/sums.h"
#include "agent/recording.h"

enum {
    BUCKETS = 1024,
    ROUTE_WAYS = 8,
    WORLD_ID = 1,
    TRANSLATED_AT_ONCE = 64
};

// How often a set of ranks has made a communicator without a parent.
struct meeting {
    struct meeting *next;
    uint64_t key, count;
};

_Atomic uint64_t communicators_generation = 1;

static struct communicator *buckets[BUCKETS];
static struct meeting *meetings[BUCKETS];
static struct communicator stand_in; // when there is no memory
static uint64_t number_count;
static int world_size;
static bool is_traced;

static void translate(handle comm, bool is_remote, int count, const int *ranks, int *in_world)
{
    handle group = 0, world = 0;
    (is_remote ? mpi.Comm_remote_group : mpi.Comm_group)(comm, &group);
    mpi.Comm_group(mpi.abi.world, &world);
    mpi.Group_translate_ranks(group, count, ranks, world, in_world);
    mpi.Group_free(&group);
    mpi.Group_free(&world);
}

// Of the first `count` members of one of its groups.
static uint64_t hash_members(handle comm, bool is_remote, int count)
{
    uint64_t hash = 0;
    for (int done = 0; done < count; done += TRANSLATED_AT_ONCE) {
        int ranks[TRANSLATED_AT_ONCE], in_world[TRANSLATED_AT_ONCE] = {0};
        int batch = MIN(count - done, TRANSLATED_AT_ONCE);
        for (int i = 0; i < batch; i++)
            ranks[i] = done + i;
        translate(comm, is_remote, batch, ranks, in_world);
        hash = XXH64(in_world, (size_t)batch * sizeof *in_world, hash);
    }
    return hash;
}

// Its `id` stands for its first members, which tell it from its siblings, or for all.
static struct record_communicator describe(handle comm, bool by_all_members)
{
    int rank = 0, size = 0, remote_size = 0, is_inter = 0;
    mpi.Comm_rank(comm, &rank);
    mpi.Comm_size(comm, &size);
    mpi.Comm_test_inter(comm, &is_inter);
    if (is_inter)
        mpi.Comm_remote_size(comm, &remote_size);
    struct record_communicator record = {
        .rank = (uint64_t)rank, .size = (uint64_t)size, .remote_size = (uint64_t)remote_size};
    if (!is_traced)
        return record;
    uint64_t own = hash_members(comm, false, by_all_members ? size : 1);
    uint64_t remote = is_inter ? hash_members(comm, true, by_all_members ? remote_size : 1) : own;
    record.side = own > remote;
    record.id = hash_pair(MIN(own, remote), MAX(own, remote));
    return record;
}

static struct communicator **link_of(handle comm)
{
    struct communicator **link = &buckets[hash_pair(0, comm) % BUCKETS];
    while (*link && (*link)->handle != comm)
        link = &(*link)->next;
    return link;
}

static void write_record(void *record)
{
    if (recording_is_mine())
        recording_write(RECORD_COMMUNICATOR, record);
}

static struct communicator *add(handle comm, struct record_communicator record)
{
    heap_enter();
    struct communicator **link = link_of(comm), *next = *link ? (*link)->next : NULL;
    communicators_generation += *link != NULL;
    struct communicator *added = *link = *link ? *link : heap_allocate(sizeof **link);
    record.number = ++number_count;
    if (added)
        *added = (struct communicator){next, comm, record};
    heap_leave();
    if (added && is_traced)
        thread_work_apart(write_record, &record);
    return added ? added : &stand_in;
}

void communicators_start(bool are_traced)
{
    is_traced = are_traced;
    struct record_communicator world = describe(mpi.abi.world, false);
    world.id = WORLD_ID;
    world_size = (int)world.size;
    add(mpi.abi.world, world);
}

struct communicator *communicators_known(handle comm)
{
    heap_enter();
    struct communicator *known = *link_of(comm);
    heap_leave();
    return known;
}

__attribute__((noinline)) struct communicator *communicators_look_up(handle comm)
{
    struct communicator *known = communicators_known(comm);
    return known ? known : add(comm, describe(comm, true));
}

static uint64_t count_meeting(uint64_t key)
{
    heap_enter();
    struct meeting **link = &meetings[key % BUCKETS];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (!*link && (*link = heap_allocate(sizeof **link)))
        **link = (struct meeting){.key = key};
    uint64_t count = *link ? ++(*link)->count : 0;
    heap_leave();
    return count;
}

void communicators_note_new(const struct mpi_call *call)
{
    enum call_shape shape = call->form->shape;
    handle comm = handle_at(call_word(call, ROLE_NEW_COMM), 0, mpi.abi.comm_size);
    struct communicator *parent =
        shape == AS_JOIN ? NULL : communicators_find(call->lane, call_comm(call));
    uint64_t origin = parent ? hash_pair(parent->record.id, ++parent->children)
                             : (uint32_t)call_int(call, ROLE_SEND_TAG);
    if (comm == mpi.abi.comm_null)
        return;
    // A window cannot be asked anything, nor can one from MPI_Comm_idup yet.
    struct record_communicator record =
        parent && shape == AS_DUPLICATE ? parent->record : describe(comm, !parent);
    record.id = hash_pair(origin, record.id);
    if (!parent && is_traced)
        record.id = hash_pair(record.id, count_meeting(record.id));
    add(comm, record);
}

void communicators_forget(handle comm)
{
    heap_enter();
    struct communicator **link = link_of(comm), *known = *link;
    if (known) {
        *link = known->next;
        heap_free(known, sizeof *known);
        communicators_generation++;
    }
    heap_leave();
}

int communicators_translate(const struct communicator *communicator, int rank)
{
    int in_world = rank;
    if (communicator == &stand_in)
        return -1;
    if (communicator->handle != mpi.abi.world)
        translate(communicator->handle, communicator->record.remote_size, 1, &rank, &in_world);
    return in_world >= 0 && in_world < world_size ? in_world : -1;
}

struct live_sum *communicators_sum_of(struct lane *lane, int world_rank)
{
    if (!lane->peers)
        lane->peers = sys_map_zeroed((size_t)world_size * sizeof(struct live_sum *));
    if (!lane->peers || world_rank < 0)
        return NULL;
    struct live_sum **sum = &lane->peers[world_rank];
    return *sum ? *sum : (*sum = sums_add(lane, SUM_OF_PEER, (uint64_t)world_rank));
}

struct live_sum *communicators_route(struct lane *lane, const struct communicator *communicator,
                                     int rank)
{
    uint64_t key = communicator->record.number << 32 | (uint32_t)rank;
    uint64_t hash = hash_pair(0, key);
    struct route *first = &lane->routes[hash % (LANE_ROUTES / ROUTE_WAYS) * ROUTE_WAYS];
    struct route *route = first;
    while (route < first + ROUTE_WAYS && route->key && route->key != key)
        route++;
    if (route == first + ROUTE_WAYS) // in turn, so that those of freed communicators go too
        route = first + lane->evictions++ % ROUTE_WAYS;
    if (route->key != key)
        *route = (struct route){
            key, communicators_sum_of(lane, communicators_translate(communicator, rank))};
    return route->sum;
}
