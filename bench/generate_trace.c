#include "generate_trace.h"

#include <sys/param.h>

#include "agent/mpi/events.h"
#include "agent/recording.h"

enum {
    COMMUNICATORS = 64
};

// The agent's own writer of events asks for these three.
bool recording_is_mine(void)
{
    return true;
}

uint64_t recording_now(void)
{
    return 0;
}

void thread_work_apart(void (*work)(void *), void *argument)
{
    work(argument);
}

bool trace_model_read(struct trace_model *model, const char *path)
{
    model->input.path = path;
    rank_file_open(&model->file, &model->input);
    struct event_reader reader = {model->file.outline.streams.items};
    while (reader.stream && rank_file_next(&model->file, &reader)) {
        *VECTOR_ADD(&model->events) = reader.event;
        memset(&reader.event.items, 0, sizeof reader.event.items);
    }
    event_reader_drop(&reader);
    return model->events.count > 2;
}

struct ring_rank {
    const struct trace_model *model;
    struct trace_plan plan;
    struct lane *lane;
    uint64_t sequences[COMMUNICATORS];
    int64_t messages, requests; // under way
    uint64_t time, random;
    double stretch;
};

static void add_item(struct ring_rank *own, uint32_t site, struct item item)
{
    uint32_t rank = own->plan.rank, ranks = own->plan.ranks;
    own->messages += (item.type == ITEM_SEND) - (item.type == ITEM_RECEIVE);
    if (item.request)
        own->requests += item.type == ITEM_DONE || item.type == ITEM_RECEIVE ? -1 : 1;
    if (item.type != ITEM_COLLECTIVE) {
        if (item.peer)
            item.peer = (item.type == ITEM_SEND ? rank + 1 : rank + ranks - 1) % ranks + 1;
        events_add_item(own->lane, item);
        return;
    }
    if (item.peer != ROOT_NONE)
        item.peer = rank ? ROOT_FIRST_OTHER : ROOT_IS_SELF;
    item.tag = ++own->sequences[item.communicator % COMMUNICATORS];
    events_add_collective(own->lane, site, item);
}

static void add_call(struct ring_rank *own, const struct trace_event *event, int64_t pause)
{
    uint64_t duration = (uint64_t)((double)(event->left - event->entered) * own->stretch);
    own->time += (uint64_t)((double)pause * own->stretch);
    own->random = hash_pair(1, own->random);
    uint64_t delay = duration * (own->random % 128 + (own->plan.is_late ? 128 : 0)) / 256;
    VECTOR_EACH(item, &event->items)
        add_item(own, event->site, *item);
    events_write(own->lane, event->site, own->time + delay, own->time + duration);
    own->time += duration;
}

// Those after MPI_Init and before MPI_Finalize, again and again.
static const struct trace_event *call_at(const struct trace_model *model, uint64_t index)
{
    return &model->events.items[1 + index % (model->events.count - 2)];
}

static double find_stretch(const struct trace_model *model, struct trace_plan plan)
{
    uint64_t cycle = model->events.count - 2, cycles = plan.calls / cycle;
    const struct trace_event *first = model->events.items;
    double time = (double)cycles * (double)(first[cycle].left - first->left) +
                  (double)(first[plan.calls % cycle].left - first->left);
    return (double)plan.duration / MAX(time, 1);
}

static void write_definitions(const struct trace_model *model, struct trace_plan plan,
                              struct stream *general)
{
    VECTOR_EACH(each, &model->file.outline.communicators) {
        struct record_communicator record = *each;
        if (record.size > 1) {
            record.rank = plan.rank;
            record.size = plan.ranks;
        } else {
            record.id = hash_pair(record.id, plan.rank);
        }
        stream_write(general, RECORD_COMMUNICATOR, &record, plan.start);
    }
    for (uint64_t time = plan.start; time <= plan.start + plan.duration; time += plan.duration)
        stream_write(general, RECORD_TICKS, &(struct record_ticks){.ticks = time, .time = time},
                     time);
}

void trace_model_write(const struct trace_model *model, struct trace_plan plan,
                       struct stream *general)
{
    static struct thread thread;
    static struct lane lane = {.thread = &thread};
    stream_init(&lane.events, general->file, STREAM_EVENTS, 0);
    lane.last_tick = plan.start;
    write_definitions(model, plan, general);
    struct ring_rank own = {model,
                            plan,
                            &lane,
                            .time = plan.start,
                            .random = plan.rank,
                            .stretch = find_stretch(model, plan)};
    events_write(&lane, model->events.items[0].site, plan.start, plan.start);
    uint64_t most = plan.calls + model->events.count;
    for (uint64_t i = 0; i < plan.calls || ((own.messages || own.requests) && i < most); i++) {
        const struct trace_event *event = call_at(model, i);
        add_call(&own, event, event->entered - event[-1].left);
    }
    events_write(&lane, model->events.items[model->events.count - 1].site, own.time,
                 plan.start + plan.duration);
    stream_seal(&lane.events);
}
