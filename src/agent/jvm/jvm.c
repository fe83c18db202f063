#include "agent/jvm/jvm.h"

#include <limits.h>

#include "agent/agent.h"
#include "agent/jvm/frame.h"
#include "agent/jvm/names.h"
#include "agent/jvm/thread_names.h"
#include "agent/jvm/walk.h"
#include "agent/recording.h"
#include "agent/thread.h"
#include "base/gate.h"
#include "base/hash.h"
#include "base/text.h"

enum {
    MAX_THREAD_NAME = 1024,
    ORIGIN_BITS = 15 // of a flag; all are 0 unless something has set it
};

enum stage {
    STAGE_ABSENT,
    STAGE_LOADED,
    STAGE_DESCRIBED, // its layout is known
    STAGE_RUNNING,
    STAGE_IN_JAVA,
    STAGE_UNKNOWN, // it is no JVM that can be read
};

_Atomic bool jvm_is_running;

static _Atomic enum stage stage;
static struct lock lock;           // for the steps after STAGE_LOADED
static pthread_key_t thread_key;   // under which the JVM keeps its record of each thread
static uintptr_t java_thread_type; // the first word of those of the program's own threads

static const char collection[] = "<garbage collection>", operation[] = "<jvm operation>";

static void give_up(void *unused)
{
    (void)unused;
    stage = STAGE_UNKNOWN;
    recording_notice(NOTICE_UNKNOWN_JVM, 0);
}

static int look_at(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (strcmp(string_base_name(object->dlpi_name), JVM_LIBRARY) != 0 || stage != STAGE_ABSENT)
        return 0;
    if (layout_find_tables(object))
        stage = STAGE_LOADED;
    else
        thread_work_apart(give_up, NULL);
    return 1;
}

void jvm_note_load(void)
{
    if (stage == STAGE_ABSENT && !(agent_settings()->interception & INTERCEPT_NO_JAVA) &&
        !gate_is_closed() && recording_is_mine())
        dl_iterate_phdr(look_at, NULL);
}

static bool may_read(void)
{
    enum peek_answer answer = peek_begin();
    if (answer == PEEK_NO_HANDLER)
        recording_notice(NOTICE_JAVA_FAULTS, 0);
    return answer == PEEK_GRANTED;
}

static bool is_record_of(uintptr_t record, pid_t tid)
{
    return record && peek_int(peek_word(record + layout.thread_native) + layout.native_tid) == tid;
}

static bool find_thread_key(void)
{
    pid_t tid = sys_gettid();
    for (thread_key = 0; thread_key < PTHREAD_KEYS_MAX; thread_key++) {
        uintptr_t record = (uintptr_t)pthread_getspecific(thread_key);
        if (is_record_of(record, tid)) {
            java_thread_type = peek_word(record);
            return true;
        }
    }
    return false;
}

static void write_name(struct thread *thread)
{
    char buffer[MAX_THREAD_NAME];
    struct fixed_text name = fixed_text_in(buffer, sizeof buffer);
    uintptr_t record = thread->jvm.record;
    // When main returns, its thread comes back under this name to wait for the others.
    if (!is_record_of(record, thread->tid) || !thread_names_read(record, &name) ||
        strcmp(buffer, "DestroyJavaVM") == 0)
        return;
    uint64_t hash = XXH64(buffer, name.length, 0) | 1;
    if (thread->jvm.name == hash)
        return;
    thread->jvm.name = hash;
    recording_write(
        RECORD_THREAD_NAME,
        &(struct record_thread_name){thread->number, recording_now(), {buffer, name.length}});
}

// Gives the JVM's record of the calling thread, or 0.
static uintptr_t meet_own_thread(void)
{
    uintptr_t record = (uintptr_t)pthread_getspecific(thread_key);
    if (thread_current) {
        thread_current->jvm.record = record;
        write_name(thread_current);
    }
    return record;
}

// Without it the compilers describe only calls and safepoints, and a sample would go to the next
// of those. It changes no instruction. A user's own choice stands.
static void ask_for_all_places(void)
{
    uintptr_t flag = layout_find_flag("DebugNonSafepoints");
    bool *value = flag ? (bool *)peek_word(flag + layout.flag_value) : NULL;
    if (value && !(peek_int(flag + layout.flag_origin) & ORIGIN_BITS))
        *value = true;
    if (!value || !*value)
        recording_notice(NOTICE_JAVA_SAFEPOINTS, 0);
}

static void advance(void)
{
    if (stage == STAGE_LOADED) {
        stage = STAGE_DESCRIBED;
        if (!layout_read() || !find_thread_key())
            give_up(NULL);
    }
    if (stage == STAGE_DESCRIBED && code_find_cache()) {
        stage = STAGE_RUNNING;
        jvm_is_running = true;
        if (agent_settings()->blocked)
            recording_notice(NOTICE_JAVA_BLOCKED, 0);
    }
    // Java code starts its first thread after the options are printed, and before any compiler.
    uintptr_t record = stage == STAGE_RUNNING ? (uintptr_t)pthread_getspecific(thread_key) : 0;
    if (record && peek_word(record) == java_thread_type &&
        peek_word(record + layout.thread_anchor + layout.anchor_sp)) {
        stage = STAGE_IN_JAVA;
        ask_for_all_places();
        thread_names_learn(record);
    }
}

static void follow_start(void *unused)
{
    (void)unused;
    if (!may_read())
        return;
    lock_acquire(&lock);
    advance();
    lock_release(&lock);
    if (jvm_is_running)
        meet_own_thread();
    peek_end();
}

void jvm_note_new_thread(const void *routine)
{
    if (stage != STAGE_ABSENT && stage < STAGE_IN_JAVA && layout_is_in_library((uintptr_t)routine))
        thread_work_apart(follow_start, NULL);
}

static const char *job_by_name(const char *name)
{
    static const char compilation[] = "<jit compilation>";
    static const struct {
        const char *start, *job;
    } threads[] = {{"GC ", collection},        {"ParGC ", collection},  {"G1 ", collection},
                   {"CMS ", collection},       {"Z", collection},       {"X", collection},
                   {"Shenandoah", collection}, {"C1 ", compilation},    {"C2 ", compilation},
                   {"JVMCI", compilation},     {"VM Thread", operation}};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        if (strncmp(name, threads[i].start, strlen(threads[i].start)) == 0)
            return threads[i].job;
    return NULL;
}

static void note_name(void *name)
{
    if (!may_read())
        return;
    uintptr_t record = meet_own_thread();
    if (record && peek_word(record) != java_thread_type)
        thread_current->jvm.job = job_by_name(name);
    peek_end();
}

// The JVM calls it as a thread starts or renames itself, so one without samples gets its name too.
EXPORT int pthread_setname_np(pthread_t handle, const char *name)
{
    if (jvm_is_running && thread_current && handle == pthread_self() && recording_is_mine())
        thread_work_apart(note_name, (void *)name);
    return REAL(pthread_setname_np)(handle, name);
}

// The thread for the JVM's operations is also the one that runs a serial collection.
static const char *current_job(void)
{
    const char *job = thread_current ? thread_current->jvm.job : NULL;
    return job == operation && layout.collector && layout.collector_active &&
                   peek_u8(peek_word(layout.collector) + layout.collector_active)
               ? collection
               : job;
}

bool jvm_capture(struct stack *stack, const struct registers *registers)
{
    if (!may_read())
        return walk_up_to_java(stack, registers);
    const char *job = current_job();
    bool is_taken = walk_with_java(stack, registers, meet_own_thread()) &&
                    (!job || walk_add_outermost(stack, job));
    peek_end();
    return is_taken;
}

void jvm_write_name(struct thread *thread)
{
    if (thread->tid && thread->jvm.record && may_read()) {
        write_name(thread);
        peek_end();
    }
}

void jvm_after_fork(void)
{
    lock = (struct lock){0};
    names_after_fork();
}
