#include "agent/agent.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>

#include "agent/kernel.h"
#include "agent/recording.h"
#include "agent/signal_stack.h"
#include "agent/signals.h"
#include "agent/thread.h"
#include "base/descriptors.h"
#include "base/gate.h"

enum {
    MAX_WITHDRAWAL_SECONDS = 10,
    HANDLER_GRACE = 20 * NS_PER_MS,
};

static struct settings settings;
static char settings_text[SETTINGS_MAX_TEXT];
static struct injection injection;
static pid_t unrecorded_pid;    // this process's, if the agent started in it but does not record it
static _Atomic int withdrawals; // that are under way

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
    thread_settle_all();
    recording_mark_end(how);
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

// False in a child that may share its parent's memory.
static bool owns_memory(void)
{
    return !injection.agent || signals_are_mine() || unrecorded_pid == sys_getpid();
}

static void pass_on_perf_ban(void)
{
    static char changed_text[SETTINGS_MAX_TEXT];
    static _Atomic bool changed;
    if (!injection.agent || atomic_exchange(&changed, true))
        return;
    settings.perf_is_fatal = true;
    settings.sampler = SAMPLER_AUTO;
    settings_format(&settings, changed_text);
    injection.settings = changed_text;
    injection.outdated = settings_text;
    environment_update_settings(environ, &injection);
}

void agent_avoid_rare_calls(bool without_perf)
{
    if (without_perf && (!owns_memory() || !injection.agent)) { // there is no place to note it
        agent_withdraw(true);
        return;
    }
    uint64_t mask = signals_block_all();
    descriptors_avoid_rare_calls();
    if (without_perf) {
        if (sampler_forbid_perf() && recording_is_mine())
            recording_notice(NOTICE_PERF_FORBIDDEN, 0);
        pass_on_perf_ban();
    }
    signals_set_mask(mask);
    if (recording_is_mine())
        gate_wait_for_others(); // the filter may be for all threads
    agent_await_withdrawal();
}

static void note_withdrawal_apart(void)
{
    char path[PATH_MAX];
    struct record_unmeasured record = {.time = sys_clock(CLOCK_MONOTONIC),
                                       .pid = (uint64_t)sys_getpid(),
                                       .reason = UNMEASURED_SECCOMP,
                                       .path = bytes_of(recording_program_name())};
    data_file_write_single(path, settings.experiment, RECORD_UNMEASURED, &record);
}

static void withdraw_child(void)
{
    gate_close_for_child();
    note_withdrawal_apart();
    signals_give_back(false, true);
}

static void withdraw_process(bool can_return)
{
    gate_wait_for_others();
    bool others_run = descriptors_have_other_threads();
    if (recording_is_mine()) {
        thread_stop_all();
        thread_settle_all();
        recording_notice(NOTICE_WITHDRAWN, 0);
        recording_mark_end(IMAGE_EXITED);
    } else if (injection.agent) {
        note_withdrawal_apart();
    }
    signals_give_back(others_run, can_return);
    if (injection.agent)
        environment_erase_agent(environ, &injection);
    // A thread may be at the very start or end of our handler, where the gate does not see it.
    if (others_run && !can_return)
        sys_sleep(HANDLER_GRACE);
}

void agent_withdraw(bool can_return)
{
    uint64_t mask = signals_block_all();
    if (gate_is_inside()) {
        mask |= signals_believed_blocked();
        signals_believe_blocked(0);
        withdrawals++;
        if (!owns_memory())
            withdraw_child();
        else if (gate_close())
            withdraw_process(can_return);
        withdrawals--;
        signal_stack_give_back();
        signals_set_mask(mask);
    }
    agent_await_withdrawal();
}

void agent_await_withdrawal(void)
{
    if (!withdrawals || !gate_is_closed())
        return;
    // No system call may wait here. In the child of a raw clone the other thread never finishes.
    uint64_t deadline = recording_now() + MAX_WITHDRAWAL_SECONDS * NS_PER_SECOND;
    while (withdrawals && recording_now() < deadline)
        ;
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
    gate_after_fork();
    withdrawals = 0;
    if (gate_is_closed())
        return;
    int saved_errno = errno;
    uint64_t mask = signals_block_all(), began = cpu_time_of_thread(0);
    signals_after_fork();
    descriptors_reset();
    if (recording_start(&settings, true))
        modules_after_fork();
    thread_begin_forked(began);
    signals_set_mask(mask);
    errno = saved_errno;
}

#if __GLIBC_PREREQ(2, 34)
// A fork that runs no handlers.
EXPORT pid_t _Fork(void) // NOLINT(bugprone-reserved-identifier)
{
    pid_t child = REAL(_Fork)();
    if (child == 0 && signals_ours())
        on_fork_in_child();
    return child;
}
#endif

static bool is_wanted(void)
{
    regex_t pattern;
    if (!*settings.only)
        return true;
    if (regcomp(&pattern, settings.only, REG_EXTENDED | REG_NOSUB))
        return false;
    bool matches = regexec(&pattern, recording_program_name(), 0, NULL, 0) == 0 ||
                   regexec(&pattern, recording_executable_name(), 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

static void start_recording(uint64_t began)
{
    if (!modules_init(&settings) || !stack_configure(injection.agent))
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
        signals_take_over(sampler_configure(&settings));
        thread_begin_first(began);
    }
    signals_adopt_mask(mask);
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
    interpose_resolve();
    if (value && settings_parse(&settings, value) && dladdr(&settings, &self)) {
        settings_format(&settings, settings_text);
        injection = (struct injection){.agent = self.dli_fname, .settings = settings_text};
        if (gate_is_closed()) // by a filter that came even earlier
            environment_erase_agent(environ, &injection);
        else if (is_wanted())
            start_recording(began);
        if (!signals_ours())
            unrecorded_pid = sys_getpid();
    }
    dlerror(); // the program must not see a failure of ours
    errno = saved_errno;
}

// A preload's constructor runs after those of the program's libraries, which can take seconds.
// But each library calls this hook first, if anything defines it.
EXPORT void __gmon_start__(void); // NOLINT(bugprone-reserved-identifier)
EXPORT void __gmon_start__(void)  // NOLINT(bugprone-reserved-identifier)
{
    agent_start();
}
