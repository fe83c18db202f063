// What was measured, in the form that every view reads: weighted events on call paths.
// Items refer to each other by index; NONE is no item. Strings live in the profile's arena.
#pragma once

#include "base/arena.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/vector.h"
#include "binary/kallsyms.h"
#include "binary/line_table.h"
#include "binary/operation.h"
#include "format/records.h"
#include "profile/details.h"
#include "profile/filter.h"
#include "profile/mpi_data.h"
#include "profile/named_frames.h"
#include "profile/tape.h"

enum {
    METRIC_CPU,
    METRIC_KERNEL
}; // every profile has these

// The name of the metric of an import that has samples, but not what each is worth.
#define METRIC_SAMPLES "samples"

struct metric {
    const char *name;
    const char *meaning; // of an event that the kernel has a generic name for: that name
    bool is_time;        // its weights are nanoseconds, and not events
    bool is_known;       // else it was never counted, which is not the same as 0
    bool is_user_only;
    uint32_t runs;             // how many of the experiments measured it
    uint64_t samples, lost;    // that its weights rest on; that could not be stored
    uint64_t enabled, running; // how long it wanted a counter, and had one
    const char *unit;          // of an imported one that counts other things than events, or NULL
    bool lacks_samples;        // it was imported without their number
};

static inline bool metric_is_scaled(const struct metric *metric)
{
    return metric->running < metric->enabled;
}

// The name of the module of named frames that give none.
#define MODULE_UNKNOWN "[unknown]"

struct module {
    const char *name, *path;
    VECTOR(const char *) other_paths; // where the same build was met too
    struct module_id id;
    uint64_t recorded;  // when the first process that used it began, since 1970; 0 if not known
    uint64_t written;   // when its file was, since 1970; 0 until it is named, and if not known
    struct arena names; // of its functions and files
    const struct cubin *cubin; // if it is GPU code inside the file
    bool is_named;             // its sites are named frames
};

static inline bool module_is_unknown(const struct module *module)
{
    return strcmp(module->name, MODULE_UNKNOWN) == 0;
}

// The sites that are no module's code come first, in this order.
enum {
    SITE_PARTIAL,
    SITE_UNSAMPLED,
    SITE_SONDE,
    SITE_UNKNOWN,
    SITE_SIGNAL,
    SPECIAL_SITES
};

enum site_kind {
    SITE_CALL,
    SITE_INLINE,
    SITE_LOOP,
};

// An instruction, as one frame of a call path. `profile_name_sites` fills in all after the address,
// and may put further sites of the same instruction around it, for inlined calls and loops.
struct site {
    uint32_t module;
    uint64_t address; // link-time
    enum site_kind kind;
    uint32_t function; // of a loop, the one that holds it
    uint32_t loop;     // if it is one
    bool in_clone;     // in a part or a variant that the compiler made of it
    bool is_java;
    struct source_line source;
    const struct arithmetic *block; // of the instruction's basic block, or NULL
};

// A loop of the machine code. One in the source may have become several.
struct code_loop {
    uint32_t function;
    uint32_t depth;   // in its compiled function; the outermost has 1
    uint64_t address; // of its header
    bool is_irreducible;
    struct source_line source;
    struct arithmetic arithmetic; // without the loops inside it
};

struct function {
    const char *name;
    const char *qualifier; // tells it from others of its name and module; NULL if there are none
    const char *unit;      // the base name of the source file to which it is private, or NULL
    uint32_t module;
    uint64_t entry;            // link-time
    struct source_line source; // where it starts
    uint64_t distinction;      // as in `struct code_name`
    uint64_t inlined_key;      // the `function_key` of its inlined copies, or 0
    bool is_only_inlined;      // as far as was seen
};

static inline uint64_t function_key(const char *name, uint64_t distinction)
{
    return XXH3_64bits_withSeed(name, strlen(name), distinction);
}

// A call path. The root is the empty one, and a parent always comes before its children.
enum {
    NODE_ROOT
};
struct node {
    uint32_t parent, site;
};

// One of `kernel` comes right after the one of `cpu` that holds the same time.
struct cost {
    uint32_t thread, node, metric;
    uint64_t weight;
};

// How many samples a thread has on a node. Only a profile that has yet to be filtered keeps these.
struct hit {
    uint32_t thread, node, metric;
    uint8_t stack_end;
    uint64_t samples;
};

// One of the experiments.
struct run {
    const char *command;
    uint64_t identity; // of its directory
    uint64_t first_process, process_end, first_cost;
    uint64_t wall, cpu;           // before any filter
    VECTOR(struct metric) before; // the profile's, when it had only the earlier runs
    VECTOR(bool) measured;        // by metric, of those that the profile had after it
};

struct process {
    const char *name, *host, *command; // after its last exec
    uint64_t pid;
    uint32_t rank, world; // either may be NONE
};

struct thread {
    uint32_t process, number; // it is the `number`th of its process
    uint32_t rank;            // the process's
    uint64_t tid, samples;
    uint64_t life;                            // known only with its time off the processor; else 0
    uint64_t began, ended;                    // its first and last records, since its run began
    uint32_t allowed_processors, allowed_set; // how many, or 0; a key that tells which
    const char *name;
    bool is_left_out; // by the filter, so it has no costs and no row
};

static inline bool thread_is_listed(const struct thread *thread, const struct filter *filter)
{
    return filter_admits(filter, FILTER_THREAD, thread->number) &&
           filter_admits(filter, FILTER_PROCESS, thread->process) &&
           filter_admits(filter, FILTER_RANK, thread->rank);
}

// A call of sonde_mark.
struct mark {
    const char *name;
    uint32_t thread;
    uint64_t time; // since its run began
};

// Times are nanoseconds. With several experiments, sums or the first one's values.
struct run_facts {
    const char *command, *host, *directory, *version; // NULL if not known
    const char *comments;                             // one a line, or NULL
    uint64_t started;                                 // since 1970
    uint64_t requested_rate, tick, wall;
    uint64_t kernels_account; // the CPU time of the program and the children that it waited for
    uint64_t preemptions;     // how often those lost their processor while they could have run
    uint64_t queued;          // how long the first thread then waited; 0 if it is not known
    uint64_t machine_cpu; // of all programs on the recorder's host meanwhile; 0 if it is not known
    uint64_t samples, complete, lost, skipped, stack_ends[STACK_ENDS];
    uint64_t estimated;     // CPU time of short threads that is placed by their siblings' samples
    uint64_t paused;        // CPU time that was left out as the user asked
    uint64_t unseen_kernel; // the part of <unsampled> that the external sampler may not see
    uint64_t unmeasured;
    uint64_t unfiltered_marks; // how many there were, if there is a filter
    uint64_t samplers;         // a bit for each kind
    int wait_status;
    bool ended, finished;
    bool ran_out;                 // a write failed, which explains whatever is missing
    bool attached;                // so its end and the kernel's account are not known
    bool imported, lacks_samples; // of any run
};

static inline bool facts_lack_wall(const struct run_facts *facts)
{
    return facts->imported && !facts->wall;
}

struct source_search {
    VECTOR(const char *) maps; // "OLD=NEW"
    VECTOR(const char *) directories;
    bool
        prefers_originals; // to the experiment's copies, where they are no newer than their modules
    bool is_withheld;      // so no listing has any text of theirs
};

// See kernel.h.
struct kernel_code {
    uint32_t module;  // NONE without any frame of the kernel's
    struct map boots; // gives the index of a key
    VECTOR(uint64_t) boot_keys;
    struct kernel_symbols symbols; // at the addresses of sites
};

// A place from which an OpenMP runtime, a POSIX lock or MPI was called.
struct construct_site {
    enum construct construct;
    bool closes, is_indirect;
    enum call_kind kind;
    const char *call;         // empty if the runtime did not tell
    uint32_t site, body;      // either may be NONE
    uint64_t address, closer; // link-time; the second is 0 if it is not known
    // `profile_name_sites` fills these in.
    uint32_t function;
    const char *label; // mostly that function's name
    struct source_line source;
    bool is_left_out; // by the filter
};

static inline bool construct_site_is_mpi_call(const struct construct_site *site)
{
    return site->construct == CONSTRUCT_MPI && *site->call;
}

// The sums of one thread at one of those.
struct encounter {
    uint32_t thread, construct;
    uint64_t sums[TALLY_FIELDS];
};

struct traced_call {
    uint32_t thread, construct;
    enum construct_role role;
    uint64_t time, duration; // the time is since its run began
};

// See constructs.h.
struct sync_data {
    uint32_t module;       // NONE without any frame that stands for a runtime
    unsigned interception; // of all runs
    bool keeps_calls;      // is set before loading
    bool is_explained;     // a warning says why constructs were not seen
    struct map index;
    VECTOR(struct construct_site) sites;
    VECTOR(struct encounter) encounters;
    VECTOR(struct traced_call) calls;
};

// Directories that take the place of the cache's, and keep small modules too. Either may be NULL.
struct cache_places {
    const char *libraries, *executables;
};

struct profile {
    struct arena arena;
    VECTOR(const char *) experiments; // their directories, which may keep copies of modules
    VECTOR(struct metric) metrics;
    VECTOR(struct module) modules;
    VECTOR(struct site) sites;
    VECTOR(struct function) functions;
    VECTOR(struct code_loop) loops;
    VECTOR(struct node) nodes;
    VECTOR(struct cost) costs;
    VECTOR(struct hit) hits;
    struct details *details; // owned; NULL unless those two are the sums of a summary
    VECTOR(struct run) runs;
    VECTOR(struct process) processes;
    VECTOR(struct thread) threads;
    VECTOR(struct mark) marks;
    VECTOR(const char *) warnings;
    struct source_search sources;
    struct kernel_code kernel;
    struct named_frames named;
    struct sync_data sync;
    struct mpi_data mpi;
    struct filter filter;             // is set before loading
    struct tape *tape;                // owned; may be set before loading
    VECTOR(const char *) definitions; // of derived metrics: "NAME=EXPRESSION"
    bool is_inspection;               // of a binary that has not run, so its weights mean nothing
    struct mapped_file inspected;     // what its cubins lie in
    const char *host_architecture;    // of that binary
    bool has_gpu_code;
    struct cache cache;    // for naming
    bool cache_was_chosen; // so the user wants to hear if it fails
    struct cache_places cache_places;
    struct run_facts facts;
    struct map module_index, site_index, node_index, warning_index;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

static inline void profile_drop(struct profile **slot)
{
    profile_destroy(*slot);
}

// Each finds the item, or adds it.
uint32_t profile_module(struct profile *profile, const char *name, const char *path,
                        const struct module_id *id);
uint32_t profile_named_module(struct profile *profile, const char *name, const char *path,
                              const struct module_id *id);
// NONE if the profile lacks it.
uint32_t profile_metric_named(const struct profile *profile, const char *name);
uint32_t profile_metric(struct profile *profile, const char *name, bool is_time);
uint32_t profile_site(struct profile *profile, uint32_t module, uint64_t address);
uint32_t profile_node(struct profile *profile, uint32_t parent, uint32_t site);
// The same text is kept once.
void profile_warn(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Says that a condition, given by its value, matches nothing, and then what would.
void profile_warn_of_filter(struct profile *profile, enum filter_kind kind, const char *value,
                            const char *format, ...) __attribute__((format(printf, 4, 5)));

// `cpu`, or in an import without that the first that is known.
uint32_t profile_default_metric(const struct profile *profile);
// A NULL name is that one.
struct error *profile_find_metric(const struct profile *profile, const char *name,
                                  uint32_t *metric);
uint64_t profile_total(const struct profile *profile, uint32_t metric);
// The CPU time charged to one of the special sites as a root.
uint64_t profile_special_total(const struct profile *profile, uint32_t site);
// Whether its frames stand for those of OpenMP's runtime or of MPI.
static inline bool profile_module_is_folded(const struct profile *profile, uint32_t module)
{
    return module != NONE && (module == profile->sync.module || module == profile->mpi.module);
}

static inline bool profile_module_is_named(const struct profile *profile, uint32_t module)
{
    return module != NONE && profile->modules.items[module].is_named;
}

// Whether there is a file behind it, as there is none behind the kernel's frames or a runtime's.
static inline bool profile_module_has_file(const struct profile *profile, uint32_t module)
{
    return module != NONE && module != profile->kernel.module &&
           !profile_module_is_folded(profile, module) && !profile_module_is_named(profile, module);
}

// NULL for NONE.
const char *profile_module_name(const struct profile *profile, uint32_t module);
// "sm_90" for GPU code, and the processor of an inspected binary; else NULL.
const char *profile_module_architecture(const struct profile *profile, uint32_t module);
