#include "agent/mpi/places.h"

#include "agent/mpi/binding.h"
#include "agent/recording.h"
#include "agent/sync/jumps.h"
#include "agent/thread.h"

const struct place *_Atomic place_slots[1 << PLACE_SLOT_BITS];

static struct place places[MPI_MAX_SITES];
static _Atomic uint32_t place_count;
static struct lock lock;

struct finding {
    struct code_reader interface;
    struct module_memo memo;
    uint64_t entry;
    struct place found;
    const struct place *result;
};

static const struct code_module *find_module(struct code_reader *interface, uint64_t address)
{
    return modules_find(&((struct finding *)interface)->memo, address);
}

static bool is_entry(struct code_reader *interface, uint64_t address)
{
    return address == ((struct finding *)interface)->entry;
}

static void locate(struct finding *finding)
{
    struct place *place = &finding->found;
    uint64_t callee = jumps_callee(&finding->interface, place->return_address);
    uint64_t jump =
        callee && callee != finding->entry ? jumps_find(&finding->interface, callee) : 0;
    place->caller_frame = jumps_frame(&finding->interface, place->return_address - 1);
    place->frame = jump ? jumps_frame(&finding->interface, jump) : place->caller_frame;
    place->is_internal = binding_is_library(place->return_address);
}

static const struct place *insert(const struct place *found)
{
    struct place *place = &places[place_count];
    *place = *found;
    place->number = place_count++;
    char name[FORM_MAX_NAME];
    forms_spell(place->form, "MPI_", name);
    if (!place->is_internal && recording_is_mine())
        recording_write(RECORD_SITE, &(struct record_site){.site = MPI_FIRST_SITE + place->number,
                                                           .construct = CONSTRUCT_MPI,
                                                           .call = bytes_of(name),
                                                           .frame = place->frame,
                                                           .kind = place->form->kind});
    size_t slot = place_slot(place->form, place->return_address);
    while (place_slots[slot % (1 << PLACE_SLOT_BITS)])
        slot++;
    place_slots[slot % (1 << PLACE_SLOT_BITS)] = place;
    return place;
}

static bool is_nearly_full(void)
{
    return place_count >= MPI_MAX_SITES - FORMS_MAX;
}

static void add(void *argument)
{
    struct finding *finding = argument;
    struct place *found = &finding->found;
    bool is_recorded = recording_is_mine();
    if (is_recorded)
        locate(finding);
    lock_acquire(&lock);
    if (is_nearly_full())
        *found = (struct place){.form = found->form};
    finding->result = places_find(found->form, found->return_address);
    if (!finding->result)
        finding->result = insert(found);
    lock_release(&lock);
    if (is_recorded && !found->return_address)
        recording_notice(NOTICE_TOO_MANY_MPI_SITES, 0);
}

const struct place *places_add(const struct form *form, uint64_t return_address, uint64_t entry)
{
    struct finding finding = {{find_module, is_entry},
                              .entry = entry,
                              .found = {return_address, form},
                              .result = is_nearly_full() ? places_find(form, 0) : NULL};
    if (!finding.result)
        thread_work_apart(add, &finding);
    return finding.result;
}
