#include "agent/mpi/requests.h"

#include "agent/mpi/heap.h"

enum {
    BUCKET_BITS = 14,
    MAX_REQUESTS = 1 << 20 // so that a program that loses them cannot fill the memory
};

_Atomic uint64_t requests_serial;
_Atomic size_t requests_count;

static struct request *buckets[1 << BUCKET_BITS];
static struct request *spares; // they keep their numbers, so that the trace repeats itself
static uint64_t number_count;

static struct request **bucket_of(handle request)
{
    return &buckets[request * HASH_GOLDEN >> (64 - BUCKET_BITS)];
}

// The lock is held, so these need no locked instruction.
static void count(ptrdiff_t change)
{
    atomic_store_explicit(&requests_count, requests_count + (size_t)change, memory_order_relaxed);
}

uint64_t requests_add(const struct request *model)
{
    heap_enter();
    struct request *added = spares;
    // Threads could seem to use a number twice at once.
    uint64_t number = added && !heap_is_shared ? added->item.request : ++number_count;
    if (added)
        spares = added->next;
    else if (requests_count < MAX_REQUESTS)
        added = heap_allocate(sizeof *added);
    if (added) {
        *added = *model;
        added->item.request = number;
        added->serial = requests_serial + 1;
        atomic_store_explicit(&requests_serial, added->serial, memory_order_relaxed);
        added->next = *bucket_of(model->handle);
        *bucket_of(model->handle) = added;
        count(1);
    }
    heap_leave();
    return added ? number : 0;
}

static struct request **link_of(handle request, uint64_t serial)
{
    struct request **link = bucket_of(request);
    while (*link && ((*link)->handle != request || (*link)->serial > serial))
        link = &(*link)->next;
    return link;
}

bool requests_start(handle request, uint32_t site, struct request *copy)
{
    heap_enter();
    struct request *found = *link_of(request, UINT64_MAX);
    bool is_known = found && found->is_persistent;
    if (is_known) {
        found->is_active = true;
        found->site = site;
        *copy = *found;
    }
    heap_leave();
    return is_known;
}

bool requests_end(handle request, uint64_t serial, bool is_freed, struct request *copy)
{
    heap_enter();
    struct request **link = link_of(request, serial), *found = *link;
    if (found) {
        *copy = *found;
        found->is_active = false;
    }
    if (found && (is_freed || !found->is_persistent)) {
        *link = found->next;
        found->next = spares;
        spares = found;
        count(-1);
    }
    heap_leave();
    return found != NULL;
}
