#include "agent/sync/sites.h"

#include "agent/loader.h"
#include "agent/modules.h"
#include "agent/recording.h"
#include "agent/sync/entries.h"
#include "agent/sync/jumps.h"
#include "agent/thread.h"

enum {
    MAX_RUNTIMES = 32
};

struct site *_Atomic site_slots[1 << SITE_SLOT_BITS];
struct lock sync_lock;

// The first numbers belong to what is no call.
static struct {
    struct site site;
    uint64_t return_address; // which it keeps when it is forgotten
} sites[SITES_MAX];
static _Atomic uint32_t site_count = CONSTRUCT_FIRST_CALL;
static _Atomic bool is_full;
static const struct code_module *runtimes[MAX_RUNTIMES];
static _Atomic size_t runtime_count;

static void note_runtime(const struct code_module *module)
{
    lock_acquire(&sync_lock);
    if (module && runtime_count < MAX_RUNTIMES && !sites_is_runtime(frame_make(module->space, 0))) {
        runtimes[runtime_count] = module;
        runtime_count++;
    }
    lock_release(&sync_lock);
}

void sites_note_runtime(uint64_t address)
{
    note_runtime(modules_find(&(struct module_memo){0}, address));
}

bool sites_has_runtime(void)
{
    return runtime_count != 0;
}

bool sites_is_runtime(uint64_t frame)
{
    for (size_t i = runtime_count; i--;)
        if (runtimes[i]->space == frame_space(frame))
            return true;
    return false;
}

bool sites_in_runtime(uint64_t address)
{
    for (size_t i = runtime_count; i--;)
        if (address - runtimes[i]->start < runtimes[i]->size)
            return true;
    return false;
}

struct reader {
    struct code_reader interface;
    struct module_memo memo;
    const struct site *site;
    uint64_t last_tried; // as the goal
};

static const struct code_module *find_module(struct code_reader *interface, uint64_t address)
{
    return modules_find(&((struct reader *)interface)->memo, address);
}

static bool is_goal(struct code_reader *interface, uint64_t address)
{
    const struct site *site = ((struct reader *)interface)->site;
    ((struct reader *)interface)->last_tried = address;
    if (site->entry->version)
        return entries_at(address) == site->entry;
    if (site->entry->construct == CONSTRUCT_POSIX)
        return address == (uintptr_t)site->callees.helper;
    return entries_at(address) || sites_in_runtime(address); // a tool is not told the function
}

static void locate(struct site *site, uint64_t tail_caller)
{
    struct reader reader = {{find_module, is_goal}, .site = site};
    struct code_reader *code = &reader.interface;
    if (site->entry->version)
        sites_note_runtime((uintptr_t)site->callees.real);
    uint64_t address = site->return_address - 1;
    uint64_t callee = tail_caller ? tail_caller : jumps_callee(code, site->return_address);
    uint64_t jump = callee && !is_goal(code, callee) ? jumps_find(code, callee) : 0;
    // A tool also gets an address in the runtime when that calls itself.
    site->is_tail_call = jump || (tail_caller && site->entry->version);
    site->callee = reader.last_tried;
    site->is_indirect = !callee;
    address = jump ? jump : tail_caller ? tail_caller : address;
    site->frame = jumps_frame(code, address);
    site->function = jumps_function(code, address).start;
    if (entry_passes_body(site->entry))
        site->body = site->detail;
    site->body_frame = jumps_frame(code, site->body);
    site->body_size = site->body ? jumps_function(code, site->body).size : 0;
}

static void write_site(const struct site *site)
{
    const struct entry *entry = site->entry;
    if (site->is_measured)
        recording_write(RECORD_SITE,
                        &(struct record_site){site->number, entry->construct,
                                              (entry_closes(entry) ? SITE_CLOSES : 0) |
                                                  (site->is_indirect ? SITE_INDIRECT : 0),
                                              bytes_of(entry->name), site->frame, site->body_frame,
                                              site->closer_frame});
}

void sites_write_all(void)
{
    for (uint32_t i = CONSTRUCT_FIRST_CALL; i < site_count; i++)
        write_site(&sites[i].site);
}

static bool is_same(uint32_t number, const struct site *found)
{
    const struct site *site = &sites[number].site;
    return sites[number].return_address == found->return_address && site->entry == found->entry &&
           site->detail == found->detail && site->frame == found->frame &&
           site->callees.real == found->callees.real;
}

// One that was forgotten comes back if nothing has changed.
static struct site *insert(const struct site *found)
{
    size_t slot = site_slot(found->return_address, found->detail);
    for (struct site *site; (site = site_slots[slot % (1 << SITE_SLOT_BITS)]); slot++) {
        if (is_same(site->number, found)) {
            site->return_address = found->return_address;
            return site;
        }
    }
    if (site_count == SITES_MAX)
        return NULL;
    struct site *site = &sites[site_count].site;
    *site = *found;
    site->number = site_count;
    sites[site_count].return_address = found->return_address;
    write_site(site);
    site_slots[slot % (1 << SITE_SLOT_BITS)] = site;
    site_count++;
    return site;
}

struct addition {
    struct site found;
    uint64_t tail_caller;
    struct site *result;
};

static void publish(void *argument)
{
    struct addition *addition = argument;
    addition->found.is_measured &= recording_is_mine();
    lock_acquire(&sync_lock);
    addition->result = insert(&addition->found);
    lock_release(&sync_lock);
    is_full = !addition->result;
    if (is_full && addition->found.is_measured)
        recording_notice(NOTICE_TOO_MANY_SITES, 0);
}

struct site *sites_twin(const struct site *site, const struct entry *entry)
{
    struct site *twin = sites_find(entry, site->return_address, site->detail);
    if (twin || is_full)
        return twin;
    struct addition addition = {*site};
    addition.found.entry = entry;
    thread_work_apart(publish, &addition);
    return addition.result;
}

static void examine(void *argument)
{
    struct addition *addition = argument;
    struct site *found = &addition->found;
    if (found->is_measured && recording_is_mine())
        locate(found, addition->tail_caller);
    const uint64_t code[] = {found->return_address,
                             found->entry->version ? found->detail : found->body, found->function,
                             (uintptr_t)found->callees.real};
    found->is_permanent = true;
    for (size_t i = 0; i < sizeof code / sizeof *code; i++)
        found->is_permanent &= !code[i] || loader_is_permanent(code[i]);
    publish(addition);
}

struct site *sites_add(const struct site *model, uint64_t tail_caller)
{
    struct addition addition = {*model, tail_caller};
    if (!is_full)
        thread_work_apart(examine, &addition);
    return addition.result;
}

static void write_again(void *site)
{
    if (recording_is_mine())
        write_site(site);
}

void sites_note_closer(struct site *site, const struct site *closer)
{
    uint64_t none = 0;
    if (!atomic_load_explicit(&site->closer_frame, memory_order_relaxed) && closer->frame &&
        atomic_compare_exchange_strong(&site->closer_frame, &none, closer->frame))
        thread_work_apart(write_again, site);
}

void sites_forget_unloadable(void)
{
    for (uint32_t i = CONSTRUCT_FIRST_CALL; i < site_count; i++)
        if (!sites[i].site.is_permanent)
            sites[i].site.return_address = 0;
}

uint32_t sites_count(void)
{
    return site_count;
}

const struct site *sites_numbered(uint32_t number)
{
    return &sites[number].site;
}

const struct site *sites_at_frame(uint64_t frame)
{
    for (uint32_t i = CONSTRUCT_FIRST_CALL; i < site_count; i++)
        if (sites[i].site.frame == frame && sites[i].site.is_measured)
            return &sites[i].site;
    return NULL;
}
