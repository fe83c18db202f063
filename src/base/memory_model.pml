// The C11 memory model for Spin: relaxed, acquire and release accesses, fences, and data races.
// tests/test_proofs.py runs the models that include this, with the orders that the C source has.
//
// A store is a message, and a view is the set of messages that happen before some point. A load may
// take any message of its location that its thread's view does not hold a successor of, so it can
// be stale. Releasing attaches the thread's view to a message, and acquiring takes it over.
//
// Left out: seq_cst counts as acq_rel, which only allows more; and no load sees a store that is
// executed after it (load buffering), as in the repaired model RC11.
//
// The including model defines THREADS and numbers its locations below BITS. An atomic location
// takes one number for each store that it can get, and a plain one a single number. All start as 0.

#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define ACQ_REL 3

#define BITS 30
#define BIT(number) (1 << (number))

byte stores[BITS];  // by location: how many it has had
byte content[BITS]; // by message, or by plain location
int attached[BITS]; // by message: a view
int written;        // all messages so far, and the plain locations that were written

int view[THREADS];
int seen[THREADS];   // what an acquire fence would add to the view
int fenced[THREADS]; // the view at the last release fence

hidden int each, inherited;

// Which order the test weakens in this run, or 0. Reading it here saves compiling for each.
byte weakened;

inline choose_weakening()
{
    c_code { now.weakened = getenv("WEAKEN") ? atoi(getenv("WEAKEN")) : 0; }
}

#include "orders.pml"

#define LATEST(location) (stores[location] -> content[(location) + stores[location] - 1] : 0)

inline take_message(message, order)
{
    view[me] = view[me] | BIT(message) | ((order) & ACQUIRE -> attached[message] : 0);
    seen[me] = seen[me] | attached[message]
}

inline add_message(location, stored, order)
{
    each = (location) + stores[location];
    assert(each < BITS && !(written & BIT(each))); // the model gave the location too few numbers
    written = written | BIT(each);
    stores[location]++;
    content[each] = stored;
    view[me] = view[me] | BIT(each);
    attached[each] = inherited | ((order) & RELEASE -> view[me] : fenced[me])
}

// These need `me` and a scratch byte `age` in the calling process.
inline load(location, order, result)
{
    atomic {
        age = stores[location];
        do
        :: age && !(view[me] & BIT((location) + age - 1)) -> age--
        :: break
        od;
        atomic {
            if
            :: age ->
                result = content[(location) + age - 1];
                take_message((location) + age - 1, order)
            :: else -> result = 0
            fi;
            age = 0
        }
    }
}

// It comes last in the location's order, which is exact while stores to one location do not race.
inline store(location, stored, order)
{
    atomic { inherited = 0; add_message(location, stored, order) }
}

// A read-modify-write reads the latest message, and carries on its release sequence.
inline exchange(location, stored, order, result)
{
    atomic {
        result = LATEST(location);
        inherited = 0;
        if
        :: stores[location] ->
            inherited = attached[(location) + stores[location] - 1];
            take_message((location) + stores[location] - 1, order)
        :: else
        fi;
        add_message(location, stored, order)
    }
}

// Expects 0, in a location that changes once.
inline compare_exchange(location, stored, success, failure, result)
{
    atomic {
        result = LATEST(location);
        if
        :: result -> take_message(location, failure)
        :: else -> inherited = 0; add_message(location, stored, success)
        fi
    }
}

inline fence(order)
{
    atomic {
        view[me] = view[me] | ((order) & ACQUIRE -> seen[me] : 0);
        fenced[me] = ((order) & RELEASE -> view[me] : fenced[me])
    }
}

// In base/lock.h every access is a read-modify-write, so only a lock's last message counts.
#define LOCKS 2
bool held[LOCKS];
int lock_view[LOCKS];

inline lock(number, order)
{
    atomic {
        !held[number];
        held[number] = true;
        view[me] = view[me] | ((order) & ACQUIRE -> lock_view[number] : 0);
        seen[me] = seen[me] | lock_view[number]
    }
}

inline unlock(number, order)
{
    atomic {
        held[number] = false;
        lock_view[number] = lock_view[number] | ((order) & RELEASE -> view[me] : fenced[me])
    }
}

// A plain location's bit stands for its last write. An access that this does not happen before is
// a data race.
#define IS_ORDERED(location) (!(written & BIT(location)) || view[me] & BIT(location))

inline plain_read(location, result)
{
    atomic { assert(IS_ORDERED(location)); result = content[location] }
}

inline plain_write(location, stored)
{
    atomic {
        assert(IS_ORDERED(location));
        content[location] = stored;
        for (each : 0 .. BITS - 1) {
            attached[each] = attached[each] & ~BIT(location)
        }
        for (each : 0 .. THREADS - 1) {
            view[each] = view[each] & ~BIT(location);
            seen[each] = seen[each] & ~BIT(location);
            fenced[each] = fenced[each] & ~BIT(location)
        }
        for (each : 0 .. LOCKS - 1) {
            lock_view[each] = lock_view[each] & ~BIT(location)
        }
        view[me] = view[me] | BIT(location);
        written = written | BIT(location)
    }
}
