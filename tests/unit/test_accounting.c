#include "profile/accounting.h"
#include "unit.h"

enum {
    PERIOD = 1000,
    TICK = 4000,
    ANY = -1
};

static void add_thread(struct ledger *ledger, uint64_t routine, uint64_t budget)
{
    *VECTOR_ADD(&ledger->accounts) = (struct account){routine, budget};
}

static void add_weight(struct ledger *ledger, uint32_t node, enum weight_source source,
                       uint64_t weight)
{
    *VECTOR_ADD(&ledger->entries) =
        (struct entry){(uint32_t)ledger->accounts.count - 1, node, source, weight};
}

static uint64_t sum(const struct ledger *ledger, int thread, int node)
{
    uint64_t total = 0;
    VECTOR_EACH(entry, &ledger->entries)
        if ((thread == ANY || entry->thread == (uint32_t)thread) &&
            (node == ANY || entry->node == (uint32_t)node))
            total += entry->weight;
    return total;
}

TEST(too_much_is_scaled_down_to_the_clock)
{
    SCOPED(ledger) ledger = {.period = PERIOD, .tick = TICK};
    add_thread(&ledger, 1, 90001);
    add_weight(&ledger, 1, WEIGHT_USER, 75000);
    add_weight(&ledger, 2, WEIGHT_USER, 25000);
    assert_int_equal(ledger_balance(&ledger), 0);
    assert_int_equal(sum(&ledger, 0, 1), 67500);
    assert_int_equal(sum(&ledger, 0, ANY), 90001);
}

TEST(too_little_is_left_unplaced)
{
    SCOPED(ledger) ledger = {.period = PERIOD, .tick = TICK};
    add_thread(&ledger, 1, 1000000);
    add_weight(&ledger, 1, WEIGHT_USER, 100000);
    add_weight(&ledger, 2, WEIGHT_KERNEL_TICKS, 400000);
    ledger_balance(&ledger);
    assert_int_equal(sum(&ledger, 0, 1), 100000);
    assert_int_equal(sum(&ledger, 0, 2), 400000);
    assert_int_equal(ledger.accounts.items[0].budget, 500000);
}

TEST(short_threads_share_with_siblings_only)
{
    SCOPED(ledger) ledger = {.period = PERIOD, .tick = TICK};
    for (int i = 0; i < 8; i++) {
        add_thread(&ledger, 1, PERIOD / 4);
        if (i % 4 == 0)
            add_weight(&ledger, i ? 2 : 1, WEIGHT_USER, PERIOD);
    }
    add_thread(&ledger, 2, PERIOD / 4);
    assert_int_equal(ledger_balance(&ledger), 6 * PERIOD / 4);
    assert_int_equal(sum(&ledger, ANY, 1), PERIOD);
    assert_int_equal(sum(&ledger, ANY, 2), PERIOD);
    for (int i = 0; i < 8; i++)
        assert_int_equal(sum(&ledger, i, ANY), PERIOD / 4);
    assert_int_equal(ledger.accounts.items[8].budget, PERIOD / 4);
}

TEST(bad_luck_is_made_up_for_within_its_error)
{
    for (int threads = 120; threads <= 400; threads += 280) { // 25 samples would be right for 100
        SCOPED(ledger) ledger = {.period = PERIOD, .tick = TICK};
        for (int i = 0; i < threads; i++) {
            add_thread(&ledger, 1, PERIOD / 4);
            if (i < 25)
                add_weight(&ledger, 1, WEIGHT_USER, PERIOD);
        }
        ledger_balance(&ledger);
        assert_int_equal(sum(&ledger, ANY, 1), threads == 120 ? 30 * PERIOD : 36250);
    }
}

TEST(every_nanosecond_is_placed_or_left)
{
    enum {
        THREADS = 300
    };
    SCOPED(ledger) ledger = {.period = PERIOD, .tick = TICK};
    unsigned seed = 1;
    uint64_t budgets[THREADS];
    for (int i = 0; i < THREADS; i++) {
        add_thread(&ledger, (uint64_t)i % 3,
                   budgets[i] = (uint64_t)rand_r(&seed) % (i % 2 ? 3000 : 90000));
        for (int n = rand_r(&seed) % 4; n > 0; n--)
            add_weight(&ledger, (uint32_t)n, rand_r(&seed) % WEIGHT_SOURCES,
                       (uint64_t)rand_r(&seed) % 9000);
    }
    ledger_balance(&ledger);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(sum(&ledger, i, ANY) + ledger.accounts.items[i].budget, budgets[i]);
}

RUN_TESTS(CASE(too_much_is_scaled_down_to_the_clock), CASE(too_little_is_left_unplaced),
          CASE(short_threads_share_with_siblings_only),
          CASE(bad_luck_is_made_up_for_within_its_error), CASE(every_nanosecond_is_placed_or_left))
