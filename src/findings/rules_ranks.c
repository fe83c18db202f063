// Ranks that wait for each other, or for the network.
#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"
#include "findings/inquiry.h"

static const double BRIEF = 20e-6; // a message that takes less is all latency
static const double SLOWER = 1.15;
enum {
    MANY = 1000,
    TINY = 1024 // bytes
};

enum traffic_kind {
    SENDING,
    AWAITING, // receives and completions
    COLLECTIVE,
    TRAFFIC_KINDS
};

// The calls of one kind in one function.
struct exchange {
    enum traffic_kind kind;
    struct place place;
    const char *call; // the one that takes longest
    double count, bytes, time;
};

struct exchanges {
    struct map index;
    VECTOR(struct exchange) each; // the longest first, roughly
};

static void exchanges_drop(struct exchanges *exchanges)
{
    map_drop(&exchanges->index);
    VECTOR_FREE(&exchanges->each);
}

static enum traffic_kind kind_of(const char *call)
{
    static const char *const collectives[] = {"reduce", "bcast", "gather", "scatter", "alltoall"};
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        if (strcasestr(call, collectives[i]))
            return COLLECTIVE;
    return strcasestr(call, "send")                            ? SENDING
           : strcasestr(call, "recv") || strstr(call, "_Wait") ? AWAITING
                                                               : TRAFFIC_KINDS;
}

static struct exchanges gather_exchanges(const struct inquiry *inquiry)
{
    struct exchanges all = {0};
    SCOPED(table) calls = inquiry_table(inquiry, &view_mpi);
    for (size_t row = 0; row < table_rows(&calls); row++) {
        const char *call = row_text(&calls, row, "call");
        enum traffic_kind kind = kind_of(call);
        if (kind == TRAFFIC_KINDS)
            continue;
        uint32_t index =
            map_intern(&all.index, kind, function_key(row_text(&calls, row, "function"), 0),
                       (uint32_t)all.each.count);
        if (index == all.each.count)
            *VECTOR_ADD(&all.each) = (struct exchange){kind, row_place(inquiry, &calls, row),
                                                       arena_string(inquiry->arena, call)};
        struct exchange *exchange = &all.each.items[index];
        exchange->time += row_number(&calls, row, "time");
        exchange->count += row_number(&calls, row, "count");
        exchange->bytes += row_number(&calls, row, "bytes");
    }
    return all;
}

static bool is_chatter(const struct exchange *exchange)
{
    return exchange && exchange->count >= MANY && exchange->bytes / exchange->count < TINY &&
           exchange->time / exchange->count < BRIEF;
}

static const struct exchange *find_exchange(const struct exchanges *exchanges,
                                            enum traffic_kind kind, const char *function)
{
    uint32_t index = map_find(&exchanges->index, kind, function_key(function ? function : "", 0));
    return index == NONE ? NULL : &exchanges->each.items[index];
}

// NULL if no function sends many tiny messages.
static const struct exchange *find_loudest(const struct exchanges *exchanges)
{
    const struct exchange *loudest = NULL;
    VECTOR_EACH(exchange, &exchanges->each)
        if (exchange->kind == SENDING && is_chatter(exchange) &&
            (!loudest || exchange->count > loudest->count))
            loudest = exchange;
    return loudest;
}

// The calls that answer for the time of these, if they are part of a chatter; else NULL. Receives
// go with their own function's sends, or if that has none with those that are the most.
static const struct exchange *find_source(const struct exchanges *exchanges,
                                          const struct exchange *exchange)
{
    if (!exchange || exchange->kind != AWAITING)
        return is_chatter(exchange) ? exchange : NULL;
    const struct exchange *sends = find_exchange(exchanges, SENDING, exchange->place.function);
    if (sends)
        return is_chatter(sends) && exchange->time / sends->count < BRIEF ? sends : NULL;
    return is_chatter(exchange) ? find_loudest(exchanges) : NULL;
}

static void find_tiny_messages(struct inquiry *inquiry, const struct exchanges *exchanges)
{
    SCOPED_FREE double *times = NEW_ARRAY(double, exchanges->each.count + 1);
    VECTOR_EACH(exchange, &exchanges->each) {
        const struct exchange *source = find_source(exchanges, exchange);
        if (source)
            times[source - exchanges->each.items] += exchange->time;
    }
    VECTOR_EACH(exchange, &exchanges->each) {
        double time = times[exchange - exchanges->each.items];
        if (time > 0)
            inquiry_add(
                inquiry,
                (struct finding){
                    "tiny_messages", exchange->place, time / inquiry->ranks,
                    SAY(inquiry,
                        "%.0f calls such as %s, with %.0f bytes on average, took the ranks "
                        "%.3f s.",
                        exchange->count, exchange->call, exchange->bytes / exchange->count, time),
                    "Gather their data into fewer, larger messages.", "report mpi"});
    }
}

// Where the late rank was, if that is code of the program's; or else the call that waited.
static struct place find_cause(const struct inquiry *inquiry, const char *name, struct place call)
{
    VECTOR_EACH(function, &inquiry->profile->functions)
        if (strcmp(function->name, name) == 0 &&
            profile_module_has_file(inquiry->profile, function->module))
            return (struct place){function->name, function->source};
    return call;
}

// Gives the gain of those whose cause is known.
static double find_waits(struct inquiry *inquiry, const struct exchanges *exchanges)
{
    double explained = 0;
    SCOPED(table) waits = inquiry_table(inquiry, &view_waits);
    for (size_t row = 0; row < table_rows(&waits); row++) {
        const char *pattern = row_text(&waits, row, "pattern");
        double wait = row_number(&waits, row, "wait");
        const struct exchange *exchange = find_exchange(
            exchanges, kind_of(row_text(&waits, row, "call")), row_text(&waits, row, "function"));
        if (wait < inquiry->least_gain || find_source(exchanges, exchange))
            continue;
        struct place call = row_place(inquiry, &waits, row);
        const char *origin = row_text(&waits, row, "origin_function");
        struct place cause =
            find_cause(inquiry, *origin ? origin : row_text(&waits, row, "cause_function"), call);
        struct finding finding = {"imbalance", cause, wait / inquiry->ranks,
                                  .advice = "Share the work evenly among the ranks.",
                                  .command = "report waits"};
        if (strcmp(pattern, "late_sender") == 0 || strcmp(pattern, "late_receiver") == 0) {
            bool is_sender = strcmp(pattern, "late_sender") == 0;
            finding.kind = is_sender ? "late_sender" : "late_receiver";
            finding.gain = wait / MAX(inquiry->ranks - 1, 1);
            finding.advice = is_sender
                                 ? "Send earlier, or move work from the sender to the receiver."
                                 : "Post the receive earlier, or send without blocking.";
        }
        finding.evidence =
            SAY(inquiry, "Ranks waited %s%.3f s in %s of %s, mostly for rank %.0f%s.",
                table_cell(&waits, row, table_column(&waits, "estimated"))->integer ? "about " : "",
                wait, row_text(&waits, row, "call"), call.function ? call.function : "unknown code",
                row_number(&waits, row, *origin ? "origin_rank" : "cause_rank"),
                cause.function == call.function ? "" : " while it ran this");
        inquiry_add(inquiry, finding);
        explained += cause.function == call.function ? 0 : finding.gain;
    }
    return explained;
}

static uint32_t choose_work(const struct charges *charges, uint32_t node, const void *unused)
{
    (void)unused;
    return charges->settings[node].activities & (IN_MPI | IN_OPENMP)
               ? NONE
               : charges_caller(charges, node);
}

// A summary does not tell who waited for whom, and samples miss a rank that sleeps as it waits.
// Each rank's sums are always there.
static void find_uneven_sums(struct inquiry *inquiry, double explained)
{
    const struct rank_times *times = &inquiry->use.ranks;
    double most = times->most_useful / NS_PER_SECOND, mean = times->mean_useful / NS_PER_SECOND;
    if (most - mean < MAX(2 * explained, inquiry->least_gain))
        return;
    SCOPED(charge_list) work = charges_sum(&inquiry->charges, METRIC_CPU, choose_work, NULL);
    struct place place = {0};
    double largest = (most - mean) / 4; // less than that does not explain it
    VECTOR_EACH(charge, &work.each) {
        const struct setting *setting = &inquiry->charges.settings[charge->node];
        double threads =
            inquiry->ranks * (setting->activities & IN_REGION ? inquiry->team_size : 1);
        if (charge->in_one_thread - charge->sum / threads > largest) {
            largest = charge->in_one_thread - charge->sum / threads;
            place = inquiry_place_of(inquiry, setting->call);
        }
    }
    inquiry_offer(
        inquiry, (struct finding){"imbalance", place, most - mean,
                                  SAY(inquiry,
                                      "A rank spent %.3f s outside MPI on average, and the busiest "
                                      "%.3f s.",
                                      mean, most),
                                  "Share the work evenly among the ranks.", "report groups"});
}

struct host_work {
    const char *name;
    double least, most, sum, ranks;
};

// A host is slow if each of its ranks was outside MPI for longer than any rank elsewhere. That is
// wall time: a rank that waits for a processor or a disk holds the others up too.
static void find_slow_host(struct inquiry *inquiry)
{
    SCOPED(table) ranks = inquiry_table(inquiry, &view_ranks);
    SCOPED(map) index = {0};
    SCOPED_FREE struct host_work *hosts = NEW_ARRAY(struct host_work, table_rows(&ranks) + 1);
    uint32_t count = 0;
    for (size_t row = 0; row < table_rows(&ranks); row++) {
        const char *name = row_text(&ranks, row, "host");
        uint32_t rank = (uint32_t)row_number(&ranks, row, "rank");
        double work = utilisation_of_rank(&inquiry->use, rank)->times.mean_useful / NS_PER_SECOND;
        if (!work) // it never started MPI, or its data are missing
            continue;
        struct host_work *host = &hosts[map_intern_string(&index, name, count)];
        if (host == hosts + count)
            hosts[count++] = (struct host_work){name, INFINITY};
        *host = (struct host_work){name, MIN(host->least, work), MAX(host->most, work),
                                   host->sum + work, host->ranks + 1};
    }
    const struct host_work *slowest = hosts;
    for (const struct host_work *host = hosts; host < hosts + count; host++)
        slowest = host->least > slowest->least ? host : slowest;
    double others = 0;
    for (const struct host_work *host = hosts; host < hosts + count; host++)
        others = host == slowest ? others : MAX(others, host->most);
    if (count > 1 && slowest->least > SLOWER * others)
        inquiry_add(inquiry,
                    (struct finding){"slow_host",
                                     {0},
                                     slowest->most - others,
                                     SAY(inquiry,
                                         "The ranks on %s worked for %.3f s on average, and no "
                                         "other for more than %.3f s.",
                                         slowest->name, slowest->sum / slowest->ranks, others),
                                     "Unless they have more to do, check that host's load, clock "
                                     "and memory, or leave it out.",
                                     "report ranks"});
}

static double sum_gains(const struct inquiry *inquiry)
{
    double sum = 0;
    VECTOR_EACH(finding, &inquiry->findings)
        sum += isnan(finding->gain) ? 0 : finding->gain;
    return sum;
}

void rules_of_ranks(struct inquiry *inquiry)
{
    if (!inquiry->profile->mpi.worlds.count)
        return;
    SCOPED(exchanges) exchanges = gather_exchanges(inquiry);
    double before = sum_gains(inquiry);
    find_tiny_messages(inquiry, &exchanges);
    double chatter = sum_gains(inquiry) - before;
    find_uneven_sums(inquiry, chatter + find_waits(inquiry, &exchanges));
    find_slow_host(inquiry);
}
