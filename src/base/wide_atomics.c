// Atomic words of 64 bits, for a processor that has none. libatomic's locks would deadlock in a
// signal handler. Here writers take turns with all signals blocked, and readers only look again.
#include <signal.h>
#include <stdatomic.h>

#include "base/gate.h"
#include "base/sys.h"

static _Atomic unsigned version; // odd during a write

void sys_reset_wide_atomics(void)
{
    version = 0;
}

struct turn {
    bool is_masked;
    uint64_t mask;
};

static void pause_for_writer(void)
{
    if (!gate_is_closed())
        sys_call(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
}

// Inside the gate signals are blocked already, and once it is closed no handler writes.
static struct turn take_turn(void)
{
    struct turn turn = {!gate_is_inside()};
    turn.is_masked = turn.is_masked && !sys_change_mask(SIG_BLOCK, UINT64_MAX, &turn.mask);
    for (unsigned seen = version & ~1U; !atomic_compare_exchange_strong(&version, &seen, seen + 1);
         seen &= ~1U)
        pause_for_writer();
    return turn;
}

static void end_turn(struct turn turn)
{
    version++;
    if (turn.is_masked)
        sys_change_mask(SIG_SETMASK, turn.mask, NULL);
}

// The compiler calls these by their library names, which it does not let a program define in C.
#define ATOMIC(type, name, ...)                                    \
    type wide_##name(__VA_ARGS__) __asm__("__atomic_" #name "_8"); \
    __attribute__((used, visibility("hidden"))) type wide_##name(__VA_ARGS__)

ATOMIC(uint64_t, load, const volatile uint64_t *word)
{
    for (;; pause_for_writer()) {
        unsigned before = version;
        uint64_t value = *word;
        atomic_thread_fence(memory_order_acquire);
        if (before % 2 == 0 && version == before)
            return value;
    }
}

#define CHANGE(name, result)                                        \
    ATOMIC(uint64_t, name, volatile uint64_t *word, uint64_t value) \
    {                                                               \
        struct turn turn = take_turn();                             \
        uint64_t old = *word;                                       \
        *word = (result);                                           \
        end_turn(turn);                                             \
        return old;                                                 \
    }
CHANGE(store, value)
CHANGE(exchange, value)
CHANGE(fetch_add, old + value)
CHANGE(fetch_sub, old - value)
CHANGE(fetch_or, old | value)
CHANGE(fetch_and, (old & value))

ATOMIC(bool, compare_exchange, volatile uint64_t *word, uint64_t *expected, uint64_t value)
{
    struct turn turn = take_turn();
    bool is_equal = *word == *expected;
    if (is_equal)
        *word = value;
    else
        *expected = *word;
    end_turn(turn);
    return is_equal;
}
