// recipe_cache.c and recipe_cache.h under the C11 memory model. Threads add frames that share a
// bucket, with equal or different recipes that share a hash, while another looks frames up.
// It shows that no access to a recipe races, and that a frame never gets another frame's recipe.

#define ADDERS 3
#define THREADS (ADDERS + 1)
#include "../base/memory_model.pml"

#define WAYS 2
#define LIMIT 3 // numbers 1 and 2, so that one adder can find the cache full

#define RECIPE(number) (number)
#define ENTRY(index) (LIMIT + (index))
#define SLOT(way) (2 * LIMIT + (way) * ADDERS)
#define COUNT SLOT(WAYS)

#define SLOT_OF(frame, number) ((frame) * LIMIT + (number))

byte recipe_of[ADDERS + 1]; // by frame, from 1

inline intern()
{
    do
    :: load(ENTRY(index), ENTRY_LOAD, number);
        if
        :: !number ->
            if
            :: !mine ->
                load(COUNT, COUNT_LOAD, mine);
                if
                :: mine >= LIMIT -> break
                :: else
                fi;
                atomic { exchange(COUNT, mine + 1, COUNT_ADD, mine); mine++ }
                if
                :: mine >= LIMIT -> break
                :: else -> plain_write(RECIPE(mine), recipe_of[frame])
                fi
            :: else
            fi;
            compare_exchange(ENTRY(index), mine, ENTRY_SWAP, ENTRY_SWAP_FAILED, number);
            if
            :: !number -> number = mine; break
            :: else
            fi
        :: else
        fi;
        plain_read(RECIPE(number), found);
        if
        :: found == recipe_of[frame] -> break
        :: else -> index++; number = 0; assert(index < LIMIT)
        fi
    od
}

proctype adder(byte me)
{
    byte frame = me + 1, age, index, mine, number, found, slot, way;
    intern();
    atomic { slot = (number -> SLOT_OF(frame, number) : 0); index = 0; mine = 0; found = 0 }
    do
    :: way < WAYS && slot ->
        atomic { exchange(SLOT(way), slot, SLOT_EXCHANGE, found); slot = found; way++ }
    :: else -> break
    od
}

// Whichever frame a slot names, some thread may be looking for it.
proctype finder(byte me)
{
    byte age, slot, found;
    if
    :: load(SLOT(0), SLOT_LOAD, slot)
    :: load(SLOT(1), SLOT_LOAD, slot)
    fi;
    if
    :: slot -> plain_read(RECIPE(slot % LIMIT), found); assert(found == recipe_of[slot / LIMIT])
    :: else
    fi
}

init
{
    atomic {
        choose_weakening();
        recipe_of[1] = 1;
        recipe_of[2] = 1;
        recipe_of[3] = 2;
        run adder(0);
        run adder(1);
        run adder(2);
        run finder(ADDERS)
    }
}
