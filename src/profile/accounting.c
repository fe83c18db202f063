#include "profile/accounting.h"

#include <math.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/wide.h"

struct balance {
    uint64_t sampled;
    uint64_t lends, borrows;
    uint32_t family;
};

struct family {
    uint64_t lends, borrows, lenders;
    VECTOR(struct entry) pool;
    size_t next; // in the pool
};

// Takes `part` of an amount that is shared out in proportion to `*whole`, without rounding drift.
static uint64_t take_share(uint64_t *amount, uint64_t *whole, uint64_t part)
{
    uint64_t share = part < *whole ? wide_scale(*amount, part, *whole) : *amount;
    *amount -= share;
    *whole -= MIN(part, *whole);
    return share;
}

// Cuts each thread down to its budget, and pools the part of the excess that it lends.
static void shrink_to_budgets(struct ledger *ledger, struct balance *balances,
                              struct family *families)
{
    VECTOR_EACH(entry, &ledger->entries) {
        struct balance *balance = &balances[entry->thread];
        struct account *account = &ledger->accounts.items[entry->thread];
        uint64_t whole = balance->sampled, original = entry->weight;
        uint64_t lent = take_share(&balance->lends, &whole, original);
        uint64_t allowed = MIN(account->budget, balance->sampled);
        entry->weight = take_share(&allowed, &balance->sampled, original);
        account->budget -= entry->weight;
        if (lent)
            *VECTOR_ADD(&families[balance->family].pool) =
                (struct entry){NONE, entry->node, entry->source, lent};
    }
}

static void borrow(struct ledger *ledger, uint32_t thread, uint64_t amount, struct family *family)
{
    ledger->accounts.items[thread].budget -= amount;
    while (amount && family->next < family->pool.count) {
        struct entry *source = &family->pool.items[family->next];
        uint64_t taken = MIN(amount, source->weight);
        if (taken)
            *VECTOR_ADD(&ledger->entries) =
                (struct entry){thread, source->node, source->source, taken};
        amount -= taken;
        source->weight -= taken;
        family->next += !source->weight;
    }
}

// How many siblings were hit is luck, and their clocks know better. So what enough of them lend may
// be raised by up to three standard errors.
static uint64_t with_allowance(const struct family *family)
{
    enum {
        ENOUGH_LENDERS = 9
    };
    double error = family->lenders < ENOUGH_LENDERS
                       ? 0
                       : (double)family->lends / sqrt((double)family->lenders);
    return family->lends + (uint64_t)(3 * error);
}

uint64_t ledger_balance(struct ledger *ledger)
{
    size_t count = ledger->accounts.count;
    SCOPED_FREE struct balance *balances = NEW_ARRAY(struct balance, count);
    VECTOR_EACH(entry, &ledger->entries)
        balances[entry->thread].sampled += entry->weight;
    // The most by which rounding alone can err.
    uint64_t grain = MAX(ledger->period + ledger->tick, ledger->stride);

    // A thread shorter than a period gets a whole period or nothing. That is right on average, so
    // the excess of the lucky ones goes to their siblings.
    SCOPED(map) numbers = {0};
    SCOPED_FREE struct family *families = NEW_ARRAY(struct family, count);
    for (size_t i = 0; i < count; i++) {
        const struct account *account = &ledger->accounts.items[i];
        struct balance *balance = &balances[i];
        balance->family = map_intern(&numbers, 0, account->family, (uint32_t)numbers.count);
        if (balance->sampled > account->budget)
            balance->lends = MIN(balance->sampled - account->budget, grain);
        else
            balance->borrows = MIN(account->budget - balance->sampled, grain);
        families[balance->family].lenders += balance->lends != 0;
        families[balance->family].lends += balance->lends;
        families[balance->family].borrows += balance->borrows;
    }
    shrink_to_budgets(ledger, balances, families);

    uint64_t moved = 0;
    for (struct family *family = families; family < families + numbers.count; family++) {
        uint64_t offered = family->lends;
        family->lends = MIN(with_allowance(family), family->borrows);
        uint64_t used = family->lends;
        moved += used;
        VECTOR_EACH(entry, &family->pool)
            entry->weight = take_share(&used, &offered, entry->weight);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct family *family = &families[balances[i].family];
        if (balances[i].borrows)
            borrow(ledger, i, take_share(&family->lends, &family->borrows, balances[i].borrows),
                   family);
    }
    for (size_t i = 0; i < numbers.count; i++)
        VECTOR_FREE(&families[i].pool);
    return moved;
}

void ledger_drop(struct ledger *ledger)
{
    VECTOR_FREE(&ledger->entries);
    VECTOR_FREE(&ledger->accounts);
}
