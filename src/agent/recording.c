#include "agent/recording.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

#include "agent/identity.h"
#include "agent/pauses.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "format/budget.h"
#include "format/staging.h"

enum {
    WRITER_GENERAL,
    WRITER_LAST_WORDS
};
enum {
    LAST_WORDS_SIZE = 128
};

static struct data_file file;
static struct lock lock; // for the streams; taken before the file's
static struct stream general;
static struct stream last_words; // allocated early, so that a full disk can still be reported
static pid_t owner;
static uint64_t start_ticks;
static bool is_staged;
static struct rank rank;
static _Atomic uint32_t noticed;
static char executable[PATH_MAX];
static int (*_Atomic read_clock)(clockid_t, struct timespec *) = clock_gettime;

void recording_avoid_cycle_counter(void)
{
    read_clock = NULL;
}

uint64_t recording_now(void)
{
    int (*read)(clockid_t, struct timespec *) =
        atomic_load_explicit(&read_clock, memory_order_relaxed);
    if (!read)
        return sys_clock(CLOCK_MONOTONIC);
    struct timespec now;
    read(CLOCK_MONOTONIC, &now);
    return sys_nanoseconds(now);
}

// Another preload may wrap clock_gettime with something that lies, or locks.
static void find_true_clock(void)
{
    void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    void *found = libc ? dlsym(libc, "clock_gettime") : NULL;
    if (found)
        read_clock = found;
}

const char *recording_executable_name(void)
{
    if (!*executable)
        SYS(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1);
    return string_base_name(executable);
}

const char *recording_program_name(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    bool by_descriptor = !path || !strncmp(path, "/dev/fd/", 8) || !strncmp(path, "/proc/", 6);
    return by_descriptor ? recording_executable_name() : string_base_name(path);
}

static bool is_shell(void)
{
    const char *name = recording_executable_name();
    size_t length = strcspn(name, "0123456789.-");
    return length >= 2 && length <= 4 && !memcmp(name + length - 2, "sh", 2);
}

static void write_image(const struct settings *settings, bool forked)
{
    static struct host host;
    static char command[IDENTITY_MAX_COMMAND];
    static size_t command_size;
    if (!forked) {
        command_size = sys_read_text("/proc/self/cmdline", command, sizeof command);
        recording_executable_name();
    }
    struct record_image image = identity_of_host(&host, settings);
    image.pid = (uint64_t)owner;
    image.start_ticks = start_ticks;
    image.parent_pid = (uint64_t)SYS(SYS_getppid);
    image.flags = forked ? IMAGE_FORKED : *settings->only ? IMAGE_START_UNKNOWN : 0;
    image.flags |= pauses_apply(image.time) ? IMAGE_PAUSED : 0;
    image.cpu = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    image.name = bytes_of(recording_program_name());
    image.executable = bytes_of(executable);
    image.command = (struct bytes){command, command_size};
    identity_set_rank(&image, rank);
    recording_write(RECORD_IMAGE, &image);
    if (settings->blocked)
        pauses_write_own_state();
}

bool recording_start(const struct settings *settings, bool forked)
{
    if (!forked) {
        find_true_clock();
        rank = rank_find(environ);
    }
    data_file_let_go(&file); // the parent's
    owner = 0;
    lock = (struct lock){0};
    noticed = 0;
    start_ticks = identity_start_ticks("/proc/self/stat");
    is_staged = *settings->stage && staging_create(&file, settings->stage, start_ticks);
    if (!is_staged &&
        data_file_create_for_rank(&file, settings->experiment,
                                  data_file_mode_for(settings->experiment), rank.number))
        return false;
    // As on a shared file system. A shell may take the descriptor for one that it has saved itself.
    if (!is_staged && rank.variable && file.mode == WRITE_BUFFERED && !is_shell())
        data_file_hold(&file);
    file.budget = settings->max_size ? settings->max_size : budget_default(rank.size);
    stream_init(&general, &file, STREAM_PROCESS, WRITER_GENERAL);
    stream_init(&last_words, &file, STREAM_PROCESS, WRITER_LAST_WORDS);
    if (!stream_start_chunk(&last_words, LAST_WORDS_SIZE, recording_now()))
        return false;
    owner = sys_getpid();
    write_image(settings, forked);
    stream_flush(&general);
    return true;
}

bool recording_is_mine(void)
{
    return owner && owner == sys_getpid();
}

void recording_isolate(void (*work)(void *), void *argument)
{
    if (recording_is_mine())
        descriptors_isolate(work, argument);
    else
        work(argument);
}

struct data_file *recording_file(void)
{
    return &file;
}

static void write_to(struct stream *stream, enum record_kind kind, const void *record)
{
    lock_acquire(&lock);
    stream_write(stream, kind, record, recording_now());
    lock_release(&lock);
}

void recording_write(enum record_kind kind, const void *record)
{
    write_to(&general, kind, record);
}

void recording_notice(enum notice_code code, int error)
{
    uint32_t bit = UINT32_C(1) << code;
    if (noticed & bit || atomic_fetch_or(&noticed, bit) & bit || file.error == ESHUTDOWN)
        return;
    struct record_notice notice = {.time = recording_now(), .code = code, .error = (uint64_t)error};
    write_to(&last_words, RECORD_NOTICE, &notice);
    stream_flush(&last_words);
}

void recording_flush(void)
{
    stream_flush(&general);
}

static void deliver(void *argument)
{
    const struct settings *settings = argument;
    staging_deliver_own(settings->stage, start_ticks, settings->experiment, rank.number);
}

void recording_deliver(const struct settings *settings)
{
    if (!is_staged)
        return;
    is_staged = false;
    file.error = ESHUTDOWN;
    descriptors_isolate(deliver, (void *)settings);
}

void recording_mark_end(enum image_end how)
{
    lock_acquire(&lock);
    stream_seal(&general);
    lock_release(&lock);
    struct record_image_end end = {.file_size = data_file_settle(&file), .how = how};
    end.time = recording_now();
    end.cpu = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    write_to(&last_words, RECORD_IMAGE_END, &end);
    stream_flush(&last_words);
    if (file.error)
        recording_notice(NOTICE_WRITE_FAILED, file.error);
}
