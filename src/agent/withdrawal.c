#include "agent/withdrawal.h"

#include "agent/agent.h"
#include "agent/note.h"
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

static _Atomic int withdrawals; // that are under way

void withdrawal_avoid_rare_calls(bool without_perf)
{
    if (without_perf &&
        (!agent_owns_memory() || !agent_injection())) { // there is no place to note it
        withdrawal_carry_out(true);
        return;
    }
    uint64_t mask = signals_block_all();
    descriptors_avoid_rare_calls();
    if (without_perf) {
        if (sampler_forbid_perf() && recording_is_mine())
            recording_notice(NOTICE_PERF_FORBIDDEN, 0);
        agent_pass_on_perf_ban();
    }
    signals_set_mask(mask);
    if (recording_is_mine())
        gate_wait_for_others(); // the filter may be for all threads
    withdrawal_await();
}

static void note_withdrawal_apart(void)
{
    struct note note;
    note_write_own(&note, UNMEASURED_SECCOMP);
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
    } else if (agent_injection()) {
        note_withdrawal_apart();
    }
    signals_give_back(others_run, can_return);
    if (agent_injection())
        environment_erase_agent(environ, agent_injection());
    // A thread may be at the very start or end of our handler, where the gate does not see it.
    if (others_run && !can_return)
        sys_sleep(HANDLER_GRACE);
}

void withdrawal_carry_out(bool can_return)
{
    uint64_t mask = signals_block_all();
    if (gate_is_inside()) {
        mask |= signals_believed_blocked();
        signals_believe_blocked(0);
        withdrawals++;
        if (!agent_owns_memory())
            withdraw_child();
        else if (gate_close())
            withdraw_process(can_return);
        withdrawals--;
        signal_stack_give_back();
        signals_set_mask(mask);
    }
    withdrawal_await();
}

void withdrawal_await(void)
{
    if (!withdrawals || !gate_is_closed())
        return;
    // No system call may wait here. In the child of a raw clone the other thread never finishes.
    uint64_t deadline = recording_now() + MAX_WITHDRAWAL_SECONDS * NS_PER_SECOND;
    while (withdrawals && recording_now() < deadline)
        ;
}

void withdrawal_after_fork(void)
{
    gate_after_fork();
    withdrawals = 0;
}
