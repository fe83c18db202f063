// Counters that take turns, are throttled or belong to one kind of core, on pages and rings that
// are laid out as the kernel does it; and the periods that follow.
#include "unit.h"

#include "agent/event_pace.h"
#include "agent/gauge.h"
#include "base/sys.h"
#include "external/event.h"

enum {
    MS = NS_PER_MS,
    TICK = 4 * MS,
    RATE = 1000,
};

static struct perf_event_mmap_page *new_page(void)
{
    return sys_map_zeroed(2 * SYS_LEAST_PAGE);
}

// As after a context switch, when the event is on no counter.
static struct perf_event_mmap_page *page_with(uint64_t value, uint64_t enabled, uint64_t running)
{
    struct perf_event_mmap_page *page = new_page();
    page->offset = (int64_t)value;
    page->time_enabled = enabled;
    page->time_running = running;
    page->pmc_width = 48;
    page->cap_user_rdpmc = 1;
    return page;
}

static void put(struct perf_event_mmap_page *page, uint32_t type, uint16_t misc,
                const uint64_t *words, size_t count)
{
    uint64_t *ring = (uint64_t *)((char *)page + SYS_LEAST_PAGE);
    for (size_t i = 0; i <= count; i++, page->data_head += sizeof *ring)
        ring[page->data_head % SYS_LEAST_PAGE / sizeof *ring] =
            i ? words[i - 1] : type | (uint64_t)misc << 32 | (count + 1) * sizeof *ring << 48;
}

static void put_sample(struct perf_event_mmap_page *page, uint16_t mode, uint64_t address,
                       struct counter_reading reading)
{
    put(page, PERF_RECORD_SAMPLE, mode,
        (uint64_t[]){address, reading.value, reading.enabled, reading.running}, 4);
}

static void check(struct counter_reading got, uint64_t value, uint64_t enabled, uint64_t running)
{
    assert_int_equal(got.value, value);
    assert_int_equal(got.enabled, enabled);
    assert_int_equal(got.running, running);
}

TEST(a_counter_that_took_turns_keeps_its_times_across_a_new_period)
{
    struct gauge gauge = {.units[0].page = page_with(3000, 90 * MS, 30 * MS)};
    check(gauge_read(&gauge, true), 3000, 90 * MS, 30 * MS);
    gauge_silence(&gauge, true);
    gauge.units[0] = (struct counter){.page = page_with(500, 10 * MS, 10 * MS)};
    gauge_close(&gauge, true);
    check(gauge_read(&gauge, true), 3500, 100 * MS, 40 * MS);
}

TEST(one_that_never_had_a_turn_is_not_taken_for_whole)
{
    struct gauge gauge = {.units[0].page = page_with(0, 50000, 0)};
    check(gauge_read(&gauge, true), 0, 50000, 0);
    gauge_close(&gauge, true);
}

TEST(two_kinds_of_core_make_one_whole_count)
{
    // The second was opened 30 microseconds later, while the thread ran on its kind of core.
    struct gauge gauge = {.units = {{page_with(7000, 10 * MS, 7 * MS)},
                                    {page_with(1000, 10 * MS - 30000, 3 * MS - 30000)}}};
    check(gauge_read(&gauge, true), 8000, 10 * MS, 10 * MS);
    gauge.units[1].page->time_running = MS; // there it took turns too
    check(gauge_read(&gauge, true), 8000, 10 * MS, 8 * MS);
    gauge_close(&gauge, true);
}

TEST(a_counter_that_runs_elsewhere_is_read_from_its_last_sample)
{
    struct gauge gauge = {.units[0].page = page_with(UINT64_C(1) << 40, MS, MS)};
    struct perf_event_mmap_page *page = gauge.units[0].page;
    page->index = 3;
    page->data_head = page->data_tail = SYS_LEAST_PAGE - 16; // the record wraps around
    put_sample(page, PERF_RECORD_MISC_USER, 0x401234,
               (struct counter_reading){777, 2 * MS, 2 * MS});
    struct counter_news news = gauge_drain(&gauge, TICK);
    assert_true(news.rang && !news.was_throttled);
    assert_int_equal(news.address, 0x401234);
    check(gauge_read(&gauge, false), 777, 2 * MS, 2 * MS);
    assert_false(gauge_drain(&gauge, TICK).rang);

    put_sample(page, PERF_RECORD_MISC_KERNEL, UINT64_MAX, (struct counter_reading){800, 0, 0});
    assert_int_equal(gauge_drain(&gauge, TICK).address, 0);
    gauge_close(&gauge, false);
}

TEST(throttled_time_is_time_without_a_counter)
{
    struct gauge gauge = {.units[0].page = page_with(5000, 20 * MS, 20 * MS)};
    struct perf_event_mmap_page *page = gauge.units[0].page;
    put(page, PERF_RECORD_THROTTLE, 0, (uint64_t[]){100 * MS, 1, 1}, 3);
    put(page, PERF_RECORD_UNTHROTTLE, 0, (uint64_t[]){103 * MS, 1, 1}, 3);
    put(page, PERF_RECORD_THROTTLE, 0, (uint64_t[]){104 * MS, 1, 1}, 3);
    put(page, PERF_RECORD_UNTHROTTLE, 0, (uint64_t[]){900 * MS, 1, 1}, 3); // after a sleep
    assert_true(gauge_drain(&gauge, TICK).was_throttled);
    check(gauge_read(&gauge, true), 5000, 20 * MS, 17 * MS - TICK);
    gauge_close(&gauge, true);
}

TEST(the_external_sampler_hears_of_throttling)
{
    struct event_spec spec = {TRAIT_IN_USER, .period = 5000, .unit_count = 1};
    struct perf_event_attr request =
        event_ask_for_counted(event_ask_for_samples(1, false, 64, false, 1), &spec, 0, RATE);
    struct perf_event_mmap_page *page = new_page();
    put(page, PERF_RECORD_THROTTLE, 0, (uint64_t[]){99, 1, 1, UINT64_C(8) << 32 | 7, 99, 1}, 6);
    struct event event;
    event_decode_counted(&event, (const void *)((char *)page + SYS_LEAST_PAGE), &request);
    assert_int_equal(event.kind, EVENT_THROTTLE);
    assert_int_equal(event.tid, 8);
    assert_int_equal(event.time, 99);
    sys_unmap(page, 2 * SYS_LEAST_PAGE);
}

struct outcome {
    uint64_t period, samples, own;
};

// Runs a thread for some seconds of its own time, at `each_ms` events, with samples that take
// `cost` in the handler and 4 microseconds in the kernel.
static struct outcome run(const struct event_spec *spec, uint64_t each_ms, uint64_t cost,
                          uint64_t seconds)
{
    enum {
        SIGNALS = 32,
        SIGNAL_COST = 4000
    };
    struct pace_budget budget;
    pace_budget_init(&budget, RATE);
    struct pace pace = {.period = spec->period};
    struct outcome outcome = {0};
    for (uint64_t time = 0; time < seconds * NS_PER_SECOND;) {
        uint64_t events = SIGNALS * pace.period, program = events * MS / each_ms;
        struct pace_window window = {events, SIGNALS, program + SIGNALS * SIGNAL_COST,
                                     SIGNALS * cost};
        pace_choose(&pace, spec, &window, &budget);
        time += program;
        outcome.samples += SIGNALS;
        outcome.own += SIGNALS * (cost + SIGNAL_COST);
    }
    outcome.period = pace.period;
    return outcome;
}

TEST(an_automatic_period_finds_the_sampling_rate)
{
    struct event_spec counter = {TRAIT_AUTOMATIC, 10007, 100};
    assert_in_range(run(&counter, 3000000, 1000, 10).samples, 5 * RATE, 20 * RATE);
    assert_in_range(run(&counter, 500, 1000, 10).samples, 2 * RATE, 20 * RATE);
    struct event_spec software = {TRAIT_AUTOMATIC | TRAIT_TALLIED, 1, 1};
    assert_in_range(run(&software, 2000, 1000, 10).samples, 5 * RATE, 25 * RATE);
    assert_int_equal(run(&software, 1, 1000, 10).period, 1);
}

TEST(a_tiny_period_gives_way_and_an_affordable_one_does_not)
{
    struct event_spec spec = {0, 100, 100};
    assert_in_range(run(&spec, 3000000, 1000, 100).own, NS_PER_SECOND, 12 * NS_PER_SECOND);
    assert_in_range(run(&spec, 3000000, 5 * MS, 100).own, NS_PER_SECOND, 23 * NS_PER_SECOND);
    assert_int_equal(run(&spec, 1000, 1000, 100).period, 100);
}

TEST(throttling_raises_any_period_at_once)
{
    struct event_spec spec = {0, 100, 100};
    struct pace_budget budget;
    pace_budget_init(&budget, RATE);
    struct pace pace = {.period = 100};
    assert_true(
        pace_choose(&pace, &spec, &(struct pace_window){40000, 1, 20000, 1000, true}, &budget));
    assert_in_range(pace.period, 1000000, 4000000);
}

TEST(only_an_event_that_keeps_ringing_itself_loses_its_period)
{
    struct event_spec spec = {TRAIT_TALLIED, 1, 1};
    struct pace_budget budget;
    pace_budget_init(&budget, RATE);
    struct pace pace = {.period = 1};
    assert_false(pace_choose(&pace, &spec, &(struct pace_window){0, 1, 5000}, &budget));
    struct pace_window echoes = {0, PACE_WINDOW, 160000, .has_moved = true};
    assert_false(pace_choose(&pace, &spec, &echoes, &budget));
    echoes.has_moved = false;
    assert_true(pace_choose(&pace, &spec, &echoes, &budget));
}

RUN_TESTS(CASE(a_counter_that_took_turns_keeps_its_times_across_a_new_period),
          CASE(one_that_never_had_a_turn_is_not_taken_for_whole),
          CASE(two_kinds_of_core_make_one_whole_count),
          CASE(a_counter_that_runs_elsewhere_is_read_from_its_last_sample),
          CASE(throttled_time_is_time_without_a_counter),
          CASE(the_external_sampler_hears_of_throttling),
          CASE(an_automatic_period_finds_the_sampling_rate),
          CASE(a_tiny_period_gives_way_and_an_affordable_one_does_not),
          CASE(throttling_raises_any_period_at_once),
          CASE(only_an_event_that_keeps_ringing_itself_loses_its_period))
