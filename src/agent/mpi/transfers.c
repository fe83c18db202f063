#include "agent/mpi/transfers.h"

#include "agent/mpi/communicators.h"
#include "agent/mpi/events.h"
#include "agent/mpi/requests.h"
#include "agent/mpi/volume.h"

struct status {
    uint64_t words[LIBRARY_MAX_STATUS / sizeof(uint64_t)];
};

// Puts `spare` in the place of a status that the program ignores.
static const void *need_status(struct mpi_call *call, struct status *spare)
{
    word *status = &call->arguments[call->form->places[ROLE_STATUSES]];
    if (call_has(call, ROLE_STATUSES) && *status == mpi.abi.status_ignore)
        *status = (uintptr_t)spare;
    return (const void *)*status;
}

static bool has_partner(const struct mpi_call *call, enum role role)
{
    return call_has(call, role) && call_int(call, role) != mpi.abi.proc_null;
}

static inline struct communicator *communicator_of(const struct mpi_call *call)
{
    return communicators_find(call->lane, call_comm(call));
}

static inline uint64_t number_of_communicator(const struct mpi_call *call)
{
    return call->foreseen ? call->foreseen->communicator : communicator_of(call)->record.number;
}

static inline struct live_sum *route_of(const struct mpi_call *call)
{
    return call->foreseen ? call->foreseen->route
                          : communicators_route(call->lane, communicator_of(call),
                                                call_int(call, ROLE_DESTINATION));
}

// The arguments are not known to be valid yet, so the mistakes that a program may survive are
// left to the library.
void transfers_foresee(struct mpi_call *call, struct foresight *foresight)
{
    enum call_shape shape = call->form->shape;
    if (shape != AS_POINT && shape != AS_PROBE && shape != AS_COLLECTIVE && shape != AS_PLAIN)
        return;
    *foresight = (struct foresight){0};
    if (call_has(call, ROLE_COMM)) {
        if (!call_comm(call) || call_comm(call) == mpi.abi.comm_null)
            return;
        const struct record_communicator *own = &communicator_of(call)->record;
        foresight->communicator = own->number;
        if (shape == AS_POINT && call_has(call, ROLE_DESTINATION) &&
            (uint64_t)call_int(call, ROLE_DESTINATION) <
                (own->remote_size ? own->remote_size : own->size))
            foresight->route = route_of(call);
    }
    foresight->volume = volume_of_call(call);
    call->foreseen = foresight;
}

static inline struct item describe_send(const struct mpi_call *call, uint64_t bytes)
{
    return (struct item){ITEM_SEND,
                         0,
                         number_of_communicator(call),
                         transfers_plus_one(call_int(call, ROLE_DESTINATION)),
                         transfers_plus_one(call_int(call, ROLE_SEND_TAG)),
                         bytes};
}

static inline struct item describe_post(const struct mpi_call *call)
{
    return (struct item){ITEM_POST, 0, number_of_communicator(call),
                         transfers_plus_one(call_int(call, ROLE_SOURCE)),
                         transfers_plus_one(call_int(call, ROLE_RECEIVE_TAG))};
}

static uint64_t follow(const struct mpi_call *call, struct request request)
{
    request.handle = handle_at(call_word(call, ROLE_REQUESTS), 0, mpi.abi.request_size);
    request.site = call->site;
    request.is_active = !request.is_persistent;
    return requests_add(&request);
}

static void count_message(struct live_sum *sum, uint64_t bytes)
{
    if (!sum)
        return;
    thread_count(&sum->values[SUM_COUNT], 1);
    thread_count(&sum->values[SUM_BYTES], bytes);
}

static void note_send(struct mpi_call *call, bool has_own_request)
{
    call->bytes = volume_of_call(call);
    count_message(route_of(call), call->bytes);
    if (!call->is_traced)
        return;
    struct item item = describe_send(call, call->bytes);
    item.request = has_own_request ? follow(call, (struct request){.item = item}) : 0;
    events_add_item(call->lane, item);
}

int transfers_point(struct mpi_call *call)
{
    struct status spare;
    const void *status = need_status(call, &spare);
    int result;
    if (!call_make(call, &result))
        return result;
    bool is_immediate = call_has(call, ROLE_REQUESTS), receives = has_partner(call, ROLE_SOURCE),
         sends = has_partner(call, ROLE_DESTINATION);
    if (sends && call->is_counted)
        note_send(call, is_immediate && !receives);
    if (!receives)
        return result;
    if (!is_immediate && !sends)
        call->bytes = volume_of_status(status);
    if (!is_immediate && !call->is_traced)
        return result;
    struct item item = describe_post(call);
    if (is_immediate)
        item.request = follow(
            call, (struct request){.item = item, .counts_bytes = !sends && call->is_counted});
    else
        item = transfers_received(item, status);
    if (call->is_traced && (item.request || !is_immediate))
        events_add_item(call->lane, item);
    return result;
}

int transfers_persistent(struct mpi_call *call)
{
    int result;
    if (!call_make(call, &result))
        return result;
    struct request request = {.item.bytes = volume_of_call(call), .is_persistent = true};
    if (has_partner(call, ROLE_DESTINATION)) {
        request.item = describe_send(call, request.item.bytes);
        request.world_peer =
            communicators_translate(communicator_of(call), call_int(call, ROLE_DESTINATION));
    } else if (has_partner(call, ROLE_SOURCE)) {
        request.item = describe_post(call);
        request.counts_bytes = true;
    }
    follow(call, request);
    return result;
}

int transfers_start(struct mpi_call *call)
{
    int result;
    if (!call_make(call, &result))
        return result;
    int count = call_has(call, ROLE_REQUEST_COUNT) ? call_int(call, ROLE_REQUEST_COUNT) : 1;
    for (int i = 0; i < count; i++) {
        struct request request;
        handle started = handle_at(call_word(call, ROLE_REQUESTS), (size_t)i, mpi.abi.request_size);
        if (!requests_start(started, call->site, &request) || !call->is_counted)
            continue;
        call->bytes += request.item.bytes;
        if (request.item.type == ITEM_SEND)
            count_message(communicators_sum_of(call->lane, request.world_peer), request.item.bytes);
        if (call->is_traced && request.item.type != ITEM_DONE)
            events_add_item(call->lane, request.item);
    }
    return result;
}

int transfers_probe(struct mpi_call *call)
{
    struct status spare;
    const void *status = need_status(call, &spare);
    int result;
    if (!call_make(call, &result) || !call->is_traced || !has_partner(call, ROLE_SOURCE) ||
        (call_has(call, ROLE_FLAG) && !*(const int *)call_word(call, ROLE_FLAG)))
        return result;
    struct item item = transfers_received(describe_post(call), status);
    if (!call_has(call, ROLE_MESSAGE)) // a matched probe takes the message from all other receives
        item.type = ITEM_PROBE;
    events_add_item(call->lane, item);
    return result;
}

int transfers_matched(struct mpi_call *call)
{
    struct status spare;
    const void *status = need_status(call, &spare);
    int result;
    if (!call_make(call, &result) || !call->is_counted)
        return result;
    if (call_has(call, ROLE_REQUESTS))
        follow(call, (struct request){.counts_bytes = true});
    else
        call->bytes = volume_of_status(status);
    return result;
}

static uint64_t root_of(const struct mpi_call *call, const struct record_communicator *own)
{
    int root = call_int(call, ROLE_ROOT);
    if (!has_partner(call, ROLE_ROOT))
        return ROOT_NONE;
    return root == mpi.abi.root || (!own->remote_size && (uint64_t)root == own->rank)
               ? ROOT_IS_SELF
               : ROOT_FIRST_OTHER + (uint64_t)root;
}

static void note_collective(struct mpi_call *call, struct communicator *communicator)
{
    uint64_t sequence = ++communicator->collectives;
    call->bytes = call->is_counted ? volume_of_call(call) : 0;
    if (!call->is_traced)
        return;
    struct item item = {ITEM_COLLECTIVE,
                        0,
                        communicator->record.number,
                        root_of(call, &communicator->record),
                        sequence,
                        call->bytes};
    if (call_has(call, ROLE_REQUESTS))
        item.request = follow(call, (struct request){.item = item});
    events_add_collective(call->lane, call->site, item);
}

int transfers_collective(struct mpi_call *call)
{
    int result;
    if (call_make(call, &result))
        note_collective(call, communicator_of(call));
    return result;
}

int transfers_derive(struct mpi_call *call)
{
    int result;
    if (!call_make(call, &result))
        return result;
    communicators_note_new(call);
    if (call->form->kind == CALL_CREATE)
        note_collective(call, communicator_of(call));
    return result;
}

int transfers_fence(struct mpi_call *call)
{
    int result;
    struct communicator *window =
        call_make(call, &result) ? communicators_known(call_comm(call)) : NULL;
    if (window)
        note_collective(call, window);
    return result;
}

void transfers_note_finalize(struct mpi_call *call)
{
    note_collective(call, communicators_look_up(mpi.abi.world));
}
