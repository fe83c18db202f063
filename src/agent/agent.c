#include "agent/agent.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/jvm/jvm.h"
#include "agent/kernel.h"
#include "agent/loader.h"
#include "agent/mpi/interception.h"
#include "agent/own_perf_map.h"
#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/sync/sync.h"
#include "agent/thread.h"
#include "agent/withdrawal.h"
#include "base/descriptors.h"
#include "base/gate.h"
#include "base/text.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier)

static struct settings settings;
static bool records_forks; // known beforehand, since a pattern cannot be tried after a fork
static char settings_text[SETTINGS_MAX_TEXT];
static char directory[PATH_MAX];
static struct injection injection;
static pid_t unrecorded_pid; // this process's, if the agent started in it but does not record it

const struct injection *agent_injection(void)
{
    return injection.agent ? &injection : NULL;
}

const struct settings *agent_settings(void)
{
    return &settings;
}

void agent_settle(enum image_end how)
{
    if (!recording_is_mine())
        return;
    uint64_t mask = signals_block_all();
    own_perf_map_settle();
    thread_settle_all();
    recording_mark_end(how);
    if (how == IMAGE_EXITED)
        recording_deliver(&settings);
    // This lets in any sample still pending, which would kill a new image.
    signals_adopt_mask(mask | signals_believed_blocked());
}

void agent_resume(void)
{
    if (!recording_is_mine())
        return;
    uint64_t mask = signals_block_all();
    recording_mark_end(IMAGE_RUNNING);
    thread_resume();
    signals_set_mask(mask);
}

static void pass_on_settings(void)
{
    settings_update(&settings, settings_text);
    environment_update_settings(environ, &settings, &injection);
}

void agent_pass_on_pause(bool paused)
{
    settings.paused = paused;
    if (injection.agent)
        pass_on_settings();
}

void agent_pass_on_perf_ban(void)
{
    settings.perf_is_fatal = true;
    settings.sampler = SAMPLER_AUTO;
    pass_on_settings();
}

bool agent_owns_memory(void)
{
    return !injection.agent || signals_are_mine() || unrecorded_pid == sys_getpid();
}

static void on_exit_call(int status, void *unused)
{
    (void)status;
    (void)unused;
    agent_settle(IMAGE_EXITED);
}

static void on_quick_exit(void)
{
    agent_settle(IMAGE_EXITED);
}

EXPORT void _exit(int status)
{
    agent_settle(IMAGE_EXITED);
    REAL(_exit)(status);
    __builtin_unreachable();
}

ALSO_NAMED(_exit, _Exit);

static void on_fork_in_child(void)
{
    withdrawal_after_fork();
    sync_forget_other_threads();
    interception_after_fork();
    jvm_after_fork();
    if (gate_is_closed())
        return;
    int saved_errno = errno;
    uint64_t mask = signals_block_all(), began = cpu_time_of_thread(0);
    signals_after_fork();
    descriptors_reset();
    if (records_forks && !pauses_are_final(recording_now()) && recording_start(&settings, true)) {
        modules_after_fork();
        own_perf_map_begin();
    }
    thread_begin_forked(began);
    sync_after_fork();
    signals_set_mask(mask);
    errno = saved_errno;
}

#if WRAPS_GLIBC(34)
// A fork that runs no handlers.
EXPORT pid_t _Fork(void) // NOLINT(bugprone-reserved-identifier)
{
    pid_t child = REAL(_Fork)();
    if (child == 0 && signals_ours())
        on_fork_in_child();
    return child;
}
#endif

static bool is_selected(uint64_t parent)
{
    return settings_select(&settings, recording_program_name(), recording_executable_name(),
                           rank_find(environ), parent);
}

static void start_recording(uint64_t began)
{
    records_forks = !settings.founders_parent || is_selected(0);
    if (!modules_init(&settings) || !stack_configure(injection.directory))
        return;
    uint64_t mask = signals_block_all();
    if (kernel_status_number("Seccomp"))
        descriptors_avoid_rare_calls();
    if (recording_start(&settings, false)) {
        if (!stack_has_decoder())
            recording_notice(NOTICE_NO_DECODER, 0);
        // These are registered before the program's and the loader's, so they run after all of
        // those at exit, and before them in a child.
        on_exit(on_exit_call, NULL);
        at_quick_exit(on_quick_exit);
        pthread_atfork(NULL, NULL, on_fork_in_child);
        signals_take_over(sampler_configure(&settings), (int)settings.toggle_signal);
        counting_configure();
        own_perf_map_begin();
        thread_begin_first(began);
        sync_configure(&settings);
    }
    signals_adopt_mask(mask);
}

// Where the agent of the other word size would be. NULL if that cannot be preloaded.
static const char *find_twin(void)
{
    static char twin[PATH_MAX];
    struct fixed_text path = fixed_text_in(twin, sizeof twin);
    if (sizeof(void *) == 8) {
        fixed_text_add(&path, directory);
        fixed_text_add(&path, "/" AGENT_32_FILE);
    } else {
        fixed_text_append(&path, directory, (size_t)(string_base_name(directory) - directory));
        fixed_text_add(&path,
                       settings.interception & INTERCEPT_LOCKS ? LOCKS_AGENT_FILE : AGENT_FILE);
    }
    return environment_can_preload(twin) ? twin : NULL;
}

__attribute__((constructor)) void agent_start(void)
{
    static _Atomic bool started;
    if (started || !environ ||
        atomic_exchange(&started, true)) // libc sets environ when it is ready
        return;
    int saved_errno = errno;
    uint64_t began = cpu_time_of_thread(0);
    const char *value = environment_find(environ, SETTINGS_VARIABLE);
    Dl_info self;
    if (__lsan_disable) // what the loader allocates for us is no leak of the program's
        __lsan_disable();
    interpose_resolve();
    loader_init();
    if (value && settings_parse(&settings, value) && dladdr(&settings, &self)) {
        settings_format(&settings, settings_text);
        if (realpath(self.dli_fname, directory)) // the preload may be a link
            *strrchr(directory, '/') = '\0';
        injection = (struct injection){self.dli_fname, directory, settings_text, find_twin()};
        environment_forget_runtime(environ);
        pauses_configure(&settings);
        if (gate_is_closed()) // by a filter that came even earlier
            environment_erase_agent(environ, &injection);
        else if (!pauses_are_final(recording_now()) && is_selected((uint64_t)SYS(SYS_getppid)))
            start_recording(began);
        if (!signals_ours())
            unrecorded_pid = sys_getpid();
        interception_configure(&settings, recording_is_mine());
        jvm_note_load();
    }
    dlerror(); // the program must not see a failure of ours
    if (__lsan_enable)
        __lsan_enable();
    errno = saved_errno;
}

// A preload's constructor runs after those of the program's libraries, which can take seconds.
// But each library calls this hook first, if anything defines it.
EXPORT void __gmon_start__(void); // NOLINT(bugprone-reserved-identifier)
EXPORT void __gmon_start__(void)  // NOLINT(bugprone-reserved-identifier)
{
    agent_start();
    // Only then is the loader's lock held, and all that it lists relocated.
    if (!loader_is_permanent((uintptr_t)__builtin_return_address(0))) {
        interception_note_load();
        jvm_note_load();
    }
}
