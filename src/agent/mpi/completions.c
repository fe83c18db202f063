#include "agent/mpi/completions.h"

#include "agent/mpi/events.h"
#include "agent/mpi/heap.h"
#include "agent/mpi/requests.h"
#include "agent/mpi/sums.h"
#include "agent/mpi/transfers.h"
#include "agent/mpi/volume.h"

enum {
    WORDS_ON_STACK = 128
};

// What a call overwrites, or would not have told.
struct before {
    uint64_t serial;
    size_t count;
    word handles, statuses;
};

// `status` is NULL if the request has failed or was given up.
static void end(const struct mpi_call *call, handle ended, uint64_t serial, const void *status)
{
    struct request request;
    if (!requests_end(ended, serial, !status, &request) || !request.is_active || !call->is_counted)
        return;
    int is_cancelled = !status;
    bool receives = request.item.type == ITEM_POST;
    if (status && (receives || request.counts_bytes))
        mpi.Test_cancelled(status, &is_cancelled);
    if (request.counts_bytes && !is_cancelled)
        thread_count(&sums_of_site(call->lane, request.site)->values[SUM_BYTES],
                     volume_of_status(status));
    if (!call->is_traced || request.item.type == ITEM_DONE)
        return;
    struct item item = receives && !is_cancelled ? transfers_received(request.item, status)
                                                 : (struct item){ITEM_DONE, request.item.request};
    events_add_item(call->lane, item);
}

static void end_those_named(const struct mpi_call *call, const struct before *before)
{
    const int *indexes = (const int *)call_word(call, ROLE_INDEXES);
    if (call_has(call, ROLE_FLAG) && !*(const int *)call_word(call, ROLE_FLAG))
        return;
    int count = call_has(call, ROLE_INDEX_COUNT) ? *(const int *)call_word(call, ROLE_INDEX_COUNT)
                : indexes                        ? 1
                                                 : (int)before->count;
    for (int i = 0; i < count; i++) {
        size_t index = (size_t)(indexes ? indexes[i] : i); // MPI_UNDEFINED is negative
        if (index < before->count)
            end(call, handle_at(before->handles, index, mpi.abi.request_size), before->serial,
                (const char *)before->statuses + (size_t)i * mpi.abi.status_size);
    }
}

static void end_those_freed(const struct mpi_call *call, const struct before *before)
{
    for (size_t i = 0; i < before->count; i++) {
        handle old = handle_at(before->handles, i, mpi.abi.request_size);
        if (old != handle_at(call_word(call, ROLE_REQUESTS), i, mpi.abi.request_size))
            end(call, old, before->serial, NULL);
    }
}

static void *borrow(size_t size)
{
    heap_enter();
    void *memory = heap_allocate(size);
    heap_leave();
    return memory;
}

static void give_back(void *memory, size_t size)
{
    heap_enter();
    heap_free(memory, size);
    heap_leave();
}

int completions_wait(struct mpi_call *call)
{
    bool has_several = call_has(call, ROLE_REQUEST_COUNT);
    bool has_statuses =
        has_several && (!call_has(call, ROLE_INDEXES) || call_has(call, ROLE_INDEX_COUNT));
    int count = has_several ? call_int(call, ROLE_REQUEST_COUNT) : 1, result;
    word *statuses = &call->arguments[call->form->places[ROLE_STATUSES]];
    bool ignores = *statuses == (has_statuses ? mpi.abi.statuses_ignore : mpi.abi.status_ignore);
    size_t handles_size = (size_t)count * sizeof(handle);
    size_t size =
        handles_size + (ignores ? (has_statuses ? (size_t)count : 1) * mpi.abi.status_size : 0);
    uint64_t on_stack[WORDS_ON_STACK];
    bool is_followed = count > 0 && requests_count && call_word(call, ROLE_REQUESTS);
    char *memory = !is_followed ? NULL : size <= sizeof on_stack ? (char *)on_stack : borrow(size);
    if (!memory) {
        call_make(call, &result);
        return result;
    }
    memcpy(memory, (const void *)call_word(call, ROLE_REQUESTS),
           (size_t)count * mpi.abi.request_size);
    if (ignores)
        *statuses = (uintptr_t)memory + handles_size;
    struct before before = {requests_serial, (size_t)count, (uintptr_t)memory, *statuses};
    if (call_make(call, &result))
        end_those_named(call, &before);
    else
        end_those_freed(call, &before);
    if (size > sizeof on_stack)
        give_back(memory, size);
    return result;
}

int completions_release(struct mpi_call *call)
{
    word place = call_word(call, ROLE_REQUESTS);
    handle request = place ? handle_at(place, 0, mpi.abi.request_size) : 0;
    uint64_t serial = requests_serial;
    int result;
    if (call_make(call, &result))
        end(call, request, serial, NULL);
    return result;
}
