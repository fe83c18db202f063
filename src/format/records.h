// The records inside chunks, described once for the writer and the reader. Signal-safe.
// docs/format.md gives each field's meaning. Fields and values may be added at the end, only.
#pragma once

#include "format/constructs.h"

// Not NUL-terminated. A decoded one points into its chunk.
struct bytes {
    const char *chars;
    size_t size;
};

static inline struct bytes bytes_of(const char *string)
{
    return (struct bytes){.chars = string, .size = strlen(string)};
}

static inline bool bytes_are(struct bytes bytes, const char *string)
{
    return bytes.size == strlen(string) &&
           (!bytes.size || !memcmp(bytes.chars, string, bytes.size));
}

// clang-format off
#define RECORD_RUN_FIELDS(NUMBER, BYTES) \
    BYTES(job) BYTES(version) BYTES(host) BYTES(directory) BYTES(command) BYTES(only) \
    NUMBER(requested_rate) NUMBER(rate) NUMBER(sampler) NUMBER(time) NUMBER(real_time) \
    NUMBER(attached_pid) NUMBER(delay) NUMBER(duration) NUMBER(blocked) NUMBER(interception) \
    BYTES(only_ranks) BYTES(stage) BYTES(comments) NUMBER(imported)
#define RECORD_RUN_END_FIELDS(NUMBER, BYTES) \
    NUMBER(time) NUMBER(wait_status) NUMBER(user_cpu) NUMBER(system_cpu) NUMBER(machine_busy) \
    NUMBER(machine_stolen) NUMBER(preemptions) NUMBER(queued)
#define RECORD_IMAGE_FIELDS(NUMBER, BYTES) \
    BYTES(job) BYTES(host) BYTES(boot_id) BYTES(kernel) NUMBER(machine) NUMBER(address_bits) \
    NUMBER(pid_namespace) NUMBER(pid) NUMBER(start_ticks) NUMBER(parent_pid) NUMBER(flags) \
    NUMBER(time) NUMBER(real_time) NUMBER(time_offset) NUMBER(cpu) NUMBER(tick) NUMBER(rate) \
    BYTES(name) BYTES(executable) BYTES(command) NUMBER(rank) NUMBER(ranks)
#define RECORD_IMAGE_END_FIELDS(NUMBER, BYTES) NUMBER(time) NUMBER(how) NUMBER(cpu) NUMBER(file_size) NUMBER(stolen)
#define RECORD_MODULE_FIELDS(NUMBER, BYTES) \
    NUMBER(space) NUMBER(flags) BYTES(path) BYTES(id) NUMBER(bias) NUMBER(start) NUMBER(end)
#define RECORD_UNMEASURED_FIELDS(NUMBER, BYTES) \
    NUMBER(time) NUMBER(pid) NUMBER(reason) BYTES(path) NUMBER(error)
#define RECORD_NOTICE_FIELDS(NUMBER, BYTES) NUMBER(time) NUMBER(code) NUMBER(error)
#define RECORD_THREAD_FIELDS(NUMBER, BYTES) \
    NUMBER(thread) NUMBER(time) NUMBER(tid) NUMBER(creator) NUMBER(routine) NUMBER(cpu) \
    NUMBER(run_delay)
#define RECORD_THREAD_CLOCK_FIELDS(NUMBER, BYTES) \
    NUMBER(thread) NUMBER(time) NUMBER(cpu) NUMBER(own_cpu) NUMBER(lost) NUMBER(skipped) \
    NUMBER(samplers) NUMBER(ended) NUMBER(helper_cpu) NUMBER(paused_cpu) NUMBER(unseen_kernel) \
    NUMBER(run_delay) NUMBER(allowed_processors) NUMBER(allowed_set)
#define RECORD_THREAD_NAME_FIELDS(NUMBER, BYTES) NUMBER(thread) NUMBER(time) BYTES(name)
#define RECORD_MARK_FIELDS(NUMBER, BYTES) NUMBER(thread) NUMBER(time) BYTES(name)
#define RECORD_EVENT_FIELDS(NUMBER, BYTES) \
    NUMBER(source) BYTES(name) BYTES(meaning) NUMBER(period) NUMBER(flags) BYTES(unit)
#define RECORD_COUNT_FIELDS(NUMBER, BYTES) \
    NUMBER(thread) NUMBER(time) NUMBER(source) NUMBER(value) NUMBER(enabled) NUMBER(running) \
    NUMBER(lost)
#define RECORD_KERNEL_SYMBOL_FIELDS(NUMBER, BYTES) \
    BYTES(boot_id) NUMBER(address) NUMBER(size) BYTES(name)
#define RECORD_PAUSE_FIELDS(NUMBER, BYTES) NUMBER(time) NUMBER(cause) NUMBER(holds)
#define RECORD_SITE_FIELDS(NUMBER, BYTES) \
    NUMBER(site) NUMBER(construct) NUMBER(flags) BYTES(call) NUMBER(frame) NUMBER(body) \
    NUMBER(closer) NUMBER(kind)
#define RECORD_TALLIES_FIELDS(NUMBER, BYTES) \
    NUMBER(thread) NUMBER(time) NUMBER(duration) BYTES(entries)
#define RECORD_CALLS_FIELDS(NUMBER, BYTES) NUMBER(thread) NUMBER(time) BYTES(entries)
#define RECORD_WORLD_FIELDS(NUMBER, BYTES) NUMBER(time) NUMBER(rank) NUMBER(size) NUMBER(job)
#define RECORD_MPI_SUMS_FIELDS(NUMBER, BYTES) \
    NUMBER(thread) NUMBER(time) NUMBER(duration) BYTES(entries)
#define RECORD_TICKS_FIELDS(NUMBER, BYTES) NUMBER(time) NUMBER(ticks)
#define RECORD_COMMUNICATOR_FIELDS(NUMBER, BYTES) \
    NUMBER(number) NUMBER(id) NUMBER(side) NUMBER(rank) NUMBER(size) NUMBER(remote_size)
#define RECORD_EXCHANGES_FIELDS(NUMBER, BYTES) NUMBER(other_clock) BYTES(points)
#define RECORD_NAMED_FRAME_FIELDS(NUMBER, BYTES) \
    NUMBER(number) NUMBER(kind) BYTES(function) BYTES(module) BYTES(file) NUMBER(line) \
    NUMBER(first_line) NUMBER(distinction) BYTES(id)
#define RECORD_SUM_FIELDS(NUMBER, BYTES) \
    NUMBER(thread) NUMBER(path) NUMBER(source) NUMBER(weight) NUMBER(samples)
#define RECORD_PERF_MAP_FIELDS(NUMBER, BYTES) NUMBER(time) BYTES(lines)

#define RECORD_TYPES(X) \
    X(1, RUN, run) \
    X(2, RUN_END, run_end) \
    X(3, IMAGE, image) \
    X(4, IMAGE_END, image_end) \
    X(5, MODULE, module) \
    X(6, UNMEASURED, unmeasured) \
    X(7, NOTICE, notice) \
    X(8, THREAD, thread) \
    X(9, THREAD_CLOCK, thread_clock) \
    X(10, THREAD_NAME, thread_name) \
    X(13, MARK, mark) \
    X(14, EVENT, event) \
    X(15, COUNT, count) \
    X(16, KERNEL_SYMBOL, kernel_symbol) \
    X(17, PAUSE, pause) \
    X(18, SITE, site) \
    X(19, TALLIES, tallies) \
    X(20, CALLS, calls) \
    X(21, WORLD, world) \
    X(22, MPI_SUMS, mpi_sums) \
    X(23, TICKS, ticks) \
    X(24, COMMUNICATOR, communicator) \
    X(25, EXCHANGES, exchanges) \
    X(26, NAMED_FRAME, named_frame) \
    X(27, SUM, sum) \
    X(28, PERF_MAP, perf_map)
// clang-format on

enum record_kind {
#define X(number, NAME, name) RECORD_##NAME = (number),
    RECORD_TYPES(X)
#undef X
    // These two are lists, with codecs of their own below.
    RECORD_PATH = 11,
    RECORD_SAMPLE = 12,
};

#define DECLARE_NUMBER(field) uint64_t field;
#define DECLARE_BYTES(field) struct bytes field;
#define X(number, NAME, name)                                 \
    struct record_##name {                                    \
        RECORD_##NAME##_FIELDS(DECLARE_NUMBER, DECLARE_BYTES) \
    };
RECORD_TYPES(X)
#undef X

// As a choice in a run, and as bit numbers in a thread's `samplers`.
enum sampler_kind {
    SAMPLER_AUTO,
    SAMPLER_SIGTRAP,
    SAMPLER_PERF,
    SAMPLER_TIMER,
    SAMPLER_EXTERNAL, // those before it are the agent's
    SAMPLER_KINDS,
};

extern const char *const sampler_names[SAMPLER_KINDS];

enum import_flag {
    IMPORT_IS_ONE = 1,
    IMPORT_LACKS_SAMPLES = 2, // the file did not say how many there were
};

enum image_flag {
    IMAGE_FORKED = 1,
    IMAGE_START_UNKNOWN = 2, // the CPU time before it may belong to an image that was left out
    IMAGE_PAUSED = 4,        // it began during a pause
    IMAGE_OFF_CPU = 8,       // it is no image, but has a process's time off the processor
    IMAGE_IMPORTED = 16,
};

// A process is paused if the first holds, or just one of the others.
enum pause_cause {
    PAUSE_BY_TIME,
    PAUSE_BY_PROGRAM,
    PAUSE_INVERTED,
    PAUSE_CAUSES,
};

enum image_end {
    IMAGE_RUNNING, // also written when an exec failed
    IMAGE_EXITED,
    IMAGE_REPLACED,
    IMAGE_DETACHED, // it goes on, unmeasured
};

enum module_flag {
    MODULE_EXECUTABLE = 1,
    MODULE_AGENT = 2,
    MODULE_VDSO = 4,
    MODULE_CONTENT_ID = 8, // `id` is a hash of the code, since there is no build ID
};

enum event_flag {
    EVENT_USER_ONLY = 1, // what happens in the kernel is not counted
    // These two are only for imports.
    EVENT_IS_TIME = 2,
    EVENT_LACKS_SAMPLES = 4,
};

enum named_kind {
    NAMED_CALL,
    NAMED_INLINE,
    NAMED_KERNEL,
    NAMED_JAVA,
    NAMED_JAVA_INLINE,
    NAMED_KINDS,
};

#define JVM_LIBRARY "libjvm.so"

enum unmeasured_reason {
    UNMEASURED_NOT,
    UNMEASURED_STATIC,
    UNMEASURED_MUSL,
    UNMEASURED_SANITIZER,
    UNMEASURED_GO,
    UNMEASURED_FOREIGN,
    UNMEASURED_SET_ID,
    UNMEASURED_UNREADABLE,
    UNMEASURED_NO_AGENT,
    UNMEASURED_SECCOMP,
    UNMEASURED_OTHER_USER,
};

// Whether it keeps the agent out, but not the external sampler.
static inline bool unmeasured_needs_external(uint64_t reason)
{
    return reason == UNMEASURED_STATIC || reason == UNMEASURED_MUSL || reason == UNMEASURED_GO ||
           reason == UNMEASURED_SANITIZER;
}

enum notice_code {
    NOTICE_WRITE_FAILED = 1,
    NOTICE_NO_SAMPLER,
    NOTICE_NO_DECODER,
    NOTICE_TIMER_MAY_INTERRUPT,
    NOTICE_NO_KERNEL_TIME,
    NOTICE_TOO_MANY_MODULES,
    NOTICE_WITHDRAWN,
    NOTICE_PERF_FORBIDDEN,
    NOTICE_LOST_TRACK,
    NOTICE_NO_EVENT,
    NOTICE_PERIOD_RAISED,
    NOTICE_NO_BLOCKED_STACKS,
    NOTICE_OTHER_OMP_TOOL,
    NOTICE_TOO_MANY_SITES,
    NOTICE_TOO_MANY_ORIGINS,
    NOTICE_UNKNOWN_MPI,
    NOTICE_TOO_MANY_MPI_SITES,
    NOTICE_RATE_HALVED,
    NOTICE_UNKNOWN_JVM,
    NOTICE_JVM_FROM_OUTSIDE,
    NOTICE_JAVA_SAFEPOINTS,
    NOTICE_JAVA_FAULTS,
    NOTICE_JAVA_BLOCKED,
    NOTICE_TOO_MANY_METHODS,
    NOTICE_PERF_MAP_REFUSED,
    NOTICE_CODES,
};

// Why a stack walk stopped.
enum stack_end {
    STACK_COMPLETE,
    STACK_UNKNOWN_CODE,
    STACK_NO_RULE,
    STACK_BAD_MEMORY,
    STACK_NO_PROGRESS,
    STACK_OTHER_STACK,
    STACK_TOO_DEEP,
    STACK_BEYOND_COPY,
    STACK_COMPLETED_LATER, // its outer frames were read a moment after the sample
    STACK_JAVA_WALKED,     // complete, and through Java's frames
    STACK_JAVA_UNWALKED,   // its outermost frame says why
    STACK_ENDS,
};

static inline bool stack_end_is_complete(uint64_t end)
{
    return end == STACK_COMPLETE || end == STACK_COMPLETED_LATER || end == STACK_JAVA_WALKED;
}

// A frame is an address in a space. Spaces up to FRAME_FIRST_MODULE are kept for other kinds of
// code; the rest are the modules of one image, with link-time addresses.
enum frame_space {
    FRAME_ROOT,        // the address is an `enum stack_end`
    FRAME_UNKNOWN,     // a run-time address outside every module
    FRAME_SIGNAL,      // the kernel's call of a signal handler
    FRAME_KERNEL,      // the low bits of a run-time address
    FRAME_SYSTEM_CALL, // in which the thread blocked: see system_calls.h
    FRAME_CONSTRUCT,   // stands for the frames of OpenMP or MPI; see `enum construct_role`
    FRAME_NAMED,       // the number of a RECORD_NAMED_FRAME
    FRAME_FIRST_MODULE = 16,
};

enum {
    NO_SYSTEM_CALL = 0,
    FRAME_ADDRESS_BITS = 48
};

static inline uint64_t frame_make(uint64_t space, uint64_t address)
{
    return space << FRAME_ADDRESS_BITS | (address & ((UINT64_C(1) << FRAME_ADDRESS_BITS) - 1));
}

static inline uint64_t frame_space(uint64_t frame)
{
    return frame >> FRAME_ADDRESS_BITS;
}

static inline uint64_t frame_address(uint64_t frame)
{
    return frame_make(0, frame);
}

// What a sample's weight measures. All four are nanoseconds of CPU time; the tick-based ones are
// estimates from the scheduler's tick.
enum weight_source {
    WEIGHT_USER,
    WEIGHT_KERNEL,
    WEIGHT_USER_TICKS,
    WEIGHT_KERNEL_TICKS,
    WEIGHT_SOURCES,
    SOURCE_BLOCKED = 8, // these two are nanoseconds off the processor, in samples of their own
    SOURCE_PREEMPTED,
    SOURCE_IDLE, // nanoseconds for which other threads waited, as far as the sample can tell
    SOURCE_FIRST_EVENT = 16, // from here on a weight is a number of events
};

// The sources of a RECORD_SUM below SOURCE_FIRST_EVENT.
enum {
    SUM_CPU,
    SUM_KERNEL, // a part of that
};

struct record_sample {
    uint64_t delay; // since the chunk's previous sample, or its start
    uint64_t path, cpu;
    uint64_t weights[WEIGHT_SOURCES];
    uint64_t source, count; // of a source that has samples of its own; else 0
};

enum {
    VARINT_MAX = 10,
    RECORD_SAMPLE_MAX = 2 + 3 * VARINT_MAX + (WEIGHT_SOURCES + 2) * (1 + VARINT_MAX),
    RECORD_PATH_MAX_FRAMES = 256,
};

uint8_t *record_encode_number(uint8_t *out, uint64_t number);
// Encoders write a whole record at `out` and return its end; the `_size` functions give a bound.
size_t record_size(enum record_kind kind, const void *record);
uint8_t *record_encode(uint8_t *out, enum record_kind kind, const void *record);
uint8_t *record_encode_sample(uint8_t *out, const struct record_sample *sample);
// Defines the paths `first`, `first` + 1, ... as a chain below `parent`. `frames` is innermost
// first, as a walk gives them, and holds at most RECORD_PATH_MAX_FRAMES.
size_t record_path_size(uint64_t first, uint64_t parent, const uint64_t *frames, size_t count);
uint8_t *record_encode_path(uint8_t *out, uint64_t first, uint64_t parent, const uint64_t *frames,
                            size_t count);

// Takes the next record from a chunk's payload. False at the end; `chunk->failed` tells damage.
bool record_next(struct cursor *chunk, uint64_t *kind, struct cursor *body);
// Decoders give false for a damaged body. Missing final fields are 0; unknown ones are skipped.
bool record_decode(struct cursor body, enum record_kind kind, void *record);
bool record_decode_sample(struct cursor body, struct record_sample *sample);

// One path of a RECORD_PATH, and the position in it.
struct path_reader {
    struct cursor body;
    uint64_t path, parent, space, address;
    bool started;
};

struct path_reader record_read_paths(struct cursor body);
// Moves to the first or next path. False at the end; `body.failed` tells damage.
bool record_next_path(struct path_reader *reader);
