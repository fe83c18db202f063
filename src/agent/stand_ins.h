// Functions of ours that stand in for callbacks of the program's. Each is bound to one callback for
// good, so that its address says all: it can be saved, restored and called at any later time.
// Signal-safe.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

// clang-format off
#define EACH_STAND_IN(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) \
    X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
// clang-format on

enum {
    STAND_INS = 32
};

// The one of `stand_ins` that calls `callback`, or that itself if all are taken. `callbacks` holds
// what each is bound to.
static inline void *stand_in_for(void *callback, void *const *stand_ins, void *_Atomic *callbacks)
{
    for (int i = 0; i < STAND_INS; i++) {
        void *bound = NULL;
        if (callback == stand_ins[i] ||
            atomic_compare_exchange_strong(&callbacks[i], &bound, callback) || bound == callback)
            return stand_ins[i];
    }
    return callback;
}
